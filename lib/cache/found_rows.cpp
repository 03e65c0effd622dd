#include "cache/found_rows.hpp"

#include <algorithm>

namespace rowstash::cache {
namespace {

bool gives_all_rows(const sql::QueryBlock* block) {
  return !block->counts_rows && block->limit == nullptr && block->offset == nullptr &&
         std::ranges::all_of(block->parts, gives_all_rows);
}

}  // namespace

std::optional<std::uint64_t> rows_not_sent(const BoundRead& read, std::uint64_t rows, bool has_select_limit) {
  using Op = sql::Expression::Op;
  const sql::QueryBlock& root = *read.footprint().tree->root;
  if (gives_all_rows(&root)) return has_select_limit ? std::nullopt : std::optional<std::uint64_t>(0);
  if (root.counts_rows || !root.parts.empty() || root.offset == nullptr || root.offset->op != Op::literal)
    return std::nullopt;
  const sql::Value offset = read.constant(*root.offset);
  if (offset.kind != sql::Value::Kind::integer || offset.integer < 0) return std::nullopt;
  // An empty page does not show how many rows it skipped. MariaDB may ignore the offset of a DISTINCT over
  // constants.
  if (offset.integer != 0 && rows <= (root.distinct ? 1U : 0U)) return std::nullopt;
  return static_cast<std::uint64_t>(offset.integer);
}

}  // namespace rowstash::cache
