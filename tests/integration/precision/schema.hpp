// A generated schema: three tables whose columns have the same names, and types that are drawn at random.
//
//   id      unique, from 1 to about max_id      k       from 1 to 4
//   c0...   of any type, and nullable           g       generated from k
//   note    text that no condition reads        idle    read only by `*`
//   until   a DATETIME(6) within a minute
//
// Beside them are parts (n, a_id, code), a child of `a`; labels (n, code), a child of `parts` by text that it
// may spell in another case; and texts (n, k, body), with a full-text index.
#pragma once

#include "dice.hpp"
#include "support/database.hpp"

namespace rowstash::test {

struct SampleType {
  enum class Family : std::uint8_t { number, temporal, text, other };

  std::string declaration;
  Family family = Family::other;
  std::vector<std::string> values;  ///< Literals, with those at the type's ends.
  std::vector<std::string> near;    ///< Constants that the type does not hold as they are.

  bool can_be_indexed() const {
    return declaration != "JSON" && !declaration.ends_with("TEXT") && declaration != "BLOB";
  }
};

/// Of every family, and with those that only this server has.
std::vector<SampleType> all_sample_types(Flavor flavor);

struct SampleTable {
  std::string name;
  std::vector<SampleType> types;  ///< Of c0, c1 and so on.
};

struct Schema {
  static constexpr std::size_t typed_columns = 5, max_id = 16;
  static constexpr const char* stored_columns = "id, k, c0, c1, c2, c3, c4, note, until";

  Schema(Dice& dice, Flavor server);

  /// A literal for a typed column, which may be NULL.
  static std::string value(Dice& dice, const SampleType& type);
  /// A literal for `until`.
  static std::string instant(Dice& dice);
  /// Literals for `code` and for `body`.
  static std::string code(Dice& dice);
  static std::string words(Dice& dice);
  /// An insert into parts, labels or texts.
  static std::string side_row(Dice& dice, const std::string& table, std::size_t n);
  /// In parentheses, for stored_columns.
  static std::string row(Dice& dice, const SampleTable& table, std::size_t id);

  Flavor flavor;
  std::vector<SampleTable> tables;
  std::vector<std::string> setup;  ///< Makes and fills the tables, under an empty sql_mode.
};

/// Has the server know a time zone whose clocks go back among the values of TIMESTAMP columns.
void add_summer_time_zone(const Database& database);
/// The settings of one connection.
std::string random_settings(Dice& dice, Flavor flavor);

}  // namespace rowstash::test
