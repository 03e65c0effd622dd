// Answers a client's read from the cache, or from the server and then fills the cache.
#pragma once

#include "proxy/conversation.hpp"

namespace rowstash::proxy {

struct QuickHit {
  const cache::EntryPtr* entry = nullptr;  ///< Null on a miss. Valid until the coroutine next suspends.
  std::uint16_t status = 0;
};
/// A hit that this thread has had before, found without reading the statement and without a lock.
QuickHit quick_hit(Conversation& conversation);

/// For an understood command. `may_be_quick`: no shortcut needs to see the statement again.
io::Task<> answer_from_cache_or_server(Conversation& conversation, const policy::Policy& policy,
                                       bool may_be_quick);

/// Counts a command that went to the server. `code` is why, and is empty unless it was a read.
void count_relayed(Conversation& conversation, session::Shape& shape, std::string_view code);

}  // namespace rowstash::proxy
