#include "write_behind/listed_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "cache/entry.hpp"
#include "sql/text.hpp"

namespace rowstash::write_behind {
namespace {

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::any_of(phrases.begin(), phrases.end(),
                     [&](std::string_view phrase) { return text.find(phrase) != std::string_view::npos; });
}

/// A row of information_schema.COLUMNS.
struct ColumnFacts {
  static constexpr std::string_view query =
      "SELECT COLUMN_NAME, DATA_TYPE, COLUMN_TYPE, IS_NULLABLE, COLUMN_KEY, UPPER(EXTRA), "
      "CHARACTER_SET_NAME, "
      "COLUMN_DEFAULT, CHARACTER_MAXIMUM_LENGTH, CHARACTER_OCTET_LENGTH, NUMERIC_PRECISION, "
      "COALESCE(NUMERIC_SCALE, DATETIME_PRECISION) FROM information_schema.COLUMNS "
      "WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION";

  explicit ColumnFacts(const mysql::Row& row)
      : name(row[0].value_or("")),
        type(row[1].value_or("")),
        full_type(row[2].value_or("")),
        nullable(row[3] == "YES"),
        is_key(row[4] == "PRI"),
        extra(row[5].value_or("")),
        character_set(row[6].value_or("")),
        default_text(row[7]),
        characters(integer_in(row[8])),
        bytes(integer_in(row[9])),
        precision(integer_in(row[10])),
        scale(integer_in(row[11])) {}

  std::string name, type, full_type;
  bool nullable, is_key;
  std::string extra, character_set;
  std::optional<std::string> default_text;
  std::size_t characters, bytes;
  unsigned precision, scale;
};

unsigned integer_bits(const std::string& type) {
  static const std::map<std::string, unsigned> bits = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}};
  const auto found = bits.find(type);
  return found != bits.end() ? found->second : 0;
}

void set_type(Field& field, const ColumnFacts& column) {
  const bool is_unsigned = mentions(column.full_type, {" unsigned"});
  field.scale = column.scale;
  field.repertoire = repertoire_of(column.character_set);
  if (mentions(column.full_type, {" zerofill", "''"})) return;
  if (const unsigned bits = integer_bits(column.type)) {
    field.kind = Field::Kind::number;
    field.max = (wire::Integer{1} << (is_unsigned ? bits : bits - 1)) - 1;
    field.min = is_unsigned ? 0 : -field.max - 1;
  } else if (column.type == "decimal" && column.scale <= 18) {
    field.kind = Field::Kind::number;
    for (unsigned i = 0; i < std::min(column.precision, 36U); ++i) field.max = field.max * 10 + 9;
    field.min = is_unsigned ? 0 : -field.max;
  } else if (column.type == "date" || column.type == "datetime") {
    field.kind = column.type == "date" ? Field::Kind::date : Field::Kind::datetime;
  } else if (field.repertoire != Repertoire::none && column.type == "enum") {
    field.kind = Field::Kind::choice;
    field.choices = ',' + column.full_type.substr(5, column.full_type.size() - 6) + ',';
  } else if (field.repertoire != Repertoire::none &&
             (column.type.ends_with("char") || column.type.ends_with("text"))) {
    field.kind = Field::Kind::text;
    field.max_characters = column.characters;
    field.max_bytes = column.bytes;
    field.trims = column.type == "char";
  }
}

/// MariaDB gives a default as SQL. MySQL gives the value, and marks an expression.
void set_default(Field& field, const ColumnFacts& column, sql::Flavor flavor) {
  const bool is_sql = flavor == sql::Flavor::mariadb;
  if (mentions(column.extra, {"DEFAULT_GENERATED"})) return;
  if (!column.default_text || (is_sql && column.default_text == "NULL")) {
    field.has_default = column.nullable;
    if (column.nullable && field.kind != Field::Kind::other) field.default_value = stored_null;
    return;
  }
  std::string_view text = *column.default_text;
  if (is_sql && !Number::parse(text)) {
    if (!text.starts_with('\'') || text.find('\'', 1) != text.size() - 1) return;
    text = text.substr(1, text.size() - 2);
  }
  field.has_default = true;
  // The catalog shows an escape, or a question mark, for what it cannot spell.
  if (!mentions(text, {"\\", "?"}))
    field.default_value = field.fit({Literal::Kind::string, std::string(text)}, Repertoire::basic_plane);
}

void read_columns(LazyConnection& link, ListedTable& table) {
  bool has_usable_key = true;
  for (const auto& row :
       link.run(std::string(ColumnFacts::query), {table.name.schema, table.name.name}).rows) {
    const ColumnFacts column(row);
    Field field{.name = column.name, .nullable = column.nullable};
    set_type(field, column);
    set_default(field, column, link.flavor());
    const bool counts = mentions(column.extra, {"AUTO_INCREMENT"});
    field.constrained = column.is_key || counts;
    if (column.is_key) {
      table.key.push_back(table.fields.size());
      table.counts_keys |= counts;
      table.has_aliases |= field.kind == Field::Kind::text;
      has_usable_key &= field.kind == Field::Kind::text || integer_bits(column.type) != 0;
    }
    if (counts && !column.is_key) table.insert_obstacle = "AUTO_INCREMENT is not on the primary key";
    if (mentions(column.extra, {"INVISIBLE"})) table.insert_obstacle = "the table has an invisible column";
    if (mentions(column.extra, {"ON UPDATE"})) table.update_obstacle = "a column has ON UPDATE";
    table.fields.push_back(std::move(field));
  }
  if (table.counts_keys && table.key.size() > 1)
    table.insert_obstacle = "AUTO_INCREMENT is only part of the key";
  if (table.has_aliases) table.insert_obstacle = "only the server can tell whether a text key is taken";
  if (table.key.empty() || !has_usable_key) {
    table.key.clear();
    table.update_obstacle = table.insert_obstacle = "the table has no primary key of integers or text";
  }
}

/// Each line of SHOW CREATE TABLE is one column, key or constraint. A phrase in a comment only costs speed.
void read_constraints(const std::string& create_table, ListedTable& table) {
  std::istringstream lines(create_table);
  for (std::string line; std::getline(lines, line);) {
    if (!mentions(line, {" CHECK (", " FOREIGN KEY ", " UNIQUE KEY ", " GENERATED ALWAYS ", " PERIOD FOR ",
                         "((", ",("}))
      continue;
    table.insert_obstacle = "the table has another unique key, a foreign key, a CHECK or a generated column";
    line = line.substr(
        0, line.find(" FOREIGN KEY ") != std::string::npos ? line.rfind(" REFERENCES ") : line.size());
    for (Field& field : table.fields) field.constrained |= mentions(line, {mysql::quote_name(field.name)});
  }
  if (mentions(create_table, {"PARTITION BY "})) table.insert_obstacle = "the table is partitioned";
}

void read_dependents(LazyConnection& link, ListedTable& table) {
  const std::vector<mysql::Value> name = {table.name.schema, table.name.name};
  const auto triggers = link.run(
      "SELECT EVENT_MANIPULATION FROM information_schema.TRIGGERS "
      "WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ?",
      name);
  for (const auto& row : triggers.rows) {
    const std::string event = row[0].value_or("");
    if (mentions(event, {"INSERT"})) table.insert_obstacle = "the table has an INSERT trigger";
    if (mentions(event, {"UPDATE"})) table.update_obstacle = "the table has an UPDATE trigger";
  }
  const auto references = link.run(
      "SELECT TABLE_SCHEMA, TABLE_NAME, REFERENCED_COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE "
      "WHERE REFERENCED_TABLE_SCHEMA = ? AND REFERENCED_TABLE_NAME = ?",
      name);
  for (const auto& row : references.rows) {
    table.insert_obstacle = "a foreign key refers to the table";
    table.children.push_back({row[0].value_or(""), row[1].value_or("")});
    for (Field& field : table.fields) field.constrained |= sql::same_word(field.name, row[2].value_or(""));
  }
}

}  // namespace

const Field* ListedTable::field(std::string_view column) const {
  const auto found = std::find_if(fields.begin(), fields.end(),
                                  [&](const Field& field) { return sql::same_word(field.name, column); });
  return found != fields.end() ? &*found : nullptr;
}

std::optional<RowKey> ListedTable::make_key(std::span<const Literal> values, Repertoire client) const {
  if (key.empty()) return std::nullopt;
  RowKey made;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const Field& column = fields[key[i]];
    const bool is_text = column.kind == Field::Kind::text;
    const auto value = column.fit(values[i], client);
    if (!value || (!is_text && values[i].kind == Literal::Kind::string && !column.operand(values[i])))
      return std::nullopt;
    if (i != 0) made.id += ',';
    if (is_text) made.id += fmt::format("{}'", value->size());
    made.id += *value;
    made.terms.push_back({is_text ? Term::Kind::text_key : Term::Kind::key, column.name, *value});
  }
  return made;
}

ListedTablePtr load_definition(LazyConnection& link, const sql::TableName& table) {
  const auto found = link.run(
      "SELECT TABLE_SCHEMA, TABLE_NAME, ENGINE = 'InnoDB' AND TABLE_TYPE = 'BASE TABLE'"
      ", @@global.auto_increment_increment FROM information_schema.TABLES "
      "WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND TABLE_TYPE <> 'VIEW'",
      {table.schema, table.name});
  if (found.rows.empty()) return nullptr;
  const mysql::Row& about = found.rows.front();
  auto made = std::make_shared<ListedTable>();
  made->name = {about[0].value_or(""), about[1].value_or("")};
  made->id = table_id(made->name);
  read_columns(link, *made);
  read_constraints(
      link.query("SHOW CREATE TABLE " + mysql::quote_name(made->name)).rows.at(0).at(1).value_or(""), *made);
  read_dependents(link, *made);
  if (made->counts_keys && integer_in(about[3]) != 1)
    made->insert_obstacle = "auto_increment_increment is not 1";
  if (integer_in(about[2]) == 0)
    made->update_obstacle = made->insert_obstacle = "the table is not a plain InnoDB table";

  std::string layout = fmt::format("{} {}", mysql::quote_name(made->name), fmt::join(made->key, ","));
  for (const Field& field : made->fields)
    layout +=
        fmt::format(" {} {} {}", mysql::quote_name(field.name), static_cast<int>(field.kind), field.scale);
  made->fingerprint = cache::result_id(layout, policy::Hash::sha256).substr(0, 16);
  return made;
}

}  // namespace rowstash::write_behind
