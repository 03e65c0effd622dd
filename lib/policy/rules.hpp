// Chooses how a read is cached: by its hints, else the first rule that matches, else the defaults.
#pragma once

#include "policy/config.hpp"
#include "sql/analysis.hpp"

namespace rowstash::policy {

/// `user` is a name, or "name@host" as CURRENT_USER() gives it. `schema` is the connection's default.
Policy choose(const Config& config, const sql::Scan& scan, const sql::Analysis& analysis,
              std::string_view user, std::string_view schema);

/// A statement with its literals masked, as in sql::Scan::shape, with "(...)" for each list of them after IN
/// or VALUES. Operators see statements in this form.
std::string fold_lists(std::string shape);
/// A rule may name a shape by its id with its lists folded, or as they are.
std::uint64_t shape_id(std::string_view shape);
std::string format_shape_id(std::uint64_t id);
std::optional<std::uint64_t> parse_shape_id(std::string_view text);

/// `account` is as CURRENT_USER() gives it.
bool is_admin(const Config& config, std::string_view account);

/// * stands for any run of characters and ? for one. ASCII letters match in either case.
bool matches_pattern(std::string_view pattern, std::string_view name);
bool matches_table(const sql::TableName& pattern, const sql::TableName& table);

/// Whether a rule with a TTL of zero names the table, whatever else that rule asks.
bool keeps_rows_out(const Config& config, const sql::TableName& table);

}  // namespace rowstash::policy
