// A frame is a 3-byte length, a sequence id and a payload. A packet is one frame, or several when
// all but the last are full.
#pragma once

#include <optional>

#include "wire/bytes.hpp"

namespace rowstash::wire {

inline constexpr std::size_t header_size = 4;
inline constexpr std::size_t full_frame = 0xFFFFFF;

struct Frame {
  std::uint8_t sequence = 0;
  std::string_view payload;

  std::size_t size() const { return header_size + payload.size(); }
};

/// The payload's length, from at least header_size bytes.
inline std::size_t payload_size(std::string_view bytes) {
  const auto at = [&](std::size_t i) { return std::size_t{static_cast<std::uint8_t>(bytes[i])}; };
  return at(0) | at(1) << 8 | at(2) << 16;
}

/// The frame that `bytes` start with, if all of it is there.
inline std::optional<Frame> first_frame(std::string_view bytes) {
  if (bytes.size() < header_size || bytes.size() - header_size < payload_size(bytes)) return std::nullopt;
  return Frame{static_cast<std::uint8_t>(bytes[3]), bytes.substr(header_size, payload_size(bytes))};
}

/// Appends one frame. The payload is at most full_frame bytes.
inline void put_frame(std::string& out, std::uint8_t sequence, std::string_view payload) {
  put_fixed(out, payload.size() | std::uint64_t{sequence} << 24, header_size);
  out.append(payload);
}

/// Calls `visit` with the payload of each whole frame of `bytes`.
template <typename Visit>
void for_each_payload(std::string_view bytes, Visit&& visit) {
  while (const auto frame = first_frame(bytes)) {
    visit(frame->payload);
    bytes.remove_prefix(frame->size());
  }
}

}  // namespace rowstash::wire
