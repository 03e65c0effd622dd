#include "wire/result_set.hpp"

namespace rowstash::wire {
namespace {

constexpr char null_cell = '\xFB';
/// A binary row is a zero byte, then a bitmap of NULLs whose first two bits are unused.
constexpr std::size_t null_bit_offset = 2;

std::size_t null_bitmap_size(std::size_t columns) {
  return (columns + null_bit_offset + 7) / 8;
}

std::optional<ResultColumn> parse_column(std::string_view payload) {
  constexpr std::size_t fixed_part = 12;
  if (payload.size() < fixed_part) return std::nullopt;
  ResultColumn column;
  Reader names(payload);
  names.lenenc_string();
  for (auto* name :
       {&column.schema, &column.table, &column.original_table, &column.name, &column.original_name})
    *name = names.lenenc_string();
  // MariaDB may put extended metadata after the names, so the fixed part is found from the end.
  Reader fixed(payload.substr(payload.size() - fixed_part));
  column.collation = fixed.u16();
  column.length = fixed.u32();
  column.type = static_cast<Type>(fixed.u8());
  column.flags = fixed.u16();
  column.decimals = fixed.u8();
  return names.ok() ? std::optional(column) : std::nullopt;
}

}  // namespace

void ResultSet::add_row(std::string_view payload) {
  const std::uint32_t first = rows.empty() ? column_count + 3 : static_cast<std::uint8_t>(rows[3]);
  put_frame(rows, static_cast<std::uint8_t>(first + row_count++), payload);
}

std::vector<ResultColumn> ResultSet::columns() const {
  std::vector<ResultColumn> found;
  const auto count = first_frame(head);
  if (!count) return found;
  for_each_payload(std::string_view(head).substr(count->size()), [&](std::string_view payload) {
    if (const auto column = parse_column(payload)) found.push_back(*column);
  });
  if (found.size() != column_count) found.clear();
  return found;
}

bool same_rows(const ResultSet& one, const ResultSet& other) {
  const auto sorted = [](const ResultSet& result) {
    std::vector<std::string_view> rows;
    for_each_payload(result.rows, [&](std::string_view row) { rows.push_back(row); });
    std::sort(rows.begin(), rows.end());
    return rows;
  };
  return one.column_count == other.column_count && one.row_count == other.row_count &&
         sorted(one) == sorted(other);
}

bool decode_row(std::string_view payload, std::span<const ResultColumn> columns, bool binary,
                std::vector<Cell>& cells) {
  cells.assign(columns.size(), std::nullopt);
  Reader in(payload);
  if (binary) {
    in.u8();
    const auto nulls = in.bytes(null_bitmap_size(columns.size()));
    for (std::size_t i = 0; i < columns.size() && in.ok(); ++i) {
      const std::size_t bit = i + null_bit_offset;
      if ((nulls[bit / 8] >> bit % 8 & 1) == 0) cells[i] = read_binary_value(in, columns[i].type);
    }
  } else {
    for (Cell& cell : cells) {
      if (in.rest().starts_with(null_cell))
        in.u8();
      else
        cell = in.lenenc_string();
    }
  }
  return in.ok() && in.empty();
}

std::string encode_row(std::span<const Cell> cells, std::span<const ResultColumn> columns, bool binary) {
  std::string out(binary ? 1 + null_bitmap_size(cells.size()) : 0, '\0');
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t bit = i + null_bit_offset;
    if (binary && cells[i])
      put_binary_value(out, columns[i].type, *cells[i]);
    else if (binary)
      out[1 + bit / 8] = static_cast<char>(out[1 + bit / 8] | 1 << bit % 8);
    else if (cells[i])
      put_lenenc_string(out, *cells[i]);
    else
      out.push_back(null_cell);
  }
  return out;
}

}  // namespace rowstash::wire
