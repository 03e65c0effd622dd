#include "ranking/table_scan.hpp"

#include <fmt/format.h>

namespace rowstash::ranking {

void scan_table(mysql::Connection& connection, const RankedTable& ranked,
                const std::function<void(MemberChange)>& on_row) {
  const sql::Table& table = *ranked.table;
  const std::vector<std::size_t> columns = ranked.columns_used();
  std::vector<sql::ColumnType> types;
  std::vector<std::string> selected;
  for (const std::size_t index : columns) {
    const sql::ColumnType& type = table.columns[index].type;
    const bool is_float = is_floating(type);
    types.push_back(is_float ? "double" : type);
    // The sum is a double, which the server prints in full.
    selected.push_back(sql::quote_name(table.columns[index].name) + (is_float ? " + 0e0" : ""));
  }

  connection.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  connection.query("SET time_zone = '+00:00', sql_mode = '', character_set_results = binary");
  std::vector<sql::Value> row(table.columns.size());
  connection.stream(fmt::format("SELECT {} FROM {}", fmt::join(selected, ", "), sql::quote_name(table.name)),
                    [&](mysql::RowView cells) {
                      for (std::size_t i = 0; i < columns.size(); ++i)
                        row[columns[i]] = sql::Value::of_cell(cells[i], types[i], false);
                      on_row(ranked.change_for(row));
                    });
}

}  // namespace rowstash::ranking
