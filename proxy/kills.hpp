// KILL by an id that the proxy gave.
#pragma once

#include "proxy/relay.hpp"

namespace rowstash::proxy {

/// The id that the request kills, if it is one that the proxy may have given.
std::optional<std::uint32_t> own_id_to_kill(const session::Request& request);
/// Gives false, and sends nothing, if no client has the id.
io::Task<bool> answer_kill(const Relay::Ends& ends, std::uint32_t id, const backend::Pool* own_pool);

}  // namespace rowstash::proxy
