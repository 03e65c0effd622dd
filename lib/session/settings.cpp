#include "session/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "cache/entry.hpp"
#include "session/variables.hpp"
#include "sql/quote.hpp"

namespace rowstash::session {
namespace {

/// The probe's first items. Those from `account` on, and all after these, go into the digest.
enum ProbeItem : std::size_t {
  found_rows_item,
  schema_item,
  isolation_item,
  log_bin_item,
  log_format_item,
  query_cache_item,
  transaction_tracking_item,
  gtid_tracking_item,
  ordinary_writes_item,
  init_connect_item,
  galera_item,
  group_item,
  wait_timeout_item,
  idle_transaction_item,
  idle_reader_item,
  lock_timeout_item,
  statement_timeout_item,
  completion_item,
  state_item,
  account_item,
  roles_item,
  zone_item,
  sql_mode_item,
  client_set_item,
  results_set_item,
  collation_item,
  select_limit_item,
  auto_is_null_item,
  sort_length_item,
  named_items,
};

/// It is part of every key, so entries that are stored in another format are never read.
constexpr char entry_format = 2;

/// Numbers may be text in a character set that puts zero bytes among the digits.
std::uint64_t probed_number(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '\0');
  std::uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

Isolation isolation_named(std::string_view name) {
  if (name == "REPEATABLE-READ") return Isolation::repeatable_read;
  return name == "READ-COMMITTED" ? Isolation::read_committed : Isolation::other;
}

/// Of limits for which zero means none.
std::uint64_t least_limit(std::uint64_t one, std::uint64_t other) {
  return one == 0 || other == 0 ? one + other : std::min(one, other);
}

}  // namespace

Probe::Probe(const sql::ServerFacts& facts, sql::ServerVersion server, const std::set<std::string>& unknown)
    : server_(server), has_statement_id_(facts.has_variable("statement_id")) {
  const auto variable = [&](std::string_view name) {
    return facts.has_variable(name) ? fmt::format("@@{}", name) : "0";
  };
  const std::string_view transaction = facts.has_variable("transaction_isolation") ? "transaction" : "tx";
  std::vector<std::string> state;
  for (const std::string_view name : state_variables()) state.push_back(variable(name));
  items_ = {
      "FOUND_ROWS()", "IFNULL(DATABASE(), 0x00)", fmt::format("@@{}_isolation", transaction),
      "@@sql_log_bin + 0", "@@binlog_format", variable("query_cache_type"),
      variable("session_track_transaction_info"), variable("session_track_gtids"),
      fmt::format("@@{}_read_only = 0 AND @@auto_increment_increment = 1 AND @@insert_id = 0", transaction),
      "IFNULL(LENGTH(@@init_connect), 0)",
      fmt::format("{} AND {} & 1", variable("wsrep_on"), variable("wsrep_sync_wait")),
      variable("group_replication_consistency"), "@@wait_timeout", variable("idle_transaction_timeout"),
      variable("idle_readonly_transaction_timeout"), "@@lock_wait_timeout",
      fmt::format("CEIL({} * 1000 + {})", variable("max_statement_time"), variable("max_execution_time")),
      "@@completion_type", fmt::format("CONCAT_WS(0x02, {})", fmt::join(state, ", ")), "CURRENT_USER()",
      facts.has_roles ? "IFNULL(CURRENT_ROLE(), _binary'NONE')" : "_binary'NONE'",
      "IF(CAST(@@time_zone AS BINARY) = _binary'SYSTEM', @@system_time_zone, @@time_zone)", "@@sql_mode",
      "@@character_set_client", "IFNULL(@@character_set_results, 0x00)", "@@collation_connection",
      "@@sql_select_limit", "@@sql_auto_is_null + 0", "@@max_sort_length",
      // The clock counts only where it was set.
      "IF(ABS(@@timestamp - UNIX_TIMESTAMP(SYSDATE(6))) < 2, 0, @@timestamp)"};
  for (const std::string_view name : shaping_variables()) {
    std::string item = fmt::format("@@{}", name);
    if (facts.has_variable(name) && name != "character_set_results" &&
        std::ranges::find(items_, item) == items_.end())
      items_.push_back(std::move(item));
  }
  // The name goes in too, so that the values of two variables are not taken for each other.
  for (const std::string& name : unknown)
    items_.push_back(
        fmt::format("0x{:02x}, @@{}", fmt::join(name.begin(), name.end(), ""), sql::quote_name(name)));
}

// One binary value costs the server far less than a column for each, and is in no character set. Without a
// LIMIT, sql_select_limit = 0 would leave no row.
std::string Probe::sql() const {
  return fmt::format("SELECT CONCAT_WS(CAST(0x01 AS BINARY), {}) a, CAST({} AS BINARY) b LIMIT 1",
                     fmt::join(items_, ", "), sql::identity_sql(server_.flavor));
}

std::optional<Settings> Probe::parse(const wire::ResultSet& answer, wire::Capabilities capabilities,
                                     std::string_view origin) const {
  const auto row = wire::first_frame(answer.rows);
  const std::vector<wire::ResultColumn> columns(answer.column_count);
  std::vector<wire::Cell> cells;
  if (!row || !wire::decode_row(row->payload, columns, false, cells) || cells.size() != 2 || !cells[0] ||
      !cells[1])
    return std::nullopt;
  std::vector<std::string_view> values;
  std::string_view rest = *cells[0], shaping;
  for (; values.size() < named_items; rest.remove_prefix(values.back().size() + 1)) {
    if (values.size() == account_item) shaping = rest;
    const std::size_t end = rest.find('\1');
    if (end == std::string_view::npos) return std::nullopt;
    values.push_back(rest.substr(0, end));
  }
  // A zero byte stands for NULL.
  const auto text = [&](ProbeItem item) {
    return std::string(values[item].substr(0, values[item].find('\0')));
  };
  const auto number = [&](ProbeItem item) { return probed_number(values[item]); };
  const auto is_on = [&](ProbeItem item) { return values[item] != "OFF" && values[item] != "0"; };
  // A separator in the schema's name would have moved every later value.
  if (!values[isolation_item].starts_with("RE") && values[isolation_item] != "SERIALIZABLE")
    return std::nullopt;

  const std::string_view state = values[state_item];
  const bool tracks_statement_id =
      has_statement_id_ &&
      (state.find('*') != std::string_view::npos || state.find("statement_id") != std::string_view::npos);
  std::string keyed(1, entry_format);
  wire::put_lenenc_string(keyed, *cells[1]);
  wire::put_fixed(keyed, capabilities & wire::capability::shaping, 8);
  wire::put_lenenc_string(keyed, origin);
  return Settings{
      .server = std::string(*cells[1]),
      .account = text(account_item),
      .roles = text(roles_item),
      .schema = text(schema_item),
      .sql_mode = text(sql_mode_item),
      .character_set_client = text(client_set_item),
      .character_set_results = text(results_set_item),
      .collation_connection = text(collation_item),
      .time_zone = text(zone_item),
      .binlog_format = text(log_format_item),
      .dialect = sql::Dialect::of(server_, text(sql_mode_item), text(client_set_item)),
      .conventions = cache::Conventions::of(text(sql_mode_item), text(client_set_item), text(collation_item),
                                            text(zone_item), number(sort_length_item)),
      .isolation = isolation_named(values[isolation_item]),
      .logs_writes = number(log_bin_item) != 0,
      .ordinary_writes = number(ordinary_writes_item) != 0,
      .limits_selects = number(select_limit_item) != UINT64_MAX,
      .auto_is_null = number(auto_is_null_item) != 0,
      .server_may_cache = is_on(query_cache_item),
      .reports_transaction = (capabilities & wire::capability::session_track) != 0 &&
                             (is_on(transaction_tracking_item) || values[gtid_tracking_item] == "ALL_GTIDS" ||
                              tracks_statement_id),
      .waits_for_cluster = number(galera_item) != 0 || values[group_item] == "BEFORE" ||
                           values[group_item] == "BEFORE_AND_AFTER",
      .has_init_connect = number(init_connect_item) != 0,
      .commits_plainly = values[completion_item] == "NO_CHAIN",
      .wait_timeout = std::chrono::seconds(number(wait_timeout_item)),
      .idle_timeout = std::chrono::seconds(least_limit(
          number(wait_timeout_item), least_limit(number(idle_transaction_item), number(idle_reader_item)))),
      .read_timeout = std::chrono::milliseconds(least_limit(
          std::max<std::uint64_t>(number(lock_timeout_item) * 1000, 1), number(statement_timeout_item))),
      .found_rows = number(found_rows_item),
      .digest = cache::digest(keyed + std::string(shaping), policy::Hash::sha256),
      .state = cache::digest(keyed + std::string(cells[0]->substr(values[found_rows_item].size())),
                             policy::Hash::sha256)};
}

std::uint64_t only_number(const wire::ResultSet& answer) {
  const auto row = wire::first_frame(answer.rows);
  return row ? probed_number(wire::Reader(row->payload).lenenc_string()) : 0;
}

}  // namespace rowstash::session
