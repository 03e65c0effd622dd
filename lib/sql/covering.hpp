// Finds the statements that MariaDB may plan worse at a later execute than at the first.
#pragma once

#include "sql/analysis.hpp"

namespace rowstash::sql {

/// False only if no plan can gain from an index that has all the columns which the statement uses. From its
/// second execute on, MariaDB overlooks such an index unless it also served whoever used the table last.
bool may_use_covering_index(const Analysis& analysis);

}  // namespace rowstash::sql
