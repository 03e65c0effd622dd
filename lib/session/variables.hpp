// Which of the server's session variables a result can depend on.
#pragma once

#include <string_view>
#include <vector>

namespace rowstash::session {

/// Those that are in every key, as far as the server has them.
const std::vector<std::string_view>& shaping_variables();
/// Whether the variable, in lower case, is one of those or is known not to change a cacheable read's reply.
/// Any other is in the key of a connection that has set it.
bool is_known_variable(std::string_view name);

}  // namespace rowstash::session
