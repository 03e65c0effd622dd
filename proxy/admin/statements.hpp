// The statements that start with ROWSTASH, which the proxy answers itself.
#pragma once

#include "proxy/client_connection.hpp"
#include "proxy/own_queries.hpp"

namespace rowstash::proxy::admin {

/// Answers the understood query in hand, whose kind is Kind::admin.
io::Task<> answer_statement(Worker& worker, session::Session& session, OwnQueries& own,
                            ClientConnection& client);

}  // namespace rowstash::proxy::admin
