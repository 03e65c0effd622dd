// The statement shapes that save and that still take most of the server's time, and what would save more.
#pragma once

#include "advice/advice.hpp"
#include "advice/shape_totals.hpp"
#include "proxy/services.hpp"

namespace rowstash::proxy::admin {

/// Over all workers, with at most `most` in each list.
io::Task<advice::Top> gather_top(Services& services, std::size_t most);
/// From what they have seen since the configuration was last loaded.
io::Task<std::vector<advice::Advice>> gather_advice(Services& services);

/// Less any bytes that are not UTF-8, which a client of another character set may have sent.
std::string valid_utf8(std::string_view text);

}  // namespace rowstash::proxy::admin
