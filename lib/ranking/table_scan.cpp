#include "ranking/table_scan.hpp"

#include <fmt/format.h>

namespace rowstash::ranking {
namespace {

std::vector<std::size_t> columns_used(const Definition& definition) {
  std::vector<std::size_t> columns = definition.table->primary_key;
  columns.push_back(definition.score);
  if (definition.group) columns.push_back(*definition.group);
  return columns;
}

bool is_floating(std::optional<ScoreType> type) {
  return type == ScoreType::single || type == ScoreType::real;
}

}  // namespace

std::string find_fault(mysql::Connection& connection, const Definition& definition) {
  const sql::Table& table = *definition.table;
  const std::string of_table =
      fmt::format("TABLE_SCHEMA = {} AND TABLE_NAME = {}", connection.quote(table.name.schema),
                  connection.quote(table.name.name));
  for (const std::size_t index : columns_used(definition)) {
    const sql::Column& column = table.columns[index];
    const auto is = [&](std::string_view condition) {
      return connection
          .value(
              fmt::format("SELECT 1 FROM information_schema.COLUMNS WHERE {} AND COLUMN_NAME = {} AND ({})",
                          of_table, connection.quote(column.name), condition))
          .has_value();
    };
    if (is("EXTRA LIKE '%VIRTUAL%' OR COLUMN_TYPE LIKE '%COMPRESSED%'"))
      return fmt::format("{} is a virtual or compressed column", column.name);
    if (is_floating(score_type(column.type.name)) && is("NUMERIC_SCALE IS NOT NULL"))
      return fmt::format("{} is a float with a fixed scale, which the server compares inexactly",
                         column.name);
  }
  return {};
}

void scan_table(mysql::Connection& connection, const Definition& definition,
                const std::function<void(Change)>& on_row) {
  const sql::Table& table = *definition.table;
  const std::vector<std::size_t> columns = columns_used(definition);
  std::vector<sql::ColumnType> types;
  std::vector<std::string> selected;
  for (const std::size_t index : columns) {
    const sql::ColumnType& type = table.columns[index].type;
    const bool is_float = is_floating(score_type(type.name));
    types.push_back(is_float ? "double" : type);
    // The sum is a double, which the server prints in full.
    selected.push_back(mysql::quote_name(table.columns[index].name) + (is_float ? " + 0e0" : ""));
  }

  connection.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  connection.query("SET time_zone = '+00:00', sql_mode = '', character_set_results = binary");
  std::vector<sql::Value> row(table.columns.size());
  connection.stream(
      fmt::format("SELECT {} FROM {}", fmt::join(selected, ", "), mysql::quote_name(table.name)),
      [&](mysql::RowView cells) {
        for (std::size_t i = 0; i < columns.size(); ++i)
          row[columns[i]] = sql::Value::of_cell(cells[i], types[i], false);
        on_row(definition.change_for(row));
      });
}

}  // namespace rowstash::ranking
