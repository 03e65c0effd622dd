// The statements that start with ROWSTASH, which the proxy answers itself.
#pragma once

#include "proxy/conversation.hpp"

namespace rowstash::proxy::admin {

/// Answers the understood query in hand, whose kind is Kind::admin.
io::Task<> answer_statement(Conversation& conversation);

}  // namespace rowstash::proxy::admin
