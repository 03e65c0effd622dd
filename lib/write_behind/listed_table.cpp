#include "write_behind/listed_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cache/entry.hpp"
#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::write_behind {
namespace {

void note_constraints(const sql::Table& table, ListedTable& listed) {
  std::vector<std::string> expressions = table.checks;
  bool has_any = false;
  for (Field& field : listed.fields) {
    if (field.generated) expressions.push_back(field.expression);
    field.constrained = field.generated || field.auto_increment;
  }
  for (const sql::Index& index : table.indexes) {
    has_any = has_any || index.has_expression || (index.unique && index.name != "PRIMARY");
    for (const std::size_t column : index.columns) listed.fields[column].constrained |= index.unique;
    // The catalog does not say which columns an index's expression reads.
    for (Field& field : listed.fields) field.constrained |= index.has_expression;
  }
  for (const std::string& expression : expressions)
    for (Field& field : listed.fields)
      field.constrained |=
          sql::lower(expression).find(sql::lower(sql::quote_name(field.name))) != std::string::npos;
  if (has_any || !expressions.empty())
    listed.insert_obstacle = "the table has another unique key, a CHECK or a generated column";
  if (table.partitioned) listed.insert_obstacle = "the table is partitioned";
}

void note_dependents(const sql::Catalog& catalog, const sql::Table& table, ListedTable& listed) {
  for (const sql::Trigger& trigger : catalog.triggers(table)) {
    if (trigger.event == sql::Trigger::Event::insert)
      listed.insert_obstacle = "the table has an INSERT trigger";
    if (trigger.event == sql::Trigger::Event::update)
      listed.update_obstacle = "the table has an UPDATE trigger";
  }
  const auto constrain = [&](const std::vector<std::string>& columns, std::string_view obstacle) {
    listed.insert_obstacle = obstacle;
    for (Field& field : listed.fields)
      for (const std::string& column : columns) field.constrained |= sql::same_word(field.name, column);
  };
  for (const sql::ForeignKey& key : catalog.definitions().foreign_keys) {
    if (table_id(key.child) == listed.id) constrain(key.columns, "the table has a foreign key");
    if (table_id(key.parent) != listed.id) continue;
    constrain(key.parent_columns, "a foreign key refers to the table");
    listed.children.push_back(key.child);
  }
}

void note_key(const sql::Table& table, ListedTable& listed) {
  listed.key = table.primary_key;
  std::ranges::sort(listed.key);
  bool is_usable = !listed.key.empty();
  for (std::size_t i = 0; i < listed.fields.size(); ++i) {
    const Field& field = listed.fields[i];
    if (field.invisible) listed.insert_obstacle = "the table has an invisible column";
    if (field.on_update) listed.update_obstacle = "a column has ON UPDATE";
    if (!std::ranges::binary_search(listed.key, i)) {
      if (field.auto_increment) listed.insert_obstacle = "AUTO_INCREMENT is not on the primary key";
      continue;
    }
    listed.counts_keys |= field.auto_increment;
    listed.has_aliases |= field.is_text();
    is_usable = is_usable && (field.is_text() || field.type.kind == sql::ColumnType::Kind::integer);
  }
  if (listed.counts_keys && listed.key.size() > 1)
    listed.insert_obstacle = "AUTO_INCREMENT is only part of the key";
  if (listed.has_aliases) listed.insert_obstacle = "only the server can tell whether a text key is taken";
  if (is_usable) return;
  listed.key.clear();
  listed.update_obstacle = listed.insert_obstacle = "the table has no primary key of integers or text";
}

}  // namespace

ListedTable::ListedTable(const sql::Catalog& catalog, const sql::Table& table)
    : name(table.name), id(table_id(table.name)), fields(table.columns.begin(), table.columns.end()) {
  note_constraints(table, *this);
  note_dependents(catalog, table, *this);
  note_key(table, *this);
  if (table.engine != "InnoDB" || table.system_versioned || table.is_sequence)
    update_obstacle = insert_obstacle = "the table is not a plain InnoDB table";

  std::string layout = fmt::format("{} {}", sql::quote_name(name), fmt::join(key, ","));
  for (const Field& one : fields)
    layout +=
        fmt::format(" {} {} {} {}", sql::quote_name(one.name), one.type.name, one.type.scale, one.is_held);
  fingerprint = cache::result_id(layout, policy::Hash::sha256).substr(0, 16);
}

const Field* ListedTable::field(std::string_view column) const {
  const auto found =
      std::ranges::find_if(fields, [&](const Field& one) { return sql::same_word(one.name, column); });
  return found != fields.end() ? &*found : nullptr;
}

std::optional<RowKey> ListedTable::make_key(std::span<const sql::Value> values, Repertoire client) const {
  if (key.empty()) return std::nullopt;
  RowKey made;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const Field& column = fields[key[i]];
    const auto value = column.fit(values[i], client);
    const bool is_converted = !column.is_text() && values[i].kind == sql::Value::Kind::text;
    if (!value || (is_converted && !column.operand(values[i]))) return std::nullopt;
    if (i != 0) made.id += ',';
    if (column.is_text()) made.id += fmt::format("{}'", value->size());
    made.id += *value;
    made.terms.push_back({column.is_text() ? Term::Kind::text_key : Term::Kind::key, column.name, *value});
  }
  return made;
}

ListedTables::ListedTables(sql::CatalogPtr from, std::span<const sql::TableName> names)
    : catalog(std::move(from)) {
  for (const sql::TableName& name : names)
    if (const sql::Table* table = catalog->table(name.schema, name.name))
      tables.push_back(std::make_shared<const ListedTable>(*catalog, *table));
}

ListedTablePtr ListedTables::find(const sql::TableName& table) const {
  const auto found =
      std::ranges::find_if(tables, [&](const ListedTablePtr& known) { return known->name == table; });
  return found != tables.end() ? *found : nullptr;
}

}  // namespace rowstash::write_behind
