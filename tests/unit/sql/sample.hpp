// A small catalog, and analyses in words so that a test is one line of a table.
#pragma once

#include <span>
#include <string>

#include "sql/analysis.hpp"

namespace rowstash::sql {

inline constexpr ServerVersion mariadb_10_11{Flavor::mariadb, 101119}, mysql_8_4{Flavor::mysql, 80402};

struct Example {
  std::string_view sql, expected;
};

/// An InnoDB table in the schema "d", with a primary key on `id` and indexes on `k`, `name` and `turkish`.
/// `v` has none.
Table sample_table(const std::string& name, const std::string& engine = "InnoDB");
Definitions sample_definitions(ServerVersion server = mariadb_10_11);
const Catalog& sample_catalog(ServerVersion server = mariadb_10_11);

Scan scanned(std::string_view text, std::string_view sql_mode = "", ServerVersion server = mariadb_10_11,
             std::string_view character_set = "utf8mb4");
Analysis analyzed(std::string_view text, const Catalog* catalog = &sample_catalog());

/// With commas between them, and without the schema "d".
std::string listed(std::span<const TableName> tables);
/// The written tables, then "?table" for each unknown one, then the flags.
std::string writes_of(const Analysis& analysis);
std::string effects_of(const Analysis& analysis);

}  // namespace rowstash::sql
