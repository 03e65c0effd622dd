#include "write_behind/overlay.hpp"

#include "sql/text.hpp"

namespace rowstash::write_behind {

std::optional<Overlay> overlay(const ListedTable& table, const RowHash& hash,
                               const wire::ResultSet& from_server, Repertoire results) {
  const std::vector<wire::ResultColumn> columns = from_server.columns();
  if (columns.empty() || results == Repertoire::none) return std::nullopt;
  std::vector<wire::Cell> cells(columns.size());
  const auto row = wire::first_frame(from_server.rows);
  if (row && !wire::decode_row(row->payload, columns, from_server.binary, cells)) return std::nullopt;

  Overlay made{from_server};
  std::vector<std::string> values(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Field* field = table.field(columns[i].original_name);
    if (field == nullptr || !sql::same_word(columns[i].original_table, table.name.name)) return std::nullopt;
    const auto held = hash.find(field->name);
    if (held == hash.end()) {
      // A generated column may depend only on columns that are never queued.
      if (!row) return std::nullopt;
      made.mixed = true;
    } else if (held->second == stored_null) {
      cells[i].reset();
    } else {
      if (repertoire_needed(held->second) > results) return std::nullopt;
      values[i] = field->show(held->second);
      const auto type = sql::ColumnType::of(columns[i]);
      auto cell = sql::Value::of_cell(values[i], type, false).to_cell(type, from_server.binary);
      if (!cell) return std::nullopt;
      values[i] = std::move(*cell);
      cells[i] = values[i];
    }
  }
  made.result.rows.clear();
  made.result.row_count = 0;
  made.result.add_row(wire::encode_row(cells, columns, from_server.binary));
  return made;
}

}  // namespace rowstash::write_behind
