// The commands that carry a statement or its arguments.
#pragma once

#include <span>
#include <vector>

#include "wire/protocol.hpp"
#include "wire/value.hpp"

namespace rowstash::wire {

inline Command command_of(std::string_view payload) {
  return payload.empty() ? Command::sleep : static_cast<Command>(payload[0]);
}

/// The id in any command that names a prepared statement.
inline std::uint32_t statement_id_of(std::string_view payload) {
  Reader in(payload);
  in.u8();
  return in.u32();
}

inline bool names_statement(Command command) {
  return command == Command::execute || command == Command::bulk_execute || command == Command::long_data ||
         command == Command::close || command == Command::reset_statement || command == Command::fetch;
}
/// In such a command, unless it is too short to have one.
void set_statement_id(std::string& payload, std::uint32_t id);
/// In the frames of a reply to a prepare, unless that is an error.
void set_prepared_id(std::string& reply, std::uint32_t id);

/// The SQL of a query, after any attributes. Nothing if they are malformed.
std::optional<std::string_view> query_text(std::string_view payload, Capabilities capabilities);

/// An execute, split around its parameters' types, which a client may send just once.
struct Execute {
  std::uint8_t flags = 0;
  std::size_t count = 0;    ///< Parameters and attributes.
  std::string_view before;  ///< From the command's code to the end of `nulls`.
  std::string_view nulls;
  std::string_view types;  ///< Empty if they were not sent.
  std::string_view values;

  bool opens_cursor() const { return (flags & 0x7) != 0; }
};

std::optional<Execute> parse_execute(std::string_view payload, std::size_t parameter_count,
                                     Capabilities capabilities);
/// Decodes the values by `types`, which this or an earlier execute sent. False if they are malformed.
bool parse_parameters(const Execute& execute, std::string_view types, Capabilities capabilities,
                      std::vector<Parameter>& out);
/// The same execute with these types in it, for the statement of that id.
std::string encode_execute(const Execute& execute, std::uint32_t id, std::string_view types);

std::string encode_query(std::string_view sql, Capabilities capabilities);
std::string encode_execute(std::uint32_t id, std::span<const Parameter> parameters,
                           Capabilities capabilities);
std::string encode_close(std::uint32_t id);

}  // namespace rowstash::wire
