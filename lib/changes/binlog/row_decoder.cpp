#include "changes/binlog/row_decoder.hpp"

#include <algorithm>

#include "changes/binlog/compression.hpp"

namespace rowstash::changes {
namespace {

struct RowsLayout {
  bool has_before, has_after, has_extra, zipped;
};

/// Row events come in runs of three types: write, update and delete.
std::optional<RowsLayout> layout_of(EventType type) {
  using enum EventType;
  if (type == partial_update_rows) type = update_rows;
  for (const EventType first : {write_rows_v1, write_rows, zipped_write_rows_v1, zipped_write_rows}) {
    const int place = static_cast<int>(type) - static_cast<int>(first);
    if (place >= 0 && place < 3)
      return RowsLayout{place != 0, place != 2, first == write_rows || first == zipped_write_rows,
                        first >= zipped_write_rows_v1};
  }
  return std::nullopt;
}

bool has_bit(std::string_view bits, std::size_t index) {
  return index / 8 < bits.size() && (bits[index / 8] >> index % 8 & 1) != 0;
}

}  // namespace

bool RowDecoder::has_rows(EventType type) {
  return layout_of(type).has_value();
}

// Table id (6), flags (2), perhaps extra data whose length (2) counts itself, the number of columns, a
// bitmap of the columns in each image, and the rows.
RowDecoder::RowDecoder(const LogEvent& event) : in_(event.body) {
  const RowsLayout layout = layout_of(event.type).value_or(RowsLayout{});
  has_before_ = layout.has_before;
  has_after_ = layout.has_after;
  partial_ = event.type == EventType::partial_update_rows;
  zipped_ = layout.zipped;
  table_id_ = in_.fixed(6);
  ends_statement_ = (in_.u16() & 1) != 0;
  if (layout.has_extra) in_.bytes(in_.u16() - std::uint64_t{2});
  width_ = in_.lenenc();
  if (has_before_) in_before_ = in_.bytes((width_ + 7) / 8);
  if (has_after_) in_after_ = in_.bytes((width_ + 7) / 8);
}

bool RowDecoder::next(std::span<const ColumnFormat> columns) {
  if (columns.size() != width_) in_.fail();
  if (zipped_ && in_.ok()) {
    zipped_ = false;
    auto plain = unzip(in_.rest());
    unzipped_ = plain ? std::move(*plain) : "";
    in_ = wire::Reader(unzipped_);
    if (!plain) in_.fail();
  }
  if (in_.empty()) return false;
  const auto left = in_.rest().size();
  if (has_before_) read_image(columns, in_before_, before_);
  if (partial_)
    read_partial_image(columns);
  else if (has_after_)
    read_image(columns, in_after_, after_);
  // Rows of no columns would never use the rest up.
  if (in_.rest().size() == left) in_.fail();
  return in_.ok();
}

// A bit for each column that is in the image, set if it is NULL; then the other values.
void RowDecoder::read_image(std::span<const ColumnFormat> columns, std::string_view present,
                            std::vector<cache::ImageCell>& cells) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) count += has_bit(present, i) ? 1 : 0;
  const auto nulls = in_.bytes((count + 7) / 8);
  cells.assign(columns.size(), {});
  for (std::size_t i = 0, seen = 0; i < columns.size(); ++i) {
    if (!has_bit(present, i)) continue;
    const auto& column = columns[i];
    if (has_bit(nulls, seen++))
      cells[i].state = cache::ImageCell::State::null;
    else
      cells[i] = {cache::ImageCell::State::present,
                  in_.bytes(column.prefixed ? in_.fixed(column.size) : column.size)};
  }
}

// Options, and if they say so a bit for each JSON column of the table, set if it is logged as a difference.
void RowDecoder::read_partial_image(std::span<const ColumnFormat> columns) {
  const auto is_json = [](const ColumnFormat& column) { return column.type == wire::Type::json; };
  const auto count = static_cast<std::size_t>(std::count_if(columns.begin(), columns.end(), is_json));
  const auto differences = (in_.lenenc() & 1) != 0 ? in_.bytes((count + 7) / 8) : std::string_view();
  read_image(columns, in_after_, after_);
  for (std::size_t i = 0, seen = 0; i < columns.size(); ++i)
    if (is_json(columns[i]) && has_bit(differences, seen++)) after_[i] = {};
}

bool is_format_of(const ColumnFormat& format, const sql::ColumnType& type) {
  using Kind = sql::ColumnType::Kind;
  using wire::Type;
  switch (type.kind) {
    case Kind::other:
      return true;
    case Kind::integer:
      return wire::is_integer(format.type) && format.size * 8 == type.width;
    case Kind::decimal:
      return format.type == Type::new_decimal && format.digits == type.precision &&
             format.decimals == type.scale;
    case Kind::text:
      return format.prefixed && format.opaque == type.compressed;
    case Kind::datetime:
      return format.type == Type::datetime2 && format.decimals == type.scale;
    case Kind::timestamp:
      return format.type == Type::timestamp2 && format.decimals == type.scale;
    case Kind::time:
      return format.type == Type::time2 && format.decimals == type.scale;
    default:
      return sql::ColumnType::kind_of(format.type) == type.kind;
  }
}

}  // namespace rowstash::changes
