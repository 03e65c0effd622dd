#include "write_behind/overlay.hpp"

#include "sql/text.hpp"

namespace rowstash::write_behind {
namespace {

/// From "YYYY-MM-DD hh:mm:ss.ffffff" or the start of it, less the parts at the end that are zero.
std::string binary_moment(std::string text) {
  text.resize(26, '0');
  std::string bytes;
  const auto put = [&](std::size_t start, std::size_t digits, std::size_t size) {
    wire::put_fixed(bytes, integer_in(text.substr(start, digits)), size);
  };
  put(0, 4, 2);
  for (std::size_t start = 5; start < 20; start += 3) put(start, 2, 1);
  put(20, 6, 4);
  const std::size_t used = bytes.find_last_not_of('\0') + 1;
  bytes.resize(used == 0 ? 0 : used <= 4 ? 4 : used <= 7 ? 7 : 11);
  return bytes;
}

std::string binary_cell(const Field& field, wire::Type type, std::string text) {
  if (field.kind == Field::Kind::date || field.kind == Field::Kind::datetime)
    return binary_moment(std::move(text));
  if (!wire::is_integer(type)) return text;
  const std::size_t size = type == wire::Type::tiny    ? 1
                           : type == wire::Type::small ? 2
                           : type == wire::Type::big   ? 8
                                                       : 4;
  std::string bytes;
  wire::put_fixed(bytes, static_cast<std::uint64_t>(Number::parse(text).value_or(Number{}).units), size);
  return bytes;
}

}  // namespace

std::optional<Overlay> overlay(const ListedTable& table, const RowHash& hash,
                               const wire::ResultSet& from_server, Repertoire results) {
  const std::vector<wire::Column> columns = from_server.columns();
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
      if (from_server.binary) values[i] = binary_cell(*field, columns[i].type, std::move(values[i]));
      cells[i] = values[i];
    }
  }
  made.result.rows.clear();
  made.result.row_count = 0;
  made.result.add_row(wire::encode_row(cells, columns, from_server.binary));
  return made;
}

}  // namespace rowstash::write_behind
