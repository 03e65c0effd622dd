#include "rows/reply.hpp"

#include <cmath>

#include "rows/typing.hpp"
#include "sql/text.hpp"

namespace rowstash::rows {
namespace {

/// Whether the server sends the text's bytes as they are.
bool is_sent_as_stored(const sql::Value& text, std::string_view character_set) {
  using Charset = sql::Collation::Charset;
  const Charset own = text.collation.charset;
  if (own == Charset::unknown || text.origin == sql::Value::Origin::hexadecimal) return false;
  if (sql::is_ascii(text.text)) return true;
  if (text.is_constant()) return false;
  if (own == Charset::binary || character_set.empty() || character_set == "binary") return true;
  if (own != Charset::utf8) return own == Charset::latin1 && character_set == "latin1";
  const auto starts_four_bytes = [](char c) { return static_cast<std::uint8_t>(c) >= 0xF0; };
  return character_set == "utf8mb4" ||
         (character_set.starts_with("utf8") && std::ranges::none_of(text.text, starts_four_bytes));
}

/// The servers give the shortest digits that read back, and differ only on when and how they write an
/// exponent.
std::optional<std::string> text_of_double(const sql::Value& value) {
  std::string text = value.to_text();
  const bool is_plain = text.find('e') == std::string::npos && std::abs(value.real) < 1e15 && text != "-0";
  return is_plain ? std::optional(std::move(text)) : std::nullopt;
}

std::optional<std::string> cell_of(const sql::Value& value, const sql::ColumnType& type,
                                   const wire::ResultColumn& column, bool binary, sql::TimeZone zone) {
  using Kind = sql::Value::Kind;
  using Type = sql::ColumnType::Kind;
  if (value.kind == Kind::timestamp) {
    const std::int64_t local =
        value.fields().epoch().value_or(0) + zone.offset.value_or(0) * sql::DateTime::per_second;
    return sql::Value::of_fields(Kind::datetime, sql::DateTime::since_epoch(local), value.scale)
        .to_cell(type, binary);
  }
  if (value.kind == Kind::real && type.kind == Type::real && !binary)
    return type.scale == sql::ColumnType::floating && !type.zerofill ? text_of_double(value) : std::nullopt;
  if (value.kind == Kind::year && type.kind == Type::year && !binary)
    return value.integer > 1900 ? std::optional(value.to_text()) : std::nullopt;
  if (value.kind != Kind::bits) return value.to_cell(type, binary);
  if (type.kind != Type::bits || column.original_table.empty()) return std::nullopt;
  std::string bytes;
  wire::put_fixed(bytes, static_cast<std::uint64_t>(value.integer), (column.length + 7) / 8);
  std::ranges::reverse(bytes);
  return bytes;
}

}  // namespace

Head::Head(const wire::ResultSet& result) : empty(result.without_rows()), columns(empty.columns()) {
  for (const wire::ResultColumn& column : columns) types.push_back(sql::ColumnType::of(column));
}

bool can_spell_in(std::string_view character_set) {
  return character_set.empty() || sql::among(character_set, "utf8mb4 utf8mb3 utf8 latin1 ascii binary");
}

wire::ResultSet reply_of(const Selected& selected, const Head& head, Workspace& workspace) {
  constexpr std::uint16_t not_null = 1;
  wire::ResultSet result = head.empty;
  const std::size_t width = head.columns.size();
  if (selected.cells.size() != selected.rows * width) workspace.stop(Obstacle::value);
  const std::vector<Term>& outputs = workspace.plan.blocks.front().outputs;
  const bool is_mysql = workspace.read.scan().dialect.server.flavor == sql::Flavor::mysql;
  boost::container::small_vector<std::string, 8> spelt(width);
  boost::container::small_vector<wire::Cell, 8> cells(width);
  for (std::size_t row = 0; row < selected.rows && !workspace.is_stopped(); ++row) {
    for (std::size_t i = 0; i < width; ++i) {
      const sql::Value& value = selected.cells[row * width + i];
      cells[i].reset();
      // The description is then not the one that the server would give.
      if (value.is_null() && (head.columns[i].flags & not_null) != 0) workspace.stop(Obstacle::unvouched);
      if (value.is_null()) continue;
      if (value.kind == sql::Value::Kind::text || value.kind == sql::Value::Kind::choice) {
        if (head.types[i].kind == sql::ColumnType::Kind::text &&
            is_sent_as_stored(value, workspace.manner.character_set_results))
          cells[i] = value.text;
      } else if (std::optional<std::string> cell =
                     cell_of(value, head.types[i], head.columns[i], result.binary, workspace.zone())) {
        cells[i] = spelt[i] = std::move(*cell);
      }
      // MySQL gives what CASE has chosen the digits of its column only in a temporary table.
      const bool may_lack_zeros =
          is_mysql && outputs[i].type == &chosen_type() && value.scale != head.types[i].scale;
      if (!cells[i] || may_lack_zeros) workspace.stop(Obstacle::value);
    }
    const std::string payload = wire::encode_row({cells.data(), width}, head.columns, result.binary);
    workspace.spend(2 * width + payload.size() / 128);
    if (payload.size() >= wire::full_frame || result.size() + payload.size() > workspace.manner.max_result)
      workspace.stop(Obstacle::cost);
    else
      result.add_row(payload);
  }
  return result;
}

}  // namespace rowstash::rows
