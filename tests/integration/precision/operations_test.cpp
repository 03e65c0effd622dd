// Each operation on the table of what can be evaluated is seen to keep a result after a write, and gives no
// wrong answer. What is not on the table is seen to evict.
//
// ROWSTASH_PRECISION_READS and ROWSTASH_PRECISION_SEED work as in differential_test.cpp.
#include <fmt/format.h>

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <set>
#include <thread>

#include "referee.hpp"
#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

/// The reads of one table that has a column of each type. Each has one condition.
class WideRound {
 public:
  /// A hit proves that a condition was evaluated only if no index gives the read a row's tag. So two rounds
  /// in three have none, and have settings under which the whole table holds.
  WideRound(const Database& database, const Proxy& proxy, std::uint64_t seed, Score& score,
            const std::set<const ListedOperation*>& unseen)
      : dice_(seed),
        is_plain_(seed % 3 != 0),
        types_(all_sample_types(database.flavor())),
        writer_((create(database), proxy.connect({.schema = "wide"}))),
        referee_(database, proxy, {.schema = "wide"},
                 is_plain_ ? "SET NAMES utf8mb4, sql_mode = '', time_zone = '+05:30'"
                           : random_settings(dice_, database.flavor()),
                 log_, score) {
    writer_.query("SET sql_mode = '', time_zone = '+00:00'");
    for (std::size_t id = 1; id <= 2; ++id) log_.write(writer_, insertion(id, false), {&writer_});
    Referee idle(database, proxy, {.schema = "wide"}, "DO 0", log_, score);
    BOOST_TEST_REQUIRE(eventually([&] { return idle.hits({"SELECT COUNT(*) FROM w"}); }));

    // Some operations are decided for only a few of the values, so the last to be seen get more reads.
    constexpr std::size_t few = 30;
    ConditionMaker maker(columns_, database.flavor(), dice_, dice_);
    for (const ListedOperation& operation : listed_operations())
      for (int i = unseen.size() < few && unseen.contains(&operation) ? 12 : 2; i > 0; --i)
        add(&operation, "", maker.listed(operation));
    for (int i = 0; i < 40; ++i) add(nullptr, "", maker.unlisted());
    for (int i = 0; i < 6; ++i)
      add(nullptr, maker.setting_hint(), maker.listed(dice_.among(listed_operations())));
  }

  /// Takes from `unseen` each operation that keeps a result.
  void play(std::set<const ListedOperation*>& unseen) {
    constexpr std::size_t steps = 6, steps_without_nulls = 4;
    for (std::size_t step = 0; step < steps; ++step) {
      const bool has_nulls = step >= steps_without_nulls;
      if (step > 0)
        log_.write(writer_, step == 3 ? "DELETE FROM w WHERE id = 1" : insertion(step + 2, has_nulls),
                   {&writer_});
      // A fill is of use only once its stamp has passed the last write.
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
      for (const auto& [operation, read] : reads_) {
        if (step == 0 || has_nulls || !is_plain_ || (operation != nullptr && !unseen.contains(operation)))
          referee_.compare(read);
        else if (operation == nullptr)
          BOOST_TEST(!referee_.hits(read), "a write did not evict " << read.sql);
        else if (referee_.hits(read))
          unseen.erase(operation);
      }
    }
  }

  const std::string& definition() const { return definition_; }

 private:
  void create(const Database& database) {
    definition_ = "CREATE TABLE w (id INT PRIMARY KEY";
    for (const SampleType& type : types_) {
      const std::string& name =
          columns_.emplace_back(SampleColumn{fmt::format("c{}", columns_.size()), &type}).name;
      definition_ += fmt::format(", {} {} NULL", name, type.declaration);
      if (!is_plain_ && type.can_be_indexed() && dice_.percent(60)) definition_ += ", KEY (" + name + ')';
    }
    database.fresh_schema("wide").query(
        definition_ +
        "); CREATE TABLE a (k INT); INSERT INTO a VALUES (1), (3); CREATE TABLE beats (n INT);"
        "INSERT INTO beats VALUES (0)");
  }

  std::string insertion(std::size_t id, bool has_nulls) {
    std::string sql = fmt::format("INSERT IGNORE INTO w VALUES ({}", id);
    for (const SampleType& type : types_)
      sql += ", " + (has_nulls && dice_.percent(40) ? "NULL" : dice_.among(type.values));
    return sql + ')';
  }

  /// Of a condition and its negation, one is not true of any row.
  void add(const ListedOperation* operation, const std::string& hint,
           const std::optional<std::string>& condition) {
    if (!condition) return;
    const std::string sql = fmt::format("SELECT {0} id AS r{1} FROM w WHERE {2}({3})", hint, reads_.size(),
                                        reads_.size() % 2 == 0 ? "" : "NOT ", *condition);
    reads_.emplace_back(operation, make_read(sql, dice_.percent(25), false));
  }

  Dice dice_;
  const bool is_plain_;
  const std::vector<SampleType> types_;
  std::vector<SampleColumn> columns_;
  std::string definition_;
  WriteLog log_;
  Client writer_;
  Referee referee_;
  std::vector<std::pair<const ListedOperation*, SampleRead>> reads_;  ///< With null for what is not listed.
};

}  // namespace

BOOST_DATA_TEST_CASE(what_is_on_the_table_is_evaluated_and_nothing_else,
                     boost::unit_test::data::make(flavors()), flavor) {
  const Database& database = shared_database(flavor);
  add_summer_time_zone(database);
  const Proxy proxy(database, {.config = "[cache]\nttl = '1h'\nmax_lag = '30s'\n"});
  std::set<const ListedOperation*> unseen;
  for (const ListedOperation& operation : listed_operations()) {
    const sql::Operation::Form form = operation.row->form;
    const bool is_only_computed =
        form == sql::Operation::Form::choice || form == sql::Operation::Form::division;
    if (!is_only_computed && (operation.name != "uuid_to_bin" || flavor == Flavor::mysql))
      unseen.insert(&operation);
  }

  Score score;
  const std::size_t reads = std::stoul(environment("ROWSTASH_PRECISION_READS", "10000"));
  // A round writes few rows, so an operation may need more rounds to meet a value that it can decide.
  for (std::uint64_t seed = std::stoul(environment("ROWSTASH_PRECISION_SEED", "1"));
       score.reads < (unseen.empty() ? reads : 5 * reads); ++seed) {
    WideRound round(database, proxy, seed, score, unseen);
    round.play(unseen);
    const auto wrong = std::exchange(score.wrong, {});
    BOOST_TEST(wrong.empty(), fmt::format("{} wrong answers with seed {}:\n  {}\n\n{}\n", wrong.size(), seed,
                                          round.definition(), fmt::join(wrong, "\n\n")));
  }
  BOOST_TEST_MESSAGE(fmt::format("{} reads, {} refused by the server; {} hits", score.reads, score.refused,
                                 proxy.metric("rowstash_hits_total")));
  BOOST_TEST(score.refused < score.reads / 10);
  for (const ListedOperation* operation : unseen)
    BOOST_ERROR(fmt::format("{} in row {} of the table never kept a result", operation->name,
                            operation->row - sql::operations().data() + 1));
}

}  // namespace rowstash::test
