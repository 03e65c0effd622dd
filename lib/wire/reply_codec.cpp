#include "wire/reply_codec.hpp"

namespace rowstash::wire {
namespace {

bool sends_eof_after_head(Capabilities capabilities) {
  return (capabilities & capability::deprecate_eof) == 0;
}

std::string text_column(std::string_view name, Capabilities capabilities) {
  constexpr std::uint16_t utf8mb4_general_ci = 45;
  std::string out;
  for (const std::string_view part : {std::string_view("def"), {}, {}, {}, name, {}})
    put_lenenc_string(out, part);
  if ((capabilities & capability::extended_metadata) != 0) put_lenenc(out, 0);
  put_lenenc(out, 12);
  put_fixed(out, utf8mb4_general_ci, 2);
  put_fixed(out, 0xFFFF, 4);
  put_fixed(out, static_cast<std::uint8_t>(Type::var_string), 1);
  put_fixed(out, 0, 5);  // Flags, decimals and padding.
  return out;
}

}  // namespace

std::optional<ResultSet> parse_result(std::string_view reply, Capabilities capabilities, bool binary) {
  std::string_view rest = reply;
  // An empty payload stands for any frame that has no place in a plain result.
  const auto next = [&]() -> std::string_view {
    const auto frame = first_frame(rest);
    if (!frame || frame->payload.size() == full_frame || frame->payload.starts_with(marker::error)) return {};
    rest.remove_prefix(frame->size());
    return frame->payload;
  };

  ResultSet result{.binary = binary};
  result.column_count = static_cast<std::uint32_t>(Reader(next()).lenenc());
  if (result.column_count == 0) return std::nullopt;
  for (std::uint32_t i = 0; i < result.column_count; ++i)
    if (next().empty()) return std::nullopt;
  result.head = reply.substr(0, reply.size() - rest.size());
  if (sends_eof_after_head(capabilities)) {
    const auto eof = parse_ok(next(), capabilities);
    if (!eof) return std::nullopt;
    result.head_warnings = eof->warnings;
  }

  const std::string_view rows = rest;
  std::string_view payload = next();
  for (; !payload.empty() && payload[0] != marker::eof; payload = next()) ++result.row_count;
  const auto end = parse_ok(payload, capabilities);
  if (!end || !rest.empty() || (end->status & status::more_results) != 0) return std::nullopt;
  result.rows = rows.substr(0, rows.size() - header_size - payload.size());
  result.warnings = end->warnings;
  if (!sends_eof_after_head(capabilities) && result.warnings != 0)
    result.head_warnings = ResultSet::not_counted;
  result.status = end->status & status::of_result;
  return result;
}

ResultSet text_result(std::span<const std::string_view> names, std::span<const std::vector<std::string>> rows,
                      Capabilities capabilities) {
  ResultSet result{.column_count = static_cast<std::uint32_t>(names.size())};
  std::string payload;
  put_lenenc(payload, names.size());
  std::uint8_t sequence = 1;
  put_frame(result.head, sequence, payload);
  for (const auto name : names) put_frame(result.head, ++sequence, text_column(name, capabilities));
  for (const auto& row : rows) {
    payload.clear();
    for (const auto& cell : row) put_lenenc_string(payload, cell);
    result.add_row(payload);
  }
  return result;
}

ReplyWriter::ReplyWriter(const ResultSet& result, Capabilities capabilities, std::uint16_t connection_status)
    : result_(result),
      capabilities_(capabilities),
      status_((result.status & status::of_result) | (connection_status & status::of_connection)),
      first_row_(
          static_cast<std::uint8_t>(result.column_count + (sends_eof_after_head(capabilities) ? 3 : 2))),
      shift_(result.rows.empty() ? 0 : static_cast<std::uint8_t>(first_row_ - result.rows[3])) {}

bool ReplyWriter::write(std::string& out, std::size_t limit) {
  // Without this the last few bytes would have the string grow, and copy all the rows again.
  constexpr std::size_t two_eofs = 32;
  out.reserve(out.size() + result_.head.size() + std::min(limit, result_.rows.size() - offset_) + two_eofs);
  if (offset_ == 0) {
    out.append(result_.head);
    if (sends_eof_after_head(capabilities_))
      put_eof(out, first_row_ - 1, status_, result_.head_warnings, capabilities_);
  }
  const std::string_view rows = result_.rows;
  const std::size_t base = out.size();
  const std::size_t end = offset_ + std::min(limit, rows.size() - offset_);
  out.append(rows.substr(offset_, end - offset_));
  for (; shift_ != 0 && next_frame_ + 3 < end;
       next_frame_ += header_size + payload_size(rows.substr(next_frame_)))
    out[base + next_frame_ + 3 - offset_] = static_cast<char>(rows[next_frame_ + 3] + shift_);
  offset_ = end;
  if (offset_ < rows.size()) return true;
  put_eof(out, static_cast<std::uint8_t>(first_row_ + result_.row_count), status_, result_.warnings,
          capabilities_);
  return false;
}

}  // namespace rowstash::wire
