// The server's session trackers, as a second witness of what a statement leaves on a pool's connection.
#pragma once

#include "session/request.hpp"
#include "wire/tracking.hpp"

namespace rowstash::session {

/// The trackers that the proxy has turned on behind the client's back. They report what stored code has set
/// that the catalog had not yet heard of, and on MariaDB the GTID of a write, which spares a query for it.
struct Witness {
  /// For a connection with these settings.
  Witness(const Settings& settings, const sql::ServerFacts& facts);

  /// Whether the request may run stored code or commit, so that the trackers are worth turning on.
  static bool is_wanted_for(const Request& request, const Settings& settings);
  /// Whether the request could see or change the variables that turn them on, or have them report a change
  /// that it undoes itself.
  static bool must_be_off_for(const Request& request, const Settings& settings);

  wire::HiddenTracking hidden;
  std::string turn_on, turn_off;  ///< SQL.
};

}  // namespace rowstash::session
