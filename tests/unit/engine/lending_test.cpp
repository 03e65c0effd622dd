#include "engine/lending.hpp"

#include <boost/test/unit_test.hpp>
#include <map>
#include <random>
#include <set>

namespace rowstash::engine {
namespace {

using Need = Lending::Need;
using Want = Lending::Want;

struct FakeConnection final : Lendable {
  FakeConnection(const Want& want, int& count) : statement(want.statement), open(count) {
    kind = want.kind;
    settings = want.settings;
    thread = want.thread;
    expires = cache::Time::max();
    ++open;
  }
  ~FakeConnection() override { --open; }
  bool holds_statement(std::string_view key) const override { return key == statement; }

  std::string statement;
  int& open;
};

const cache::Time lending_start{std::chrono::hours(1)};
constexpr ConnectionKind other_kind{.capabilities = 2};

/// A pool whose idle connections are as these borrowers left them.
struct FullPool {
  explicit FullPool(const std::vector<Want>& wants) : lending(wants.size()) {
    for (const Want& want : wants) take(want);
    for (const Want& want : wants) {
      auto connection = std::make_unique<FakeConnection>(want, open);
      connections.push_back(connection.get());
      lending.give_back(Need::ordinary, std::move(connection));
    }
  }
  std::unique_ptr<Lendable> take(const Want& want) {
    lending.ask(want);
    return lending.next_grant(lending_start).value().connection;
  }

  int open = 0;
  Lending lending;
  std::vector<Lendable*> connections;
};

/// Plays random events on a pool, and checks each grant against plain lists of who waits and who holds.
class LendingModel {
 public:
  explicit LendingModel(unsigned seed) : random_(seed), kinds_(1 + seed % 3) {}

  void play() {
    for (int step = 0; step < 1500; ++step) {
      now_ += std::chrono::microseconds(pick(3000));
      act();
      take_grants();
    }
    while (!holders_.empty()) {
      give_back();
      take_grants();
    }
    BOOST_REQUIRE(waiting_.empty());
    for (std::size_t thread = 0; thread < 2; ++thread) lending_.sweep(thread, 0, cache::Time::max());
    BOOST_REQUIRE(open_ == 0 && grants_ > 300);
  }

 private:
  struct Waiting {
    Want want;
    std::optional<cache::Time> overtaken;
  };
  struct Holder {
    Need need;
    std::unique_ptr<Lendable> connection;
  };

  std::size_t pick(std::size_t choices) { return random_() % choices; }
  std::size_t holders(bool ordinary) const {
    return std::ranges::count_if(holders_,
                                 [&](auto& one) { return (one.need == Need::ordinary) == ordinary; });
  }
  auto first_waiting(bool ordinary) {
    return std::ranges::find_if(
        waiting_, [&](auto& one) { return (one.second.want.need == Need::ordinary) == ordinary; });
  }

  void act() {
    const std::size_t event = pick(100);
    if (event < 44) {
      const Want want{.kind = {.capabilities = pick(kinds_)},
                      .settings = pick(3),
                      .thread = pick(2),
                      .need = pick(10) == 0 ? static_cast<Need>(1 + pick(2)) : Need::ordinary};
      waiting_[lending_.ask(want)] = {want};
    } else if (event < 88 && !holders_.empty()) {
      give_back();
    } else if (event < 93 && !waiting_.empty()) {
      const auto one = std::next(waiting_.begin(), static_cast<std::ptrdiff_t>(pick(waiting_.size())));
      lending_.withdraw(one->first);
      waiting_.erase(one);
    } else if (event < 95) {
      lending_.resize(size_ = 1 + pick(6));
    } else {
      for (std::size_t thread = 0; thread < 2; ++thread)
        for (const auto& swept : lending_.sweep(thread, 0, now_)) BOOST_REQUIRE(swept->thread == thread);
      BOOST_REQUIRE(lending_.idle() == 0 || lending_.idle() + holders(true) <= size_);
    }
  }

  void give_back() {
    const auto holder = holders_.begin() + static_cast<std::ptrdiff_t>(pick(holders_.size()));
    holder->connection->expires = now_ + std::chrono::milliseconds(pick(100));
    if (pick(10) == 0) holder->connection.reset();
    lending_.give_back(holder->need, std::move(holder->connection));
    holders_.erase(holder);
  }

  void take_grants() {
    while (std::optional<Lending::Grant> grant = lending_.next_grant(now_)) check(std::move(*grant));
    BOOST_REQUIRE(first_waiting(true) == waiting_.end() || holders(true) >= size_);
    BOOST_REQUIRE(first_waiting(false) == waiting_.end() || holders(false) == 1);
    BOOST_REQUIRE(lending_.lent() == holders_.size() && lending_.waiters() == waiting_.size());
    BOOST_REQUIRE(static_cast<std::size_t>(open_) == lending_.idle() + holders_.size());
  }

  void check(Lending::Grant grant) {
    const Want want = waiting_.at(grant.ticket).want;
    const bool ordinary = want.need == Need::ordinary;
    BOOST_REQUIRE(holders(ordinary) < (ordinary ? size_ : 1));
    BOOST_REQUIRE(want.need != Need::login || !grant.connection);
    BOOST_REQUIRE(grant.connection || !ordinary || lending_.idle() + holders(true) < size_);
    for (auto& [ticket, earlier] : waiting_) {
      if (ticket >= grant.ticket || (earlier.want.need == Need::ordinary) != ordinary) continue;
      BOOST_REQUIRE(ordinary && grant.connection && grant.connection->kind == want.kind);
      earlier.overtaken = earlier.overtaken.value_or(now_);
      BOOST_REQUIRE(earlier.want.kind != want.kind && now_ - *earlier.overtaken < Lending::max_overtaken);
    }
    waiting_.erase(grant.ticket);
    holders_.push_back({want.need, std::make_unique<FakeConnection>(want, open_)});
    ++grants_;
  }

  std::mt19937 random_;
  std::size_t kinds_;
  int open_ = 0, grants_ = 0;
  std::size_t size_ = 3;
  cache::Time now_ = lending_start;
  Lending lending_{size_};
  std::map<Lending::Ticket, Waiting> waiting_;
  std::vector<Holder> holders_;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(lending)

BOOST_AUTO_TEST_CASE(random_events_keep_the_order_and_the_bounds) {
  for (unsigned seed = 1; seed <= 18; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    LendingModel(seed).play();
  }
}

BOOST_AUTO_TEST_CASE(settings_count_most_then_the_statement_then_the_thread) {
  FullPool pool({{.settings = 1, .statement = "s", .thread = 1},
                 {.settings = 1, .statement = "s"},
                 {.settings = 1, .thread = 1},
                 {.statement = "s", .thread = 1},
                 {.kind = other_kind, .settings = 1, .statement = "s", .thread = 1}});
  for (Lendable* expected : pool.connections)
    BOOST_TEST(pool.take({.settings = 1, .statement = "s", .thread = 1}).get() == expected);
}

BOOST_AUTO_TEST_CASE(a_waiter_of_another_kind_is_overtaken_only_for_a_moment) {
  FullPool pool({Want()});
  std::unique_ptr<Lendable> connection = pool.take({});
  const Lending::Ticket first = pool.lending.ask({.kind = other_kind});
  const Lending::Ticket second = pool.lending.ask({});
  pool.lending.ask({});
  pool.lending.give_back(Need::ordinary, std::move(connection));
  Lending::Grant grant = pool.lending.next_grant(lending_start).value();
  BOOST_TEST(grant.ticket == second);
  pool.lending.give_back(Need::ordinary, std::move(grant.connection));
  BOOST_TEST(pool.lending.next_grant(lending_start + Lending::max_overtaken).value().ticket == first);
}

BOOST_AUTO_TEST_CASE(a_tied_holder_leaves_the_spare_place_as_soon_as_there_is_another) {
  FullPool pool({Want(), Want()});
  const Want login{.need = Need::login};
  pool.take({});
  pool.take(login);
  BOOST_TEST(pool.lending.vacate_spare().get() == pool.connections[0]);
  pool.take(login);
  BOOST_TEST(!pool.lending.vacate_spare());
  pool.lending.ask(login);
  BOOST_TEST(!pool.lending.next_grant(lending_start));
  pool.lending.give_back(Need::ordinary, nullptr);
  BOOST_TEST(pool.lending.next_grant(lending_start).has_value());
  BOOST_TEST(pool.lending.lent() == 3U);
}

BOOST_AUTO_TEST_CASE(refreshes_take_a_quarter_of_the_places_and_only_free_ones) {
  engine::Lending lending(8);
  BOOST_TEST((lending.begin_refresh() && lending.begin_refresh() && !lending.begin_refresh()));
  lending.end_refresh();
  for (int i = 0; i < 8; ++i) lending.ask({});
  while (lending.next_grant({})) continue;
  BOOST_TEST(!lending.begin_refresh());
  lending.give_back(engine::Lending::Need::ordinary, nullptr);
  BOOST_TEST(lending.begin_refresh());
}

BOOST_AUTO_TEST_CASE(a_sweep_takes_what_has_expired_or_leads_elsewhere) {
  FullPool pool({{}, {}, {.kind = {.server = 1}}, {.kind = {.server = 1}, .thread = 1}});
  pool.connections[0]->expires = lending_start;
  const auto swept = pool.lending.sweep(0, 0, lending_start);
  BOOST_TEST_REQUIRE(swept.size() == 2U);
  BOOST_TEST((swept[0].get() == pool.connections[0] && swept[1].get() == pool.connections[2]));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::engine
