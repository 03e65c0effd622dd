// Offers a client's statement to the shortcuts, and lends them its connection.
#pragma once

#include "proxy/conversation.hpp"

namespace rowstash::proxy {

/// The understood statement in hand, as a shortcut sees it.
shortcut::Statement describe_statement(Conversation& conversation, const policy::Policy& policy);

/// Gives whether one of the shortcuts has answered the client.
io::Task<bool> offer_to_shortcuts(Conversation& conversation, const policy::Policy& policy);

}  // namespace rowstash::proxy
