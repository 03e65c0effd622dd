// Taking a stamp that is worth filling with.
#pragma once

#include "proxy/services.hpp"

namespace rowstash::proxy {

/// Just after a write, what is known to be visible may not include it yet, and a stamp is then stale from the
/// start. This waits for one that is fresh for the tags, and gives the newest if none comes in time.
io::Task<session::Moment> await_stamp(Services& services, std::span<const cache::Tag> tags,
                                      std::chrono::microseconds patience);

/// Before a transaction begins. Just after DDL a stamp is stale for everything, and would leave the whole
/// transaction without hits. If DDL keeps coming, so that a wait is in vain, nobody waits for a while.
io::Task<> await_stamp_for_snapshot(Services& services);

}  // namespace rowstash::proxy
