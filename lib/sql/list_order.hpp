// Puts IN lists into one order, so that reads which differ only in that are one read.
#pragma once

#include "sql/footprint.hpp"
#include "wire/value.hpp"

namespace rowstash::sql {

/// The lists whose order no reply can show, given items of the column's kind: each is a condition of WHERE or
/// ON, on a column of integers or text, and no part of a column's name.
std::vector<FreeList> free_lists(const Tree& tree);

/// Sorts those of the scan's `lists` that have at most `most_items`. `text` is a copy of the scan's, and
/// keeps its length, as do `parameters`. Gives whether anything moved.
bool sort_lists(std::span<const FreeList> lists, const Scan& scan, std::size_t most_items, std::string& text,
                std::span<wire::Parameter> parameters);

}  // namespace rowstash::sql
