// Works out how indexes bear on a plan: those that find rows here, and those that the server may read by.
#pragma once

#include "rows/plan.hpp"

namespace rowstash::rows {

/// Fills in the bounds of a block that has its conditions, and asks for the indexes that they can use.
void add_bounds(Plan& plan, Block& block);

/// The column that the block's ORDER BY begins with, if reading in its order lets LIMIT end the read early.
const Slot* leading_sort_column(const Plan& plan, const Block& block);

/// For a plan of one table that is read row by row, with no ORDER BY and no hints. It adds the columns of
/// those indexes to what is read.
void add_scan_orders(Plan& plan);

/// Where MySQL reads an index backwards by single values, it may give the rows of each value forwards,
/// against ORDER BY. A range is one value if its ends are the same.
enum class SingleValues : std::uint8_t { none, by_range, by_list };
/// How the server may come to read so for two sort keys in a row, of which `next` is descending.
SingleValues single_values_of(const Plan& plan, const Block& block, const Term& key, const Term& next);

}  // namespace rowstash::rows
