// Sends a client's command to the server and the reply back, and publishes a commit before its OK.
#pragma once

#include "proxy/conversation.hpp"

namespace rowstash::proxy {

/// Asks for a read's reply to be held until it is whole.
struct Keep {
  std::size_t limit = 0;
  /// Called once, before the client gets any of the reply. There is no result if the reply is an error or
  /// `too_large`.
  std::function<void(std::optional<wire::ResultSet> result, bool too_large)> take;
};

/// For the command in hand, once it is understood. `keep` may be null.
io::Task<wire::Outcome> relay(Conversation& conversation, const Keep* keep);

/// Tells the shortcuts that passed on a statement of this transaction how far it has come.
io::Task<> tell_shortcuts(Conversation& conversation, bool settled);

}  // namespace rowstash::proxy
