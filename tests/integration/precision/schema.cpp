#include "schema.hpp"

#include <fmt/format.h>

namespace rowstash::test {
namespace {

using Family = SampleType::Family;
using Literals = std::vector<std::string>;

std::vector<SampleType> number_types() {
  const Literals near = {"0.5", "1.0",  "-1",   "'1'",  "'1.5'", "1e0",
                         "256", "1e30", "TRUE", "0x01", "' 1'",  "'1x'"};
  const Literals fractions = {"0.1", "0.10000000149011612", "1e-1", "'0.1'", "1.005", "16777217", "1.25e0",
                              "0.3"};
  const Literals reals = {"0", "0.1", "-1.5", "1", "1.25", "0.3", "16777216", "1e30", "1.0000001"};
  return {{"TINYINT", Family::number, {"-128", "-1", "0", "1", "2", "127"}, near},
          {"TINYINT UNSIGNED", Family::number, {"0", "1", "2", "128", "255"}, near},
          {"SMALLINT(5) UNSIGNED ZEROFILL", Family::number, {"0", "1", "2", "10", "65535"}, near},
          {"MEDIUMINT", Family::number, {"-8388608", "-1", "0", "1", "8388607"}, near},
          {"INT", Family::number, {"-2147483648", "0", "1", "2", "10", "2147483647"}, near},
          {"BIGINT",
           Family::number,
           {"-9223372036854775808", "0", "1", "9007199254740992", "9007199254740993", "9223372036854775807"},
           near + Literals{"9007199254740992e0", "'9007199254740993'", "9223372036854775808"}},
          {"BIGINT UNSIGNED",
           Family::number,
           {"0", "1", "9223372036854775808", "18446744073709551614", "18446744073709551615"},
           near + Literals{"'18446744073709551615'", "18446744073709551616"}},
          {"DECIMAL(6,2)",
           Family::number,
           {"-9999.99", "-0.01", "0", "0.10", "1", "1.01", "1.25", "9999.99"},
           fractions},
          {"DECIMAL(6,2) UNSIGNED", Family::number, {"0", "0.10", "1", "1.25", "9999.99"}, fractions},
          {"DECIMAL(40,20)",
           Family::number,
           {"0.1", "0.10000000000000000001", "-1", "1", "99999999999999999999.5"},
           fractions},
          {"FLOAT", Family::number, reals, fractions},
          {"DOUBLE", Family::number,
           reals + Literals{"0.30000000000000004", "-0.00012345678901234567", "9007199254740992"}, fractions},
          {"DOUBLE(8,2)", Family::number, {"0", "0.1", "1.01", "1", "-1.5"}, fractions},
          {"BIT(9)", Family::other, {"0", "1", "b'10'", "49", "511"}, {"'1'", "-1", "1.5", "512", "x'01'"}},
          {"YEAR",
           Family::other,
           {"0", "1901", "1970", "2000", "2024", "2155"},
           {"24", "70", "'0'", "'24'", "2024.5", "1900"}}};
}

std::vector<SampleType> temporal_types() {
  const Literals near = {"'2024-02-29'",
                         "'2024-2-29'",
                         "20240229",
                         "'2024-02-29 00:00:00.4'",
                         "'2024-02-29 12:00:00.5'",
                         "'2024-02-30'",
                         "DATE '2024-02-29'",
                         "TIMESTAMP '2024-02-29 12:00:00'",
                         "'2024-02-29T12:00:00'",
                         "'2024-10-27 02:30:00'",
                         "'2024-03-31 02:30:00'",
                         "'1969-12-31 23:59:59'",
                         "0",
                         "''"};
  const Literals instants = {"'0000-00-00 00:00:00'", "'2024-02-29 00:00:00'", "'2024-02-29 12:00:00'",
                             "'2024-02-29 17:30:00'", "'2024-10-27 00:30:00'", "'2024-10-27 01:15:00'",
                             "'2024-10-27 01:30:00'", "'2024-03-31 01:00:00'", "'1970-01-02 00:00:01'"};
  const Literals fine = {"'2024-02-29 12:00:00.001'", "'2024-02-29 12:00:00.5'", "'2024-02-29 11:59:59.999'"};
  return {{"DATE",
           Family::temporal,
           {"'0000-00-00'", "'1000-01-01'", "'2024-00-00'", "'2024-02-29'", "'2024-03-01'", "'9999-12-31'"},
           near},
          {"DATETIME", Family::temporal, instants + Literals{"'9999-12-31 23:59:59'"}, near},
          {"DATETIME(6)", Family::temporal, instants + fine, near},
          {"TIMESTAMP", Family::temporal, instants + Literals{"'2038-01-18 03:14:07'"}, near},
          {"TIMESTAMP(3)", Family::temporal, instants + fine, near},
          {"TIME(1)",
           Family::other,
           {"'-838:59:59'", "'-00:00:00.5'", "'00:00:00'", "'09:00:00'", "'10:00:00.5'", "'100:00:00'"},
           {"'9:00'", "90000", "'10:00:00.45'", "TIME '09:00:00'", "'900:00:00'", "'4 04:00:00'"}}};
}

std::vector<SampleType> text_types(Flavor flavor) {
  const Literals words = {"''",    "'a'",    "'A'", "'a '", "'ab'", "'b'",   "'Z'",   "'_'",
                          "'a-b'", "'a\tb'", "'é'", "'e'",  "'ß'",  "'ss'",  "'1'",   "'01'",
                          "'10'",  "'I'",    "'i'", "'ch'", "'d'",  "'b,A'", "'a ,b'"};
  const Literals near = {"' '",   "'AB'", "'a  '", "1",           "0",      "_binary 'a'",
                         "x'61'", "N'a'", "'É'",   "_latin1 'A'", "'a' 'b'"};
  std::vector<SampleType> types = {
      {"VARBINARY(6)", Family::text, words + Literals{"x'00'", "x'6100'", "x'FF'"}, near},
      {"BINARY(3)", Family::text, words + Literals{"x'610000'", "'abc'"}, near},
      {"BLOB", Family::text, words + Literals{"REPEAT('a', 3000)"}, near},
      {"TEXT", Family::text, words + Literals{"REPEAT('a', 3000)", "CONCAT(REPEAT('a', 3000), 'b')"}, near},
      {"TINYTEXT", Family::text, {"'a'", "'z'", "REPEAT('u', 70)", "CONCAT(REPEAT('u', 70), 'b')"}, near},
      {"ENUM('b','a','10','é','')",
       Family::text,
       {"'a'", "'b'", "'10'", "'é'", "''", "'none'"},
       near + Literals{"2", "'2'", "'A'"}},
      {"SET('b','a','c')", Family::text, {"''", "'a'", "'b,a'", "'c'"}, near + Literals{"3", "'a,b'"}},
      {"JSON", Family::text, {"'1'", "'1.0'", "'\"a\"'", "'null'", "'[1]'", "'{\"a\": 1}'"}, near}};
  const Literals own =
      flavor == Flavor::mysql
          ? Literals{"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin"}
          : Literals{"utf8mb4_general_nopad_ci", "utf8mb4_nopad_bin", "utf8mb4_uca1400_as_cs"};
  for (const std::string& collation :
       own + Literals{"utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_bin", "utf8mb3_general_ci",
                      "latin1_swedish_ci", "latin1_bin", "utf8mb4_turkish_ci", "utf8mb4_czech_ci",
                      "ascii_general_ci", "utf16_general_ci"})
    types.push_back({(types.size() % 3 == 0 ? "CHAR(4) COLLATE " : "VARCHAR(6) COLLATE ") + collation,
                     Family::text, words, near});
  return types;
}

std::string create_table(Dice& dice, const SampleTable& table) {
  std::string sql = fmt::format("CREATE TABLE {} (id INT NOT NULL, k INT NOT NULL", table.name);
  std::string keys = dice.word({"PRIMARY KEY (id)", "PRIMARY KEY (id)", "PRIMARY KEY (id), KEY (k)",
                                "PRIMARY KEY (k, id), UNIQUE KEY (id)", "UNIQUE KEY (id)"});
  for (std::size_t i = 0; i < table.types.size(); ++i) {
    const std::string& type = table.types[i].declaration;
    sql += fmt::format(", c{} {} NULL", i, type);
    if (table.types[i].can_be_indexed() && dice.percent(40))
      keys += fmt::format(", KEY ({}c{})", dice.word({"", "", "k, "}), i);
  }
  return sql +
         fmt::format(", note VARCHAR(20), until DATETIME(6), idle INT DEFAULT 0, g INT AS (k * 2) {}, {})",
                     dice.word({"VIRTUAL", "STORED"}), keys);
}

}  // namespace

std::vector<SampleType> all_sample_types(Flavor flavor) {
  std::vector<SampleType> types = number_types();
  for (const auto& family : {temporal_types(), text_types(flavor)})
    types.insert(types.end(), family.begin(), family.end());
  if (flavor == Flavor::mysql) return types;
  types.push_back({"INET6", Family::other, {"'::1'", "'1::'", "'::ffff:1.2.3.4'"}, {"'0::1'"}});
  types.push_back({"UUID",
                   Family::other,
                   {"'123e4567-e89b-12d3-a456-426614174000'", "'00000000-0000-1000-8000-000000000001'"},
                   {"'123E4567E89B12D3A456426614174000'"}});
  return types;
}

Schema::Schema(Dice& dice, Flavor server) : flavor(server) {
  const std::vector<std::vector<SampleType>> families = {number_types(), number_types(), temporal_types(),
                                                         text_types(flavor), text_types(flavor)};
  std::vector<std::size_t> family_of(typed_columns);
  for (std::size_t& family : family_of) family = dice.below(families.size());
  for (const char* name : {"a", "b", "c"}) {
    SampleTable table{name};
    // Columns of one name are what joins compare, so most are alike and the rest akin.
    for (std::size_t i = 0; i < typed_columns; ++i)
      table.types.push_back(tables.empty() || dice.percent(25) ? dice.among(families[family_of[i]])
                                                               : tables[0].types[i]);
    setup.push_back(create_table(dice, table));
    for (std::size_t id = 1; id <= max_id - 4; ++id)
      setup.push_back(
          fmt::format("INSERT IGNORE INTO {} ({}) VALUES {}", name, stored_columns, row(dice, table, id)));
    tables.push_back(std::move(table));
  }
  const auto actions = [&] {
    const std::string on_delete = dice.word({"CASCADE", "CASCADE", "SET NULL"});
    return fmt::format("ON DELETE {} ON UPDATE {}", on_delete, dice.word({"CASCADE", "CASCADE", "SET NULL"}));
  };
  const std::string code = "code VARCHAR(3) COLLATE utf8mb4_general_ci";
  setup.push_back(fmt::format(
      "CREATE TABLE parts (n INT PRIMARY KEY, a_id INT, {} UNIQUE, FOREIGN KEY (a_id) REFERENCES a (id) {})",
      code, actions()));
  setup.push_back(fmt::format(
      "CREATE TABLE labels (n INT PRIMARY KEY, {}, FOREIGN KEY (code) REFERENCES parts (code) {})", code,
      actions()));
  setup.emplace_back("CREATE TABLE texts (n INT PRIMARY KEY, k INT, body VARCHAR(30), FULLTEXT (body))");
  for (const char* table : {"parts", "labels", "texts"})
    for (std::size_t n = 1; n <= max_id; ++n) setup.push_back(side_row(dice, table, n));
  setup.emplace_back(
      "CREATE FUNCTION count_of(wanted INT) RETURNS INT READS SQL DATA "
      "RETURN (SELECT COUNT(*) FROM b WHERE k = wanted)");
}

std::string Schema::value(Dice& dice, const SampleType& type) {
  return dice.percent(12) ? "NULL" : dice.among(type.values);
}

std::string Schema::code(Dice& dice) {
  return fmt::format("'{}{}'", dice.word({"c", "c", "C"}), dice.roll(max_id));
}

std::string Schema::words(Dice& dice) {
  const std::string first = dice.word({"wool", "steel", "brass"});
  return fmt::format("'{} {}'", first, dice.word({"wool", "socks", "lamp"}));
}

std::string Schema::side_row(Dice& dice, const std::string& table, std::size_t n) {
  const std::string number =
      table == "labels" ? "" : fmt::format("{}, ", dice.roll(table == "parts" ? max_id : 4));
  return fmt::format("INSERT IGNORE INTO {} VALUES ({}, {}{})", table, n, number,
                     table == "texts" ? words(dice) : code(dice));
}

std::string Schema::instant(Dice& dice) {
  return fmt::format("'2030-01-01 00:00:{:02}.{:06}'", dice.below(60), dice.below(3));
}

std::string Schema::row(Dice& dice, const SampleTable& table, std::size_t id) {
  std::string values = fmt::format("({}, {}", id, dice.roll(4));
  for (const SampleType& type : table.types) values += ", " + value(dice, type);
  return values + fmt::format(", 'note {}', {})", dice.below(1000), instant(dice));
}

void add_summer_time_zone(const Database& database) {
  database.admin("mysql").query(
      "REPLACE INTO time_zone VALUES (9000, 'N'); REPLACE INTO time_zone_name VALUES ('Test/Summer', 9000);"
      "REPLACE INTO time_zone_transition_type VALUES (9000, 0, 3600, 0, 'W'), (9000, 1, 7200, 1, 'S');"
      "REPLACE INTO time_zone_transition VALUES (9000, 1711846800, 1), (9000, 1729990800, 0)");
}

std::string random_settings(Dice& dice, Flavor flavor) {
  const std::string mode =
      flavor == Flavor::mariadb && dice.percent(8)
          ? dice.word({"EMPTY_STRING_IS_NULL", "TIME_ROUND_FRACTIONAL"})
          : dice.word({"", "", "TRADITIONAL", "STRICT_TRANS_TABLES", "ANSI_QUOTES,PIPES_AS_CONCAT",
                       "HIGH_NOT_PRECEDENCE", "PAD_CHAR_TO_FULL_LENGTH", "NO_BACKSLASH_ESCAPES",
                       "NO_UNSIGNED_SUBTRACTION", "ALLOW_INVALID_DATES"});
  const std::string names = dice.word({"utf8mb4", "utf8mb4", "utf8mb4 COLLATE utf8mb4_bin",
                                       "utf8mb4 COLLATE utf8mb4_unicode_ci", "latin1", "binary"});
  return fmt::format("SET NAMES {}, sql_mode = '{}', time_zone = '{}'", names, mode,
                     dice.word({"+00:00", "SYSTEM", "+05:30", "-08:00", "Test/Summer"}));
}

}  // namespace rowstash::test
