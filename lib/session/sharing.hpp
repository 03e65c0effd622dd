// A pooled client's way from one server connection to the next.
#pragma once

#include "session/session.hpp"

namespace rowstash::session {

/// Ends a transaction, whatever completion_type says.
inline constexpr std::string_view plain_rollback = "ROLLBACK AND NO CHAIN NO RELEASE";

/// Why the client cannot leave its connection now, if it has one.
Tie tie_of(const Session& session);
/// Whether the client can get from there to its own state. If not, the connection needs a new session.
/// A session from before `defaults_from` may have other defaults than a login would get.
bool fits(const Session& session, const ServerState& connection, cache::Time defaults_from,
          std::uint64_t catalog_version, cache::Time now);
/// The schema for a new session to start in. It is empty where the client's has to be chosen later.
std::string first_schema(const Settings& settings);
/// The connection that it has borrowed logged in between the first two times.
void take_privileges(Session& session, cache::Time asked, cache::Time answered, bool are_outdated);

void shelve_statements(Session& session);
/// For a client that is not tied, and has read all that only the server has.
ServerState leave_server(Session& session);
/// The client goes on without the connection, and without what only that had.
void lose_server(Session& session);
/// The client has heard, or is about to, that its transaction is rolled back.
void lose_transaction(ClientState& client);

}  // namespace rowstash::session
