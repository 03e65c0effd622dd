// Whether the service account sees all that it must. The server hides views' definitions, triggers and
// foreign keys from an account that lacks a grant, and says nothing of it.
#pragma once

#include "mysql/connection.hpp"

namespace rowstash::mysql {

/// Each is empty, or names what is missing and the statement that grants it.
struct GrantFaults {
  std::string catalog;     ///< Without these, answers could be wrong.
  std::string binary_log;  ///< Without these, the binary log cannot be followed.
};

/// Counts what the account has through its default roles too.
GrantFaults check_grants(Connection& connection);

}  // namespace rowstash::mysql
