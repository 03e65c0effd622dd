// What a statement has to do with parts of its session that no other connection has.
#pragma once

#include <cstdint>

namespace rowstash::sql {

class Tokens;

/// Each is set wherever it cannot be ruled out, but for SQL that cannot be seen.
enum SessionUse : std::uint8_t {
  /// A user variable, or the last value of a sequence.
  sets_variables = 1U << 0,
  /// A HANDLER, or a lock that is neither on tables nor taken by GET_LOCK.
  opens_handle = 1U << 1,
  /// LAST_INSERT_ID() or one of its system variables.
  reads_insert_id = 1U << 2,
  /// LAST_INSERT_ID with an argument, or one of those variables.
  sets_insert_id = 1U << 3,
  /// INSERT, REPLACE or LOAD.
  inserts_rows = 1U << 4,
  names_connection_id = 1U << 5,
};

/// Of one text: a statement, or stored code that it runs.
std::uint8_t session_use_of(const Tokens& tokens);

}  // namespace rowstash::sql
