#include "session/probe.hpp"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>
#include <charconv>
#include <cmath>

#include "cache/definition_tags.hpp"
#include "cache/entry.hpp"
#include "sql/quote.hpp"
#include "sql/text.hpp"
#include "wire/commands.hpp"
#include "wire/packets.hpp"

namespace rowstash::session {
namespace {

/// The first items of the probe's first column. Those from `account` on, and all after these, shape results.
enum ProbeItem : std::size_t {
  found_rows_item,
  max_statements_item,
  schema_item,
  log_bin_item,
  system_zone_item,
  log_format_item,
  insert_id_item,
  init_connect_item,
  galera_item,
  account_item,
  roles_item,
  named_items,
};

/// It is part of every key, so entries that are stored in another format are never read.
constexpr char entry_format = 3;
/// CONCAT_WS would leave these out when they are NULL.
constexpr std::string_view may_be_null =
    "character_set_results default_tmp_storage_engine innodb_ft_user_stopword_table "
    "session_track_system_variables external_table_secondary_storage_engine external_table_storage_engine";

/// Takes the next value off the front.
std::optional<std::string_view> take_value(std::string_view& rest) {
  const std::size_t end = rest.find(Values::separator);
  if (end == std::string_view::npos) return std::nullopt;
  return std::exchange(rest, rest.substr(end + 1)).substr(0, end);
}

/// Of limits for which zero means none.
std::uint64_t least_limit(std::uint64_t one, std::uint64_t other) {
  return one == 0 || other == 0 ? one + other : std::min(one, other);
}

/// Completes settings that have only what the other variables say of them.
void derive(Settings& settings, const std::vector<std::string_view>& values, sql::ServerVersion server) {
  using std::chrono::seconds;
  const auto text = [&](std::string_view name) { return values[*carried_index(name)]; };
  const auto number = [&](std::string_view name) { return count_in(text(name)); };
  const auto is_on = [&](std::string_view name) { return !sql::among(text(name), "OFF 0 \3"); };
  if (text("time_zone") != "SYSTEM") settings.time_zone = text("time_zone");
  settings.sql_mode = text("sql_mode");
  settings.character_set_client = text("character_set_client");
  settings.collation_connection = text("collation_connection");
  settings.dialect = sql::Dialect::of(server, settings.sql_mode, settings.character_set_client);
  settings.conventions =
      cache::Conventions::of(settings.sql_mode, settings.character_set_client, settings.collation_connection,
                             settings.time_zone, number("max_sort_length"));
  if (text("transaction_isolation") == "REPEATABLE-READ") settings.isolation = Isolation::repeatable_read;
  if (text("transaction_isolation") == "READ-COMMITTED") settings.isolation = Isolation::read_committed;
  settings.division_digits = static_cast<unsigned>(number("div_precision_increment"));
  settings.autocommit = is_on("autocommit");
  settings.read_only = is_on("transaction_read_only");
  settings.ordinary_writes &= !settings.read_only && number("auto_increment_increment") == 1;
  settings.limits_selects = number("sql_select_limit") != UINT64_MAX;
  settings.auto_is_null = is_on("sql_auto_is_null");
  settings.server_may_cache = is_on("query_cache_type");
  // MySQL's statement_id changes with every statement, and so is in every OK if it is tracked.
  const std::string_view tracked = text("session_track_system_variables");
  const bool tracks_statement_id =
      server.flavor == sql::Flavor::mysql &&
      (tracked.find('*') != std::string_view::npos || tracked.find("statement_id") != std::string_view::npos);
  settings.reports_transaction &= is_on("session_track_transaction_info") ||
                                  text("session_track_gtids") == "ALL_GTIDS" || tracks_statement_id;
  settings.waits_for_cluster = (settings.waits_for_cluster && number("wsrep_sync_wait") % 2 != 0) ||
                               sql::among(text("group_replication_consistency"), "BEFORE BEFORE_AND_AFTER");
  settings.commits_plainly = text("completion_type") == "NO_CHAIN";
  if (const std::uint64_t threshold = number("in_predicate_conversion_threshold"))
    settings.longest_plain_list = threshold - 1;
  settings.wait_timeout = seconds(number("wait_timeout"));
  settings.net_write_timeout = seconds(number("net_write_timeout"));
  std::uint64_t idle = number("wait_timeout");
  for (const std::string_view name :
       {"idle_transaction_timeout", "idle_readonly_transaction_timeout", "idle_write_transaction_timeout"})
    idle = least_limit(idle, number(name));
  settings.idle_timeout = seconds(idle);
  const double statement_seconds = std::strtod(std::string(text("max_statement_time")).c_str(), nullptr);
  const auto statement_ms = static_cast<std::uint64_t>(std::ceil(statement_seconds * 1000));
  settings.read_timeout =
      std::chrono::milliseconds(least_limit(std::max<std::uint64_t>(number("lock_wait_timeout") * 1000, 1),
                                            statement_ms + number("max_execution_time")));
}

}  // namespace

std::string own_query(std::string_view sql, wire::Capabilities capabilities) {
  return wire::encode_query(std::string(probe_mark).append(sql), capabilities);
}

// Query attributes put two bytes between the command and its text.
bool is_own_query(std::string_view payload) {
  return wire::command_of(payload) == wire::Command::query &&
         payload.substr(0, probe_mark.size() + 3).find(probe_mark) != std::string_view::npos;
}

std::vector<std::string> first_row(const wire::ResultSet& answer) {
  const auto row = wire::first_frame(answer.rows);
  std::vector<wire::Cell> cells;
  if (row) wire::decode_row(row->payload, std::vector<wire::ResultColumn>(answer.column_count), false, cells);
  std::vector<std::string> texts;
  for (const wire::Cell& cell : cells) std::erase(texts.emplace_back(cell.value_or("NULL")), '\0');
  texts.resize(answer.column_count);
  return texts;
}

std::vector<std::string> Probe::fixed_items() const {
  std::vector<std::string> items = {
      "FOUND_ROWS()", "@@max_prepared_stmt_count", "HEX(CAST(IFNULL(DATABASE(), _binary X'') AS BINARY))",
      "@@sql_log_bin + 0", "@@system_time_zone", "@@binlog_format", "@@insert_id",
      "IFNULL(LENGTH(@@init_connect), 0)", facts_.has_variable("wsrep_on") ? "@@wsrep_on + 0" : "0",
      "CURRENT_USER()", facts_.has_roles ? "IFNULL(CURRENT_ROLE(), _binary'NONE')" : "_binary'NONE'",
      // The clock counts only where it was set.
      "IF(ABS(@@timestamp - UNIX_TIMESTAMP(SYSDATE(6))) < 2, 0, @@timestamp)"};
  for (const std::string_view name : shaping_variables_that_stay())
    if (facts_.has_variable(name)) items.push_back(fmt::format("@@{}", name));
  // The name goes in too, so that the values of two variables are not taken for each other.
  for (const std::string& name : unknown_)
    items.push_back(
        fmt::format("0x{:02x}, @@{}", fmt::join(name.begin(), name.end(), ""), sql::quote_name(name)));
  return items;
}

std::vector<std::string> Probe::carried_items() const {
  std::vector<std::string> items;
  for (const CarriedVariable& variable : carried_variables()) {
    const std::string name = name_on_server(variable.name, facts_);
    if (!name.empty())
      items.push_back(sql::among(name, may_be_null) ? "IFNULL(@@" + name + ", 0x02)" : "@@" + name);
  }
  return items;
}

// A few binary values cost the server far less than a column for each, and are in no character set. The last
// column is there for its definition. Without a LIMIT, sql_select_limit = 0 would leave no row.
std::string Probe::sql() const {
  return fmt::format(
      "SELECT CONCAT_WS(CAST(0x01 AS BINARY), {}) a, CONCAT_WS(CAST(0x01 AS BINARY), {}, 0) b, "
      "CAST({} AS BINARY) c, _ascii'd' d LIMIT 1",
      fmt::join(fixed_items(), ","), fmt::join(carried_items(), ","), sql::identity_sql(server_.flavor));
}

Probe::Found Probe::parse(const wire::ResultSet& answer, wire::Capabilities capabilities,
                          std::string_view origin) const {
  const std::vector<wire::ResultColumn> columns = answer.columns();
  const auto row = wire::first_frame(answer.rows);
  std::vector<wire::Cell> raw;
  if (columns.size() != 4 || !row || !wire::decode_row(row->payload, columns, false, raw) || !raw[2])
    return {};
  const std::vector<std::string> cells = first_row(answer);

  std::string_view rest = cells[0], shaping;
  std::array<std::string_view, named_items> fixed;
  for (std::size_t item = 0; item < named_items; ++item) {
    if (item == account_item) shaping = rest;
    const auto value = take_value(rest);
    if (!value) return {};
    fixed.at(item) = *value;
  }
  std::vector<std::string_view> values;
  rest = cells[1];
  for (const CarriedVariable& variable : carried_variables()) {
    const auto value = name_on_server(variable.name, facts_).empty() ? Values::absent : take_value(rest);
    if (!value) return {};
    values.push_back(*value);
  }
  if (rest != "0") return {};

  std::string_view& results = values[*carried_index("character_set_results")];
  Settings settings{.server = cache::server_id(*raw[2]),
                    .account = std::string(fixed[account_item]),
                    .roles = std::string(fixed[roles_item]),
                    .character_set_results = std::string(results == Values::null ? "" : results),
                    .time_zone = std::string(fixed[system_zone_item]),
                    .binlog_format = std::string(fixed[log_format_item]),
                    .logs_writes = count_in(fixed[log_bin_item]) != 0,
                    .ordinary_writes = count_in(fixed[insert_id_item]) == 0,
                    .reports_transaction = (capabilities & wire::capability::session_track) != 0,
                    .waits_for_cluster = count_in(fixed[galera_item]) != 0,
                    .has_init_connect = count_in(fixed[init_connect_item]) != 0};
  boost::algorithm::unhex(fixed[schema_item], std::back_inserter(settings.schema));
  const std::string results_collation = std::to_string(columns.back().collation);
  if (results != Values::null) results = results_collation;
  derive(settings, values, server_);
  values[*carried_index("autocommit")] = settings.autocommit ? "1" : "0";
  settings.values = Values(values);

  std::string keyed(1, entry_format);
  wire::put_lenenc_string(keyed, *raw[2]);
  const std::size_t after_server = keyed.size();
  wire::put_fixed(keyed, capabilities & wire::capability::shaping, 8);
  wire::put_lenenc_string(keyed, origin);
  wire::put_lenenc_string(keyed, shaping);
  const auto digest = [](const std::string& text) { return cache::digest(text, policy::Hash::sha256); };
  settings.fixed = digest(keyed + std::string(fixed[log_bin_item].data(), shaping.data()));
  settings.state = digest(settings.fixed + settings.values.text() + settings.schema);
  for (std::size_t i = 0; i < values.size(); ++i)
    if (carried_variables()[i].shapes_results) wire::put_lenenc_string(keyed, values[i]);
  settings.digest = digest(keyed + settings.time_zone);
  settings.likeness = digest(keyed.substr(after_server) + settings.time_zone);
  return {std::make_shared<const Settings>(std::move(settings)), count_in(fixed[found_rows_item]),
          count_in(fixed[max_statements_item])};
}

}  // namespace rowstash::session
