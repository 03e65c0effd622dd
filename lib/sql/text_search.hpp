// What a read with MATCH depends on, beyond the columns that it names. Private to this library.
#pragma once

#include "sql/footprint.hpp"

namespace rowstash::sql {

/// Completes the footprint of a read that has so many searches, counting those in views and stored code.
/// `order_is_set`: its result does not depend on the order in which the server finds rows, which is by score.
void add_text_searches(Footprint& footprint, std::size_t searches, bool order_is_set);

}  // namespace rowstash::sql
