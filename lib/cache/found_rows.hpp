// Tells FOUND_ROWS() from a result, where both servers are known to count in the same way.
#pragma once

#include "cache/bound_read.hpp"

namespace rowstash::cache {

/// What FOUND_ROWS() counts beyond the `rows` of the read's result. Nothing if only the server can tell.
/// `has_select_limit`: sql_select_limit is set.
std::optional<std::uint64_t> rows_not_sent(const BoundRead& read, std::uint64_t rows, bool has_select_limit);

}  // namespace rowstash::cache
