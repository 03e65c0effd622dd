// Finds the subqueries that only ask whether a row has a partner. Private to this library.
#pragma once

#include "sql/footprint.hpp"

namespace rowstash::sql {

/// For an item of the tree that is a base table.
std::optional<Partnered> partnered(const Tree& tree, const FromItem& item);

}  // namespace rowstash::sql
