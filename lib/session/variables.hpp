// Which of the server's session variables a result can depend on.
#pragma once

#include <string_view>
#include <vector>

namespace rowstash::session {

/// Those that are in every key, as far as the server has them.
const std::vector<std::string_view>& shaping_variables();
/// Those that shape no cacheable read, but the replies to other commands, or that drivers ask about.
const std::vector<std::string_view>& state_variables();
/// Whether its value follows from what the probe reads.
bool is_probed_variable(std::string_view name);
/// Whether the variable, in lower case, is in every key or is known not to change a cacheable read's reply.
/// Any other is in the key of a connection that has set it.
bool is_known_variable(std::string_view name);

}  // namespace rowstash::session
