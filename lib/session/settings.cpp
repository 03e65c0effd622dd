#include "session/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "cache/entry.hpp"

namespace rowstash::session {
namespace {

/// The probe's first columns. Those from `account` on, and all after these, go into the digest.
enum ProbeColumn : std::size_t {
  found_rows_column,
  idle_timeout_column,
  schema_column,
  isolation_column,
  log_bin_column,
  query_cache_column,
  tracking_column,
  ordinary_writes_column,
  account_column,
  sql_mode_column,
  client_set_column,
  results_set_column,
  collation_column,
  select_limit_column,
  zone_column,
  auto_is_null_column,
  named_columns,
};

constexpr std::array shaping_everywhere = {"time_zone",
                                           "lc_time_names",
                                           "div_precision_increment",
                                           "group_concat_max_len",
                                           "max_sort_length",
                                           "default_week_format",
                                           "sql_buffer_result",
                                           "optimizer_switch",
                                           "max_join_size",
                                           "sql_big_selects",
                                           "max_allowed_packet",
                                           "max_error_count",
                                           "sql_notes",
                                           "sort_buffer_size",
                                           "join_buffer_size",
                                           "optimizer_search_depth",
                                           "optimizer_prune_level"};
constexpr std::array shaping_mariadb = {"old_mode",
                                        "default_regex_flags",
                                        "system_versioning_asof",
                                        "max_recursive_iterations",
                                        "standard_compliant_cte",
                                        "join_cache_level",
                                        "optimizer_use_condition_selectivity",
                                        "use_stat_tables",
                                        "in_predicate_conversion_threshold"};
constexpr std::array shaping_mariadb_11_2 = {"block_encryption_mode", "character_set_collations"};
constexpr std::array shaping_mysql = {"block_encryption_mode", "default_collation_for_utf8mb4",
                                      "windowing_use_high_precision", "cte_max_recursion_depth"};

/// Numbers are text in the connection's character set, which may put zero bytes among the digits.
std::uint64_t probed_number(wire::Cell cell) {
  std::string digits(cell.value_or(""));
  std::erase(digits, '\0');
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

Isolation isolation_named(std::string_view name) {
  if (name == "REPEATABLE-READ") return Isolation::repeatable_read;
  return name == "READ-COMMITTED" ? Isolation::read_committed : Isolation::other;
}

}  // namespace

std::string probe_sql(sql::ServerVersion server) {
  const bool mariadb = server.flavor == sql::Flavor::mariadb;
  const auto raw = [](std::string_view value) { return fmt::format("CAST({} AS BINARY)", value); };
  const std::string_view transaction = mariadb && server.number < 110100 ? "tx" : "transaction";
  std::vector<std::string> columns = {
      "FOUND_ROWS()",
      mariadb ? "LEAST(@@wait_timeout, IF(@@idle_transaction_timeout, @@idle_transaction_timeout, "
                "@@wait_timeout))"
              : "@@wait_timeout",
      raw("DATABASE()"), raw(fmt::format("@@{}_isolation", transaction)), "@@sql_log_bin",
      mariadb ? raw("@@query_cache_type") : raw("@@have_query_cache"),
      raw("@@session_track_transaction_info"),
      fmt::format("@@{}_read_only = 0 AND @@auto_increment_increment = 1 AND @@insert_id = 0", transaction),
      raw("CURRENT_USER()"), raw("@@sql_mode"), raw("@@character_set_client"), raw("@@character_set_results"),
      raw("@@collation_connection"), "@@sql_select_limit",
      raw("IF(CAST(@@time_zone AS BINARY) = _binary'SYSTEM', @@system_time_zone, @@time_zone)"),
      "@@sql_auto_is_null", raw("CURRENT_ROLE()"),
      // The clock counts only where it was set.
      "IF(ABS(@@timestamp - UNIX_TIMESTAMP(SYSDATE(6))) < 2, 0, @@timestamp)"};
  const auto add = [&](const auto& names) {
    for (const char* name : names) columns.push_back(fmt::format("@@{}", name));
  };
  add(shaping_everywhere);
  if (mariadb) add(shaping_mariadb);
  if (mariadb && server.number >= 101106) add(std::array{"note_verbosity"});
  if (mariadb && server.number >= 110200) add(shaping_mariadb_11_2);
  if (!mariadb) add(shaping_mysql);
  // Without a LIMIT, sql_select_limit = 0 would leave no row.
  return fmt::format("{}SELECT {} c LIMIT 1", probe_mark, fmt::join(columns, " c,"));
}

std::optional<Settings> parse_probe(const wire::ResultSet& answer, sql::ServerVersion server,
                                    std::string_view server_identity, wire::Capabilities capabilities) {
  const auto row = wire::first_frame(answer.rows);
  const std::vector<wire::Column> columns(answer.column_count);
  std::vector<wire::Cell> cells;
  if (!row || !wire::decode_row(row->payload, columns, false, cells) || cells.size() < named_columns)
    return std::nullopt;
  const auto text = [&](ProbeColumn column) { return std::string(cells[column].value_or("")); };

  Settings settings{.account = text(account_column),
                    .schema = text(schema_column),
                    .sql_mode = text(sql_mode_column),
                    .character_set_client = text(client_set_column),
                    .character_set_results = text(results_set_column),
                    .collation_connection = text(collation_column),
                    .time_zone = text(zone_column),
                    .dialect = sql::Dialect::of(server, text(sql_mode_column), text(client_set_column)),
                    .isolation = isolation_named(text(isolation_column)),
                    .logs_writes = probed_number(cells[log_bin_column]) != 0,
                    .ordinary_writes = probed_number(cells[ordinary_writes_column]) != 0,
                    .limits_selects = probed_number(cells[select_limit_column]) != UINT64_MAX,
                    .auto_is_null = probed_number(cells[auto_is_null_column]) != 0,
                    .server_may_cache = text(query_cache_column) != "OFF" && text(query_cache_column) != "NO",
                    .reports_transaction = (capabilities & wire::capability::session_track) != 0 &&
                                           text(tracking_column) != "OFF",
                    .idle_timeout = std::chrono::seconds(probed_number(cells[idle_timeout_column])),
                    .found_rows = probed_number(cells[found_rows_column])};

  std::string identity;
  wire::put_lenenc_string(identity, server_identity);
  wire::put_fixed(identity, capabilities & wire::capability::shaping, 8);
  identity += wire::encode_row(std::span(cells).subspan(account_column), {}, false);
  settings.digest = cache::digest(identity, policy::Hash::sha256);
  return settings;
}

}  // namespace rowstash::session
