// Random rows of every column type, decoded from the log, must be what a SELECT gives.
#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <boost/test/unit_test.hpp>
#include <map>
#include <random>

#include "follower.hpp"

namespace rowstash::test {
namespace {

using sql::Value;

struct ColumnKind {
  std::string type;
  std::function<std::string()> literal;
  /// How the server is asked for what text_of() gives. Empty for a type that is not decoded.
  std::string shown = "{}";
};

class RandomColumns {
 public:
  std::vector<ColumnKind> all(Flavor flavor) {
    std::vector<ColumnKind> kinds;
    add_numbers(kinds);
    add_times(kinds);
    add_strings(kinds, flavor);
    // Each type then has others before it, whose sizes must be right too.
    std::shuffle(kinds.begin(), kinds.end(), random_);
    return kinds;
  }

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

 private:
  std::uint64_t bits(int count) {
    const std::uint64_t top = std::uint64_t{1} << (count - 1);
    const std::uint64_t edges[] = {0, 1, top, top - 1, ~std::uint64_t{0}};
    return (below(2) == 0 ? edges[below(5)] : random_()) & (top + (top - 1));
  }

  std::string digits(std::size_t count) {
    const auto style = below(4);
    std::string text;
    while (text.size() < count)
      text += style == 0 ? '9' : "0123456789"[style == 1 && below(4) > 0 ? 0 : below(10)];
    return text;
  }

  std::string sign() { return below(2) == 0 ? "-" : ""; }
  std::string date() { return fmt::format("{:04}-{:02}-{:02}", below(10000), below(13), below(29)); }
  std::string clock(int hours, int decimals) {
    return fmt::format("{:02}:{:02}:{:02}.{}", below(2) * below(hours), below(60), below(60),
                       digits(decimals) + '0');
  }

  void add_numbers(std::vector<ColumnKind>& kinds) {
    const std::pair<std::string, int> integers[] = {
        {"TINYINT", 8}, {"SMALLINT", 16}, {"MEDIUMINT", 24}, {"INT", 32}, {"BIGINT", 64}};
    for (const auto& integer : integers) {
      const int width = integer.second;
      kinds.push_back({integer.first + " UNSIGNED", [this, width] { return std::to_string(bits(width)); }});
      kinds.push_back({integer.first, [this, width] {
                         return std::to_string(static_cast<std::int64_t>(bits(width) << (64 - width)) >>
                                               (64 - width));
                       }});
    }
    for (const int width : {1, 7, 8, 9, 33, 64})
      kinds.push_back({fmt::format("BIT({})", width), [this, width] { return std::to_string(bits(width)); },
                       "CAST({} AS UNSIGNED)"});
    for (int i = 0; i < 30; ++i) {
      const auto count = i < 2 ? 65 : 1 + below(i < 15 ? 20 : 65);
      const auto decimals = i < 2 ? i * 30 : below(std::min<std::uint64_t>(count, 30) + 1);
      kinds.push_back({fmt::format("DECIMAL({},{})", count, decimals), [this, count, decimals] {
                         return fmt::format("{}0{}.{}0", sign(), digits(count - decimals), digits(decimals));
                       }});
    }
    for (const std::string type : {"FLOAT", "DOUBLE"})
      kinds.push_back(
          {type, [this] { return fmt::format("{}{}e{}{}", sign(), 1 + below(99999), sign(), below(30)); },
           "{} + 0e0"});
    kinds.push_back(
        {"YEAR", [this] { return std::to_string(below(4) == 0 ? 0 : 1901 + below(255)); }, "{} + 0"});
    for (const int members : {3, 300})
      kinds.push_back({"ENUM" + names(members),
                       [this, members] { return std::to_string(1 + below(members)); },
                       "CAST({} AS UNSIGNED)"});
    for (const int members : {3, 9, 17, 25, 63})
      kinds.push_back({"SET" + names(members), [this, members] { return std::to_string(bits(members)); },
                       "CAST({} AS UNSIGNED)"});
  }

  static std::string names(int count) {
    std::string list;
    for (int i = 0; i < count; ++i) list += fmt::format("{}'m{}'", i == 0 ? '(' : ',', i);
    return list + ')';
  }

  void add_times(std::vector<ColumnKind>& kinds) {
    kinds.push_back({"DATE", [this] { return "'" + date() + "'"; }});
    for (int decimals = 0; decimals <= 6; ++decimals) {
      kinds.push_back({fmt::format("TIME({})", decimals),
                       [this, decimals] { return "'" + sign() + clock(838, decimals) + "'"; }});
      kinds.push_back({fmt::format("DATETIME({})", decimals),
                       [this, decimals] { return "'" + date() + " " + clock(24, decimals) + "'"; }});
      kinds.push_back({fmt::format("TIMESTAMP({})", decimals), [this, decimals] {
                         if (below(8) == 0) return std::string("0");
                         return fmt::format("FROM_UNIXTIME({}.{}0)", 1 + below(0x7FFFFFFE), digits(decimals));
                       }});
    }
  }

  void add_strings(std::vector<ColumnKind>& kinds, Flavor flavor) {
    const auto letters = [this](int most) {
      return [this, most] {
        return fmt::format("REPEAT('{}', {})", below(2) == 0 ? "x" : "é", below(most + 1));
      };
    };
    const auto bytes = [this](int most) {
      return [this, most] { return fmt::format("REPEAT(X'{:02X}', {})", 1 + below(255), below(most + 1)); };
    };
    const std::pair<std::string, int> texts[] = {{"CHAR(0)", 0},
                                                 {"CHAR(63)", 63},
                                                 {"CHAR(64)", 64},
                                                 {"CHAR(255)", 255},
                                                 {"VARCHAR(63)", 63},
                                                 {"VARCHAR(64)", 64},
                                                 {"TINYTEXT", 100},
                                                 {"TEXT", 300},
                                                 {"MEDIUMTEXT", 300},
                                                 {"LONGTEXT", 300},
                                                 {"CHAR(255) CHARSET latin1", 255}};
    for (const auto& text : texts) kinds.push_back({text.first, letters(text.second), "HEX({})"});
    const std::pair<std::string, int> blobs[] = {{"VARBINARY(255)", 255}, {"VARBINARY(256)", 256},
                                                 {"TINYBLOB", 255},       {"BLOB", 300},
                                                 {"MEDIUMBLOB", 70000},   {"LONGBLOB", 300}};
    for (const auto& blob : blobs) kinds.push_back({blob.first, bytes(blob.second), "HEX({})"});
    kinds.push_back({"BINARY(9)", bytes(9), "HEX({})"});
    kinds.push_back({"GEOMETRY", [this] { return fmt::format("POINT({}, 2)", below(99)); }, "HEX({})"});
    const auto json = [this] { return fmt::format("JSON_OBJECT('a', REPEAT('x', {}))", below(300)); };
    kinds.push_back({"JSON", json, flavor == Flavor::mariadb ? "HEX({})" : ""});
    if (flavor == Flavor::mysql) return;
    kinds.push_back({"VARCHAR(300) COMPRESSED", letters(300), ""});
    kinds.push_back({"VARBINARY(20) COMPRESSED", bytes(20), ""});
    kinds.push_back({"BLOB COMPRESSED", bytes(300), ""});
    kinds.push_back({"INET6", [this] { return fmt::format("'1::{}1'", below(99)); }, "HEX({})"});
    kinds.push_back({"UUID", [] { return "UUID()"; }, ""});
  }

  std::mt19937_64 random_{20240229};
};

bool is_value(const Value& value, const std::string& shown) {
  switch (value.kind) {
    case Value::Kind::null:
      return shown == "NULL";
    case Value::Kind::choice:
      return shown == fmt::format("{}", value.integer);
    case Value::Kind::single:
    case Value::Kind::real:
      return value.real == std::stod(shown);
    case Value::Kind::text:
    case Value::Kind::opaque:
      return shown == "?" || shown == boost::algorithm::hex(value.text);
    default:
      return shown == value.to_text();
  }
}

/// Applies the changes to a copy of the table, whose rows the before images must match.
void apply_changes(Recorder& recorder, std::map<int, std::vector<Value>>& copy) {
  for (const auto& transaction : recorder.take()) {
    BOOST_REQUIRE(transaction.hidden.empty());
    for (const auto& row : transaction.rows) {
      if (!row.before.empty()) {
        const auto id = static_cast<int>(row.before[0].integer);
        BOOST_CHECK(copy[id] == row.before);
        copy.erase(id);
      }
      if (!row.after.empty()) copy[static_cast<int>(row.after[0].integer)] = row.after;
    }
  }
}

void check_every_type(const Database& database, const std::string& compress, const std::string& undo) {
  RandomColumns columns;
  const auto kinds = columns.all(database.flavor());
  std::string create = "CREATE TABLE t (id INT PRIMARY KEY";
  std::string select = "SELECT id";
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const auto name = fmt::format("c{}", i);
    create += fmt::format(", {} {} NULL", name, kinds[i].type);
    const auto shown = kinds[i].shown.empty() ? "IF({} IS NULL, NULL, '?')" : kinds[i].shown;
    select += ", " + fmt::format(fmt::runtime(shown), name);
  }
  auto sql = database.fresh_schema("row_values");
  sql.query("SET sql_mode = '', time_zone = '+00:00', innodb_strict_mode = OFF; " + create + ")");
  Follower follower(database);
  Recorder recorder(*follower.log->rows(), {{"row_values", "t"}});
  std::map<int, std::vector<Value>> copy;

  for (int round = 0; round < 4; ++round) {
    if (round == 2) sql.query(compress);
    sql.query("BEGIN");
    for (int change = 0; change < 30; ++change) {
      std::string values;
      for (std::size_t i = 0; i < kinds.size(); ++i)
        values += fmt::format("{} c{} = {}", i == 0 ? "" : ",", i,
                              columns.below(8) == 0 ? "NULL" : kinds[i].literal());
      sql.query(fmt::format("INSERT INTO t SET id = {0}, {1} ON DUPLICATE KEY UPDATE {1}", columns.below(60),
                            values));
    }
    sql.query(
        fmt::format("UPDATE t SET id = id + 100 * {0} WHERE id < 9; DELETE FROM t WHERE id % 7 = {0}; COMMIT",
                    round + 1));
    follower.settle();
    apply_changes(recorder, copy);
    const auto rows = sql.query(select + " FROM t").rows;
    BOOST_TEST(rows.size() == copy.size());
    for (const auto& row : rows) {
      const auto& values = copy.at(std::stoi(row[0]));
      for (std::size_t i = 1; i < row.size(); ++i)
        if (!is_value(values.at(i), row[i]))
          BOOST_ERROR(kinds[i - 1].type << ": " << row[i].substr(0, 80) << " was decoded as "
                                        << values[i].to_text().substr(0, 80));
    }
  }
  sql.query(undo);
}

}  // namespace

BOOST_AUTO_TEST_CASE(rows_of_every_type_decode_to_what_the_server_holds) {
  check_every_type(shared_database(), "SET GLOBAL log_bin_compress = ON",
                   "SET GLOBAL log_bin_compress = OFF");
  if (available(Flavor::mysql))
    check_every_type(shared_database(Flavor::mysql), "SET binlog_transaction_compression = ON", "DO 0");
}

}  // namespace rowstash::test
