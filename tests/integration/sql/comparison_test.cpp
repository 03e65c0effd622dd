// Wherever sql::compare knows an answer, both servers must give it, through an index and without one.
#include <fmt/format.h>

#include <bit>
#include <boost/test/unit_test.hpp>
#include <random>
#include <set>

#include "sql/lexer.hpp"
#include "sql/value.hpp"
#include "support/database.hpp"

namespace rowstash::sql {
namespace {

using Texts = std::vector<std::string>;

/// Values near each other and near the ends of their types, as SQL.
class NearValues {
 public:
  std::string number() {
    const std::string whole = pick({"0", "1", "2", "3", "24", "127", "128", "255", "2024", "16777217",
                                    "4294967295", "9007199254740992", "9007199254740993",
                                    "9223372036854775807", "18446744073709551615", "99999999999999999999"});
    const std::string text =
        pick({"", "", "-"}) + whole +
        pick({"", "", "", "", ".0", ".1", ".5", ".25", ".995", ".1000000000000000001", "e0", ".1e0"});
    return random_() % 4 == 0 ? "'" + text + pick({"", "", "", "x"}) + "'" : text;
  }
  std::string date() {
    return "'" +
           pick({"2024-02-29", "2024-02-29", "2024-03-01", "2024-03-01", "2024-03-09", "2024-02-30",
                 "2024-00-00", "0000-00-00", "1970-01-01", "9999-12-31"}) +
           pick({"", "", " 00:00:00", " 09:00:00", " 15:00:00", " 23:59:59", " 23:59:59.5",
                 " 23:59:59.999999", " 00:00:00.0004"}) +
           "'";
  }
  std::string time() {
    return "'" + pick({"", "-"}) + pick({"00:00:00", "00:00:01", "23:59:59", "100:00:00"}) +
           pick({"", "", ".5", ".9996"}) + "'";
  }
  std::string text() {
    std::string text = "'";
    for (auto count = random_() % 4; count > 0; --count)
      text += pick(
          {"a", "a", "a", "A", "b", "B", "z", " ", " ", "_", "-", "~", "1", "2", "\t", "é", "e", "ß", "s"});
    return text + "'";
  }

 private:
  std::string pick(const Texts& choices) { return choices[random_() % choices.size()]; }

  std::mt19937 random_{20240301};
};

struct TriedColumn {
  std::string declared, collation;
  std::string (NearValues::*make)();
};

std::vector<TriedColumn> tried_columns(test::Flavor flavor) {
  std::vector<TriedColumn> columns;
  for (const char* type :
       {"tinyint", "int unsigned", "bigint", "bigint unsigned", "decimal(8,2)", "decimal(45,20)", "float",
        "float unsigned", "double", "double(12,2)", "year", "bit(8)"})
    columns.push_back({type, "", &NearValues::number});
  for (const char* type : {"date", "datetime", "datetime(3)", "datetime(6)", "timestamp", "timestamp(6)"})
    columns.push_back({type, "", &NearValues::date});
  for (const char* type : {"time", "time(3)"}) columns.push_back({type, "", &NearValues::time});
  for (const char* type : {"varbinary(9)", "binary(2)"}) columns.push_back({type, "", &NearValues::text});
  Texts collations = {"utf8mb4_general_ci",     "utf8mb4_bin",       "utf8mb4_unicode_ci",
                      "utf8mb4_unicode_520_ci", "utf8mb4_czech_ci",  "latin1_swedish_ci",
                      "latin1_general_ci",      "latin1_general_cs", "latin1_bin"};
  if (flavor == test::Flavor::mysql)
    collations.insert(collations.end(), {"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin"});
  else
    collations.insert(collations.end(), {"utf8mb4_uca1400_ai_ci", "utf8mb4_uca1400_as_cs",
                                         "utf8mb4_general_nopad_ci", "utf8mb4_nopad_bin"});
  for (const std::string& collation : collations)
    for (const char* type : {"varchar(9)", "char(2)"})
      columns.push_back({type, collation, &NearValues::text});
  columns.push_back({"varchar(30)", "utf8mb4_general_ci", &NearValues::number});
  columns.push_back({"enum('b','a','z','_','2','')", "utf8mb4_general_ci", &NearValues::text});
  columns.push_back({"enum('b','a','z')", "utf8mb4_bin", &NearValues::number});
  return columns;
}

Collation literal_strings() {
  return Collation::of_literals("utf8mb4", "utf8mb4_general_ci");
}

Value literal_value(const std::string& sql) {
  Scan scanned;
  scan(sql, {}, scanned);
  if (sql.starts_with('-')) return Value::parse_number(sql);
  return Value::of_token(scanned.tokens.at(0), {}, literal_strings());
}

/// The same constant as a driver would bind it.
std::pair<test::Parameter, Value> bound_value(const Value& literal) {
  const auto as = [](wire::Type type, std::string_view bytes) {
    return Value::of_parameter({.type = type, .is_null = false, .bytes = bytes}, literal_strings());
  };
  if (!literal.is_number()) return {literal.text, as(wire::Type::string, literal.text)};
  std::string bytes;
  if (literal.kind == Value::Kind::integer && !literal.is_unsigned) {
    wire::put_fixed(bytes, static_cast<std::uint64_t>(literal.integer), 8);
    return {static_cast<std::int64_t>(literal.integer), as(wire::Type::big, bytes)};
  }
  wire::put_fixed(bytes, std::bit_cast<std::uint64_t>(literal.to_double()), 8);
  return {literal.to_double(), as(wire::Type::real, bytes)};
}

class ComparisonTrial {
 public:
  explicit ComparisonTrial(test::Flavor flavor)
      : flavor_(flavor), client_(test::shared_database(flavor).fresh_schema("compared")) {
    client_.query("SET NAMES utf8mb4 COLLATE utf8mb4_general_ci");
  }

  void run(const TriedColumn& column) {
    BOOST_TEST_INFO_SCOPE(flavor_ << ' ' << column.declared << ' ' << column.collation);
    fill(column);
    check_order();
    for (int round = 0; round < 16; ++round) {
      const std::string sql = (values_.*(round % 8 == 7 ? &NearValues::number : column.make))();
      const Value literal = literal_value(sql);
      const auto [argument, parameter] = bound_value(literal);
      check(literal, sql, {});
      check(parameter, "?", {argument});
    }
  }

  std::size_t known = 0, asked = 0;

 private:
  void fill(const TriedColumn& column) {
    const ColumnType type(column.declared, column.collation);
    std::string rows = "(NULL)";
    for (int i = 0; i < 40; ++i) rows += ", (" + (values_.*column.make)() + ")";
    client_.query(fmt::format(
        "SET sql_mode = '', time_zone = '+00:00', character_set_results = NULL; DROP TABLE IF EXISTS t;"
        "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, c {} {} {} NULL, KEY (c)); INSERT IGNORE INTO t "
        "(c) VALUES {}",
        column.declared, column.collation.empty() ? "" : "COLLATE", column.collation, rows));
    held_.clear();
    const bool is_single = type.kind == ColumnType::Kind::single;
    for (const test::Row& row :
         client_.query(fmt::format("SELECT c {}, c IS NULL FROM t ORDER BY id", is_single ? "+ 0e0" : ""))
             .rows) {
      Value& value = held_.emplace_back(
          Value::of_cell(row[1] == "1" ? std::nullopt : std::optional(row[0]), type, false));
      if (type.kind == ColumnType::Kind::timestamp && value.has_date()) value.kind = Value::Kind::timestamp;
    }
    client_.query("SET sql_mode = DEFAULT, time_zone = '+09:00'");
  }

  void check_order() {
    const test::Rows ids = client_.query("SELECT id FROM t IGNORE INDEX (c) ORDER BY c, id").rows;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      for (std::size_t j = i + 1; j < ids.size(); ++j) {
        const std::size_t first = std::stoul(ids[i][0]) - 1, second = std::stoul(ids[j][0]) - 1;
        const Order order = sort_order(held_[first], held_[second], zone_);
        if (order == Order::greater || (order == Order::equal && first > second))
          BOOST_ERROR("the server sorts '" << held_[first].to_text() << "' before '"
                                           << held_[second].to_text() << "'");
      }
    }
  }

  void check(const Value& constant, const std::string& sql, const std::vector<test::Parameter>& arguments) {
    std::vector<Order> orders;
    for (const Value& value : held_) orders.push_back(compare(value, constant, zone_));
    const auto count = std::ranges::count_if(orders, [](Order order) { return order < Order::null; });
    known += count;
    asked += orders.size();
    if (count == 0) return;
    for (const auto& [sign, wanted] :
         {std::pair{'=', Order::equal}, {'<', Order::less}, {'>', Order::greater}}) {
      for (const char* plan : {"FORCE", "IGNORE"}) {
        const std::string query = fmt::format("SELECT id FROM t {} INDEX (c) WHERE c {} {}", plan, sign, sql);
        std::set<std::size_t> found;
        for (const test::Row& row :
             (arguments.empty() ? client_.query(query) : client_.execute(query, arguments)).rows)
          found.insert(std::stoul(row[0]) - 1);
        for (std::size_t i = 0; i < orders.size(); ++i) {
          const bool says = orders[i] != Order::unknown && (orders[i] != Order::unequal || sign == '=');
          if (!says || found.contains(i) == (orders[i] == wanted)) continue;
          BOOST_ERROR(query << " with " << constant.to_text()
                            << (found.contains(i) ? " finds '" : " misses '") << held_[i].to_text() << "'");
          return;
        }
      }
    }
  }

  test::Flavor flavor_;
  test::Client client_;
  NearValues values_;
  TimeZone zone_ = TimeZone::named("+09:00");
  std::vector<Value> held_;  ///< By id, from 1.
};

}  // namespace

BOOST_AUTO_TEST_CASE(known_comparisons_are_the_servers) {
  for (const test::Flavor flavor : test::flavors()) {
    ComparisonTrial trial(flavor);
    for (const TriedColumn& column : tried_columns(flavor)) trial.run(column);
    BOOST_TEST(trial.known > trial.asked / 2);
  }
}

}  // namespace rowstash::sql
