// The packets that end a reply: OK, EOF and error.
#pragma once

#include <optional>

#include "wire/frame.hpp"
#include "wire/protocol.hpp"

namespace rowstash::wire {

struct Ok {
  std::uint64_t affected_rows = 0;
  std::uint64_t insert_id = 0;
  std::uint16_t status = 0;
  std::uint16_t warnings = 0;
  std::string info;  ///< Such as "Rows matched: 1  Changed: 1  Warnings: 0". parse_ok leaves it out.
};

struct Error {
  std::uint16_t code = 1105;  // ER_UNKNOWN_ERROR
  std::string state = "HY000";
  std::string message;
};

/// What the server answers a statement that was killed.
inline Error interrupted() {
  return {1317, "70100", "Query execution was interrupted"};
}

/// An OK or an EOF, in whichever form these capabilities give it.
std::optional<Ok> parse_ok(std::string_view payload, Capabilities capabilities);
Error parse_error(std::string_view payload);

std::string encode_ok(const Ok& ok);
/// Before the greeting, `capabilities` is zero.
std::string encode_error(const Error& error, Capabilities capabilities);
/// Appends the frame that follows definitions or rows.
void put_eof(std::string& out, std::uint8_t sequence, std::uint16_t status, std::uint16_t warnings,
             Capabilities capabilities);

}  // namespace rowstash::wire
