// Random conditions on rows of the binary log: a row that the server returns must never be found to fail
// them, and must touch a tag of the read.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <random>
#include <set>

#include "cache/evaluator.hpp"
#include "cache/tags.hpp"
#include "follower.hpp"
#include "sql/analysis.hpp"

namespace rowstash::test {
namespace {

using Choices = std::vector<std::string>;

const Choices some_numbers = {"0",
                              "1",
                              "2",
                              "3",
                              "-1",
                              "'2'",
                              "1.5",
                              "2.00",
                              "2e0",
                              "127",
                              "255",
                              "2024",
                              "9007199254740993",
                              "'9007199254740992'",
                              "NULL"};
const Choices some_dates = {"'2024-02-29'",
                            "'2024-03-01'",
                            "'2024-02-29 15:00:00'",
                            "'2024-02-29 23:59:59.5'",
                            "'2024-03-01 00:00:00'",
                            "'0000-00-00'",
                            "DATE '2024-03-01'",
                            "TIMESTAMP '2024-02-29 15:00:00'",
                            "20240229",
                            "NULL"};
const Choices some_times = {"'00:00:00'",   "'09:30:00'",      "'100:00:00'", "'-01:00:00'",
                            "'09:30:00.5'", "TIME '09:30:00'", "NULL"};
const Choices some_texts = {
    "''",  "'a'", "'A'",   "'a '", "'ab'",  "'b'",     "'a_'",        "'a%'",          "'é'",         "'eé'",
    "'e'", "'1'", "'1.0'", "1",    "X'61'", "X'6100'", "_binary 'A'", "UNHEX('6162')", "LOWER('AB')", "NULL"};

struct TestedColumn {
  std::string type;
  const Choices* values;
};

const std::vector<TestedColumn> tested_columns = {{"TINYINT", &some_numbers},
                                                  {"INT UNSIGNED", &some_numbers},
                                                  {"BIGINT", &some_numbers},
                                                  {"DECIMAL(6,2)", &some_numbers},
                                                  {"DOUBLE", &some_numbers},
                                                  {"BIT(8)", &some_numbers},
                                                  {"YEAR", &some_numbers},
                                                  {"ENUM('b', 'a', '2')", &some_numbers},
                                                  {"DATE", &some_dates},
                                                  {"DATETIME NOT NULL", &some_dates},
                                                  {"DATETIME(6)", &some_dates},
                                                  {"TIMESTAMP NULL", &some_dates},
                                                  {"TIME", &some_times},
                                                  {"VARCHAR(5)", &some_texts},
                                                  {"CHAR(2) COLLATE utf8mb4_bin", &some_texts},
                                                  {"VARCHAR(5) COLLATE utf8mb4_unicode_ci", &some_texts},
                                                  {"VARCHAR(5) CHARSET latin1", &some_texts},
                                                  {"BINARY(2)", &some_texts},
                                                  {"VARBINARY(5)", &some_texts},
                                                  {"ENUM('b', 'a', 'ab')", &some_texts}};

class RandomConditions {
 public:
  std::string pick(const Choices& choices) { return choices[random_() % choices.size()]; }

  std::string condition(int depth = 2) {
    const auto kind = random_() % 8;
    if (depth == 0 || kind > 2) return comparison();
    const std::string first = condition(depth - 1);
    return kind == 0 ? "NOT (" + first + ")"
                     : "(" + first + (kind == 1 ? " AND " : " OR ") + condition(depth - 1) + ")";
  }

  /// Those of the placeholders so far.
  std::vector<Parameter> arguments;
  bool prepares = false;

 private:
  std::string constant(const Choices& values) {
    std::string text = pick(values);
    const bool is_integer = text.find_first_not_of("-0123456789") == std::string::npos;
    if (!prepares || !(is_integer || text.starts_with('\''))) return text;
    if (is_integer)
      arguments.emplace_back(std::int64_t{std::stoll(text)});
    else
      arguments.emplace_back(text.substr(1, text.size() - 2));
    return "?";
  }

  std::string comparison() {
    const std::size_t column = random_() % tested_columns.size();
    const Choices* values = tested_columns[column].values;
    std::string form = "{}";
    if (random_() % 4 == 0) {
      form = pick(values == &some_numbers ? Choices{"({} + 1)", "({} * 1.5)", "(2 - {})", "-{}", "({} & 2)",
                                                    "({} % 2)", "({} DIV 2)", "ABS({})", "COALESCE({}, 2)"}
                  : values == &some_texts ? Choices{"LOWER({})", "UPPER({})", "IFNULL({}, 'a')", "LENGTH({})"}
                                          : Choices{"DATE({})", "YEAR({})", "DAY({})", "HOUR({})"});
      if (form.starts_with("LEN") || form.starts_with("YEAR") || form.starts_with("DAY") ||
          form.starts_with("HOUR"))
        values = &some_numbers;
    }
    std::string text = fmt::format(fmt::runtime(form), fmt::format("c{}", column));
    const std::string test = pick({" = #",
                                   " = #",
                                   " <> #",
                                   " < #",
                                   " >= #",
                                   " <=> #",
                                   " IN (#, #)",
                                   " NOT IN (#, #)",
                                   " BETWEEN # AND #",
                                   " NOT BETWEEN # AND #",
                                   " IS NULL",
                                   " IS NOT NULL",
                                   "",
                                   " IS NOT FALSE",
                                   " = @",
                                   " < @",
                                   " IN (@, #)",
                                   " LIKE ~",
                                   " NOT LIKE ~",
                                   " LIKE ~ ESCAPE '!'"});
    for (const char c : test) {
      text += c == '#'   ? constant(*values)
              : c == '@' ? fmt::format("c{}", (column + random_() % 4) % tested_columns.size())
              : c == '~' ? constant({"'a%'", "'A_'", "'%b'", "'_'", "'a'", "'%e%'", "'é%'", "'a!%'", "'1%'"})
                         : std::string(1, c);
    }
    return text;
  }

  std::mt19937 random_{20240302};
};

class ConditionTrial {
 public:
  explicit ConditionTrial(const Database& database) : client_(database.fresh_schema("conditions")) {
    std::string columns;
    for (std::size_t i = 0; i < tested_columns.size(); ++i)
      columns += fmt::format(", c{0} {1}, KEY (c{0}, c{2})", i, tested_columns[i].type,
                             (i + 13) % tested_columns.size());
    client_.query(
        "SET NAMES utf8mb4 COLLATE utf8mb4_general_ci, sql_mode = '', time_zone = '+09:00'; CREATE TABLE t "
        "(id INT PRIMARY KEY" +
        columns + ") CHARSET utf8mb4");
    Follower follower(database);
    const cache::Stamp start = follower.settle();
    for (int id = 0; id < 60; ++id) {
      std::string row = std::to_string(id);
      for (const TestedColumn& column : tested_columns) row += ", " + random_.pick(*column.values);
      client_.query("INSERT IGNORE INTO t VALUES (" + row + ")");
    }
    follower.settle();
    catalog_ = follower.catalog.current().catalog;
    BOOST_REQUIRE(follower.ledger.history().since(cache::table_tag({"conditions", "t"}), start, 0, runs_) ==
                  cache::History::Gap::none);
    for (const cache::History::Run& run : runs_)
      for (const cache::PastRow& row : run.rows) rows_.emplace_back().read(row);
    BOOST_REQUIRE(rows_.size() == 60);
    const sql::Table& table = *catalog_->table("conditions", "t");
    for (const cache::RowImages& row : rows_)
      cache::add_row_tags(table, {}, row.after, touched_.emplace_back(1, cache::table_tag(table.name)));
  }

  void try_one(bool prepares) {
    random_.arguments.clear();
    random_.prepares = prepares;
    const std::string text =
        "SELECT * FROM t " + random_.pick({"", "USE INDEX () "}) + "WHERE " + random_.condition();
    std::set<std::size_t> returned;
    try {
      for (const Row& row : (prepares ? client_.execute(text, random_.arguments) : client_.query(text)).rows)
        returned.insert(std::stoul(row[0]));
    } catch (const SqlError&) {
      // Some mix collations, or overflow.
      return;
    }
    std::deque<std::string> bytes;
    std::vector<wire::Parameter> parameters;
    for (const Parameter& argument : random_.arguments) {
      const auto* const number = std::get_if<std::int64_t>(&argument);
      std::string& value = bytes.emplace_back(number != nullptr ? "" : std::get<std::string>(argument));
      if (number != nullptr) wire::put_fixed(value, static_cast<std::uint64_t>(*number), 8);
      parameters.push_back({.type = number != nullptr ? wire::Type::big : wire::Type::string,
                            .is_null = false,
                            .bytes = value});
    }
    sql::Scan scan;
    sql::scan(text, {.server = catalog_->server()}, scan);
    const sql::Analysis analysis = sql::analyze(scan, "conditions", catalog_.get());
    BOOST_REQUIRE_MESSAGE(!analysis.refusal, text);
    check({*analysis.footprint, scan, parameters,
           cache::Conventions::of("", "utf8mb4", "utf8mb4_general_ci", "+09:00", 1024)},
          returned);
  }

  std::size_t left_out = 0, rejected = 0, untouched = 0;

 private:
  void check(const cache::BoundRead& read, const std::set<std::size_t>& returned) {
    const sql::TableUse& use = read.footprint().uses.at(0);
    const std::vector<cache::Tag> tags = cache::read_tags(read);
    cache::ImageRow row(*use.table);
    cache::Evaluator evaluator(read, row, [](const sql::Expression& /*constant*/) { return sql::Value{}; });
    for (std::size_t id = 0; id < rows_.size(); ++id) {
      row.set(rows_[id].after);
      const bool fails = std::ranges::any_of(
          use.conditions, [&](const sql::Predicate& each) { return !evaluator.test(each).yes; });
      const bool is_apart = std::ranges::find_first_of(tags, touched_[id]) == tags.end();
      left_out += returned.contains(id) ? 0 : 1;
      rejected += fails ? 1 : 0;
      untouched += is_apart ? 1 : 0;
      if (!returned.contains(id) || !(fails || is_apart)) continue;
      std::string words;
      for (std::size_t at = 0; at < read.scan().tokens.size(); ++at) {
        const sql::Token& token = read.scan().tokens[at];
        const sql::Column* const column = use.table->column(token.text);
        if (column != nullptr || token.kind == sql::Token::Kind::parameter)
          words += fmt::format(
              " {} is [{}]", token.text,
              (column != nullptr ? row.column(column - use.table->columns.data()) : read.token(at))
                  .to_text());
      }
      BOOST_ERROR(read.scan().text << " returns a row that "
                                   << (fails ? "fails it:" : "has none of its tags:") << words);
      return;
    }
  }

  Client client_;
  RandomConditions random_;
  sql::CatalogPtr catalog_;
  std::vector<cache::History::Run> runs_;
  std::vector<cache::RowImages> rows_;  ///< By id, as is the next.
  std::vector<std::vector<cache::Tag>> touched_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(no_row_that_the_server_returns_is_found_to_fail_its_conditions) {
  const char* const size = std::getenv("ROWSTASH_CONDITIONS");
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    ConditionTrial trial(shared_database(flavor));
    for (int count = size != nullptr ? std::stoi(size) : 800; count > 0; --count)
      trial.try_one(count % 3 == 0);
    BOOST_TEST(trial.rejected > trial.left_out / 2);
    BOOST_TEST(trial.untouched > trial.left_out / 100);
  }
}

}  // namespace rowstash::test
