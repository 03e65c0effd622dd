// What a statement has to do with parts of its session that no other connection has.
#pragma once

#include <cstdint>

#include "sql/table_name.hpp"

namespace rowstash::sql {

/// Each is set wherever it cannot be ruled out. SQL that cannot be seen has only the last two.
enum SessionUse : std::uint16_t {
  /// It names a user variable, other than plainly to read it.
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
  /// It is not of a form that is known to leave nothing on the session but what its Analysis tells.
  leaves_unknown = 1U << 6,
  /// It may show the value of a session's system variable.
  shows_variables = 1U << 7,
};

enum class Xa : std::uint8_t {
  none,
  opens,  ///< Any XA statement but RECOVER, unless it `ends`.
  ends,   ///< XA COMMIT or XA ROLLBACK, as the whole of a command.
};

/// LASTVAL(s), PREVIOUS VALUE FOR s or s.CURRVAL; or @@last_gtid, for which `sequence` is empty.
struct LastValueUse {
  std::size_t first_token = 0, end_token = 0;
  TableName sequence;
};

}  // namespace rowstash::sql
