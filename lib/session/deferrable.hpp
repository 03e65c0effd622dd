// Which statements have an outcome that follows from the connection's state, so that it can be learnt.
#pragma once

#include <array>

#include "sql/analysis.hpp"

namespace rowstash::session {

/// The kinds of command that the proxy may answer itself.
enum class Local : std::uint8_t {
  none,
  start,  ///< The probe after a login.
  set,
  schema,
  reset,
  prepare,
  close,
  begin,
  finish,
  ping,
  state_read,       ///< It reads no table, and only what the probe reads.
  definition_read,  ///< SHOW COLUMNS and its kin.
};
inline constexpr std::array<std::string_view, 12> local_names = {
    "",      "start", "set",    "schema", "reset",      "prepare",
    "close", "begin", "finish", "ping",   "state_read", "definition_read"};

/// What holds for every statement of one shape.
struct Deferrable {
  Local kind = Local::none;
  bool reads_globals = false;   ///< Nothing tells when these change, so its reply holds only for max_lag.
  bool prepares_alike = false;  ///< The reply to its prepare follows from the state and the catalog.
};

Deferrable deferrable_of(const sql::Scan& scan, const sql::Analysis& analysis, const sql::Catalog* catalog);

/// The statement without its comments, its last semicolons and spare white space.
std::string plain_words(const sql::Scan& scan);

}  // namespace rowstash::session
