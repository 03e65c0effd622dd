// ROWSTASH EXPLAIN: whether a statement would be cached on this connection, and if not, why.
#pragma once

#include "proxy/own_queries.hpp"

namespace rowstash::proxy::admin {

using AdminReply = std::variant<shortcut::Report, wire::Error>;

/// The server prepares the statement, which checks the account's privileges, and never runs it. The session
/// is left with no command in hand.
io::Task<AdminReply> explain(Worker& worker, session::Session& session, OwnQueries& own,
                             std::string statement);

}  // namespace rowstash::proxy::admin
