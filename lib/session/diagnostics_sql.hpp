// Statements that read no real table, and leave the diagnostics that a client was told of.
#pragma once

#include "sql/server_facts.hpp"
#include "wire/result_set.hpp"

namespace rowstash::session {

/// Clears the warnings, and leaves FOUND_ROWS() alone.
std::string statement_that_clears(sql::Flavor flavor);
/// A read that leaves these counts, and ROW_COUNT() at -1.
std::string read_that_leaves(std::uint64_t found_rows, std::uint16_t warnings);
/// Leaves ROW_COUNT() at `rows` if it may be a block of MariaDB's, and otherwise at 1. It leaves FOUND_ROWS()
/// at `found_rows`, but for zero outside a block.
std::string statement_that_counts(std::int64_t rows, std::uint64_t found_rows, bool as_block);
/// Raises the conditions in a reply to SHOW WARNINGS again.
std::string signals_of(const wire::ResultSet& list, const sql::ServerFacts& facts);
/// Whether that can be done. A reply in UTF-16 or UTF-32 is not understood.
bool is_readable(const wire::ResultSet& list);

/// For a row of such a reply, and for a whole one.
bool is_error_row(std::string_view row);
std::uint64_t errors_in(const wire::ResultSet& list);

}  // namespace rowstash::session
