// Packets as a server or a client would send them.
#pragma once

#include <vector>

#include "wire/packets.hpp"

namespace rowstash::wire {

using namespace std::string_literals;

inline constexpr Capabilities classic = capability::protocol_41;
inline constexpr Capabilities modern = classic | capability::deprecate_eof;

/// Each payload in a frame, numbered from `sequence`.
inline std::string framed(const std::vector<std::string>& payloads, std::uint8_t sequence = 1) {
  std::string out;
  for (const std::string& payload : payloads) put_frame(out, sequence++, payload);
  return out;
}

inline std::string ok_packet(char status = 2) {
  return "\0\0\0"s + status + "\0\0\0"s;
}

inline std::string eof_packet(Capabilities capabilities, char status = 2, char warnings = 0) {
  return capabilities == modern ? "\xFE\0\0"s + status + '\0' + warnings + '\0'
                                : "\xFE"s + warnings + '\0' + status + '\0';
}

inline const std::string error_packet = "\xFF\x7A\x04#42S02no such table";
/// shop.t.id, as `n`: INT UNSIGNED NOT NULL.
inline const std::string column_packet = "\3def\4shop\1a\1t\1n\2id\x0C\x3F\0\x0A\0\0\0\3\x21\0\0\0\0"s;

/// The payloads of a result of one column.
inline std::vector<std::string> result_packets(Capabilities capabilities,
                                               const std::vector<std::string>& rows, char status = 2,
                                               char warnings = 0) {
  std::vector<std::string> packets = {"\1", column_packet};
  if (capabilities != modern) packets.push_back(eof_packet(capabilities, status));
  packets.insert(packets.end(), rows.begin(), rows.end());
  packets.push_back(eof_packet(capabilities, status, warnings));
  return packets;
}

}  // namespace rowstash::wire
