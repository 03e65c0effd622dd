// The statements that load rows, and the reading of their results.
#pragma once

#include "rows/loading.hpp"

namespace rowstash::rows {

/// Makes a connection give values as they are stored, read only what is committed, and never wait long for
/// DDL.
inline constexpr std::string_view load_settings[] = {
    "SET character_set_results = binary, time_zone = '+00:00', sql_mode = '', lock_wait_timeout = 1, "
    "sql_big_selects = 1, sql_auto_is_null = 0",
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"};

std::string load_query(const Layout& layout, const Portion& portion);
/// From one row of that query's result. Null if it has no key.
RowRef loaded_row(std::span<const std::optional<std::string_view>> cells, const Layout& layout,
                  Row::Builder& builder);

}  // namespace rowstash::rows
