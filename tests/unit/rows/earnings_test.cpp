#include <boost/test/unit_test.hpp>

#include "rows/load_sql.hpp"

namespace rowstash::rows {
namespace {

using namespace std::chrono_literals;

/// Tables of so many rows (id, v), which are loaded as soon as they are earned.
struct Economy {
  explicit Economy(std::size_t capacity) : store(ledger, capacity) {
    std::vector<sql::Table> tables;
    for (const char* name : {"a", "b"})
      tables.push_back({.name = {"s", name},
                        .engine = "InnoDB",
                        .columns = {{.name = "id", .type = sql::ColumnType("int"), .nullable = false},
                                    {"v", sql::ColumnType("int")}},
                        .indexes = {{"PRIMARY", true, {0}}}});
    catalog = std::make_shared<const sql::Catalog>(sql::Definitions{.tables = tables});
    ledger.begin_life(1, 1);
    ledger.set_visible(1);
    store.on_start({1, 1});
  }

  /// Gives how many rows the server was asked for.
  std::size_t miss(const char* name, std::size_t rows, std::chrono::microseconds cost) {
    Columns columns(sql::shared_copy(*catalog->table("s", name)));
    columns.read = {true, true};
    earnings.note(std::array{Lack{&columns}}, {cost, 1h}, now += 1s);
    std::optional<LoadOrder> order = earnings.next(now);
    if (!order) return 0;
    Loading loading(store, earnings, ledger, std::move(*order), now);
    std::size_t read = 0;
    using State = Loading::State;
    for (State state = loading.on_stamp([this] { return catalog; }, now); state != State::ended;) {
      Row::Builder builder(loading.layout());
      for (std::size_t i = 0; state == State::reading && i < loading.portion().limit && read < rows; ++i) {
        const std::string id = std::to_string(++read);
        if (!loading.add(loaded_row(std::array<std::optional<std::string_view>, 2>{id, id}, loading.layout(),
                                    builder)))
          break;
      }
      state = state == State::reading         ? loading.on_read(now)
              : state == State::estimating    ? loading.on_estimate(rows, now)
              : state == State::awaiting_turn ? loading.on_turn(true, now)
                                              : loading.on_synced(true, now);
    }
    return read;
  }

  bool holds(const char* name) const { return store.find({"s", name}) != nullptr; }

  cache::Ledger ledger{1s, 256};
  Store store;
  Earnings earnings{store};
  sql::CatalogPtr catalog;
  cache::Time now = cache::Clock::now();
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_table_is_loaded_once_its_misses_have_cost_more_than_that) {
  Economy economy(1 << 20);
  std::size_t misses = 0, read = 0;
  for (; !economy.holds("a"); ++misses) read += economy.miss("a", 10'000, 100us);
  BOOST_TEST(misses > 150U);
  BOOST_TEST(misses < 200U);
  BOOST_TEST(read == 10'500U);
}

BOOST_AUTO_TEST_CASE(a_table_that_cannot_fit_costs_one_short_statement) {
  Economy economy(1 << 20);
  std::size_t read = 0;
  for (int i = 0; i < 1000; ++i) read += economy.miss("a", 1'000'000, 10ms);
  BOOST_TEST(read == 500U);
  BOOST_TEST(economy.store.bytes() == 0U);
}

BOOST_AUTO_TEST_CASE(rows_give_way_only_to_rows_that_are_worth_twice_as_much) {
  Economy economy(700 << 10);
  economy.miss("a", 10'000, 100ms);
  BOOST_TEST_REQUIRE(economy.holds("a"));
  economy.miss("b", 10'000, 150ms);
  BOOST_TEST((economy.holds("a") && !economy.holds("b")));
  economy.miss("b", 10'000, 100ms);
  BOOST_TEST((!economy.holds("a") && economy.holds("b")));
  BOOST_TEST(economy.store.bytes() <= economy.store.capacity());
}

BOOST_AUTO_TEST_CASE(rows_that_keep_being_lost_are_loaded_ever_more_seldom) {
  Economy economy(1 << 20);
  std::size_t loads = 0;
  for (int i = 0; i < 1000; ++i) {
    loads += economy.miss("a", 100, 1ms) != 0 ? 1 : 0;
    economy.store.on_transaction({.position = 1, .hides_all = true});
  }
  BOOST_TEST(loads < 15U);
}

}  // namespace rowstash::rows
