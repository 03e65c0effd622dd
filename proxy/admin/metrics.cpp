#include "proxy/admin/metrics.hpp"

#include <fmt/format.h>

#include <numeric>

#include "mysql/own_statements.hpp"
#include "proxy/admin/held_rows.hpp"
#include "proxy/admin/hosts.hpp"
#include "proxy/admin/top.hpp"
#include "proxy/worker.hpp"
#include "session/reasons.hpp"

namespace rowstash::proxy::admin {
namespace {

using Seconds = std::chrono::duration<double>;

struct Sample {
  std::string suffix;  ///< What follows the metric's name, labels included.
  double value = 0;
};

struct Family {
  std::string_view name, help;
  std::vector<Sample> samples;
  bool is_histogram = false;

  std::string_view type() const {
    if (is_histogram) return "histogram";
    return name.ends_with("_total") ? "counter" : "gauge";
  }
};

Family single(std::string_view name, std::string_view help, auto value) {
  return {name, help, {{"", static_cast<double>(value)}}};
}

Sample labelled(std::string_view label, std::string_view word, std::uint64_t value) {
  return {fmt::format(R"({{{}="{}"}})", label, word), static_cast<double>(value)};
}

Family hits_by_tier(const Counters& counters) {
  constexpr std::string_view tiers[] = {"memory", "redis", "shared", "shortcut", "rows"};
  Family family{"hits_total", "Reads answered without the server."};
  for (std::size_t i = 0; i < counters.hits.size(); ++i)
    family.samples.push_back(labelled("tier", tiers[i], counters.hits[i]));
  return family;
}

Family misses_by_reason(const Counters& counters) {
  auto misses = counters.misses;
  misses.try_emplace(session::reason::absent.code);  // So that the metric exists before the first miss.
  Family family{"misses_total", "Reads that went to the server."};
  for (const auto& [code, count] : misses) family.samples.push_back(labelled("reason", code, count));
  return family;
}

Family answered_by_kind(const Counters& counters) {
  Family family{"answered_total", "Commands that were answered as the server had answered them before."};
  for (std::size_t i = 1; i < counters.answered.size(); ++i)
    family.samples.push_back(labelled("kind", session::local_names[i], counters.answered[i]));
  return family;
}

Family flushes_by_cause(const cache::Flushes& flushes) {
  Family family{"cache_flushes_total", "Times that every cached result was made stale."};
  for (std::size_t i = 0; i < cache::Flushes::words.size(); ++i)
    family.samples.push_back(labelled("cause", cache::Flushes::words[i].label, flushes.count(i)));
  return family;
}

std::uint64_t own_statement_count() {
  std::uint64_t count = 0;
  for (const auto& [name, job] : mysql::own_statements()) count += job.timings.count();
  return count;
}

Family histogram(std::string_view name, std::string_view help, const Latency& latency) {
  Family family{.name = name, .help = help, .is_histogram = true};
  std::uint64_t count = 0;
  for (std::size_t i = 0; i < Latency::bucket_count; ++i) {
    count += latency.buckets[i];
    const bool last = i + 1 == Latency::bucket_count;
    const std::string end =
        last ? "+Inf" : fmt::to_string(static_cast<double>(std::uint64_t{1} << 2 * i) / 1e6);
    family.samples.push_back({fmt::format(R"(_bucket{{le="{}"}})", end), static_cast<double>(count)});
  }
  family.samples.push_back({"_sum", Seconds(latency.sum).count()});
  family.samples.push_back({"_count", static_cast<double>(count)});
  return family;
}

std::string label_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') escaped += '\\';
    escaped += c == '\n' ? 'n' : c;
  }
  return escaped;
}

void add_pool_metrics(const std::vector<backend::PoolUsage>& pools, std::vector<Family>& families) {
  using Usage = backend::PoolUsage;
  const auto sample = [](const Usage& pool, std::string_view labels, auto value) {
    return Sample{fmt::format(R"({{pool="{}"{}}})", label_text(pool.user), labels),
                  static_cast<double>(value)};
  };
  const auto add = [&](std::string_view name, std::string_view help, auto value) {
    families.push_back({name, help});
    for (const Usage& pool : pools)
      families.back().samples.push_back(sample(pool, "", std::invoke(value, pool)));
  };
  const auto add_by_reason = [&](std::string_view name, std::string_view help, auto counts) {
    families.push_back({name, help});
    for (const Usage& pool : pools)
      for (std::size_t i = 1; i < session::tie_names.size(); ++i)
        families.back().samples.push_back(
            sample(pool, fmt::format(R"(,reason="{}")", session::tie_names[i]), (pool.*counts)[i]));
  };
  add("pool_size", "The most server connections that clients may hold.", &Usage::size);
  add("pool_clients", "Clients that are logged in with the pool's account.", &Usage::clients);
  families.push_back({"pool_connections", "Server connections that are borrowed or free."});
  for (const Usage& pool : pools) {
    families.back().samples.push_back(sample(pool, R"(,state="in_use")", pool.lent));
    families.back().samples.push_back(sample(pool, R"(,state="idle")", pool.idle));
  }
  add_by_reason("pool_tied_connections", "Those that a client keeps between commands.", &Usage::tied);
  add_by_reason("pool_ties_total", "Times that a client was tied.", &Usage::ties);
  add("pool_waiters", "Clients that wait for a connection.", &Usage::waiters);
  add("pool_borrows_total", "Requests for a connection.", &Usage::borrows);
  add("pool_waits_total", "Those that had to wait.", &Usage::waits);
  add("pool_wait_seconds_total", "Time that they waited.",
      [](const Usage& pool) { return Seconds(pool.waited).count(); });
  add("pool_timeouts_total", "Waits that reached max_wait.", &Usage::timeouts);
  add("pool_logins_total", "The proxy's own logins and changes of user.", &Usage::logins);
}

void add_host_metrics(const std::vector<HostFigures>& all, std::vector<Family>& families) {
  const auto add = [&](std::string_view name, std::string_view help, auto value,
                       std::string_view label = "") {
    families.push_back({name, help});
    for (const HostFigures& host : all) {
      const std::string_view word = label == "role" ? role_of(host) : name_of(host.replication);
      const std::string more = label.empty() ? "" : fmt::format(R"(,{}="{}")", label, word);
      families.back().samples.push_back({fmt::format(R"({{host="{}"{}}})", label_text(host.address), more),
                                         static_cast<double>(std::invoke(value, host))});
    }
  };
  const auto one = [](const HostFigures& /*host*/) { return 1; };
  add("host_role", "What each host is to this proxy.", one, "role");
  add("host_replication", "The state of its replication.", one, "state");
  add("host_lag_seconds", "How far it is behind its source; -1 if that is not known.",
      [](const HostFigures& host) { return host.lag.value_or(Seconds(-1)).count(); });
  add("host_can_take_over", "Whether it has the grants and the binary log to be followed.",
      [](const HostFigures& host) { return host.takeover_fault.empty(); });
  add("host_answers_reads", "Whether misses may go to it as a replica.",
      [](const HostFigures& host) { return host.read_fault.empty(); });
  add("host_reads_total", "Misses that it has answered as a replica.", &HostFigures::reads);
  add("host_retries_total", "Those that were meant for it, and that the followed server then answered.",
      &HostFigures::retries);
}

std::vector<Family> all_metrics(const Services& services, const Counters& counters) {
  constexpr std::string_view log_kinds[] = {"binary_log", "stream", "in_process"};
  const cache::Time now = cache::Clock::now();
  const cache::MemoryTier::Usage memory = services.memory.usage();
  const cache::History::Usage history = services.ledger.history().usage();
  const sql::CatalogPtr catalog = services.catalog.current().catalog;
  std::vector<Family> families = {
      hits_by_tier(counters),
      misses_by_reason(counters),
      answered_by_kind(counters),
      single("other_commands_total", "Writes and other commands that were relayed.", counters.other_commands),
      single("saved_seconds_total", "Time that the server once took over the results that were hit.",
             Seconds(counters.saved).count()),
      single("spent_seconds_total", "Time that the server took over clients' commands and logins.",
             Seconds(counters.spent).count()),
      single("would_save_seconds_total", "The part of that which only verify sent there.",
             Seconds(counters.would_save).count()),
      histogram("hit_seconds", "Time from a hit's arrival until its reply is sent.", counters.hit_latency),
      histogram("server_seconds", "The same for commands that went to the server.", counters.server_latency),
      single("writing_transaction_hits_total", "Hits in transactions that had written or locked rows.",
             counters.hits_after_locking),
      single("fills_total", "Results put into the cache.", counters.fills),
      single("probes_total", "Queries that the proxy added on clients' connections, each marked as a probe.",
             counters.probe_timings.count()),
      single("own_statements_total",
             "Statements and pings on the proxy's own connections, as for polling and the catalog.",
             own_statement_count()),
      {"second_looks_total",
       "Entries whose tags had been touched, by what the changes were found to be.",
       {labelled("found", "harmless", counters.harmless_looks),
        labelled("found", "stale", counters.stale_looks)}},
      {"old_hits_total",
       "Hits that only max_stale or if_down allowed, by cause.",
       {labelled("cause", "changed", counters.old_changed),
        labelled("cause", "lagging", counters.old_lagging), labelled("cause", "clock", counters.old_drifting),
        labelled("cause", "down", counters.old_down)}},
      single("refreshes_total", "Reads that the proxy ran on a pool's connection, ahead of any client.",
             counters.refreshes),
      single("needless_misses_total", "Misses whose result was that of the entry which they replaced.",
             counters.needless),
      single("history_bytes", "The size of the row changes that are kept for second looks.", history.bytes),
      single("history_rows", "Their number.", history.rows),
      single("history_dropped_rows_total", "Row changes dropped from the history for room.", history.dropped),
      single("verified_total", "Hits that were checked against the server.", counters.verified),
      single("mismatches_total", "Checked hits that differed with no write to explain it.",
             counters.mismatches),
      single("memory_entries", "Results in the memory tier.", memory.entries),
      single("memory_bytes", "Their size.", memory.bytes),
      single("memory_evictions_total", "Results dropped from the memory tier for room.", memory.evictions),
      {"change_log",
       "The change log that is followed.",
       {labelled("kind", log_kinds[static_cast<std::size_t>(services.log->kind())], 1)}},
      single("change_log_current", "Whether the change log allows hits now.", services.ledger.current(now)),
      single("change_log_lag_seconds", "Time since the change log was last known to be complete.",
             log_lag(services).count()),
      single("catalog_tables", "Tables in the catalog; 0 while it is being loaded.",
             catalog ? catalog->tables().size() : 0),
      single("connections", "Clients that are connected.", services.connections.load()),
      single("logins_total", "Logins that the server accepted.", counters.logins),
      single("failed_logins_total", "Logins that the server denied.", counters.failed_logins),
      single("refused_connections_total", "Clients turned away at the limit on connections.",
             services.connections_refused.load()),
      single("broken_connections_total", "Connections ended by a fault.", counters.broken_connections),
      single("uptime_seconds", "Time since the proxy started.", Seconds(now - services.started).count()),
      {"build_info", "The version of this program.", {labelled("version", ROWSTASH_VERSION, 1)}},
      flushes_by_cause(services.ledger.flushes()),
      single("reload_failures_total", "Reloads that kept the old configuration.",
             services.reload_failures.load()),
      single("last_reload_ok", "Whether the last reload, if any, was applied.",
             services.last_reload_ok.load()),
      single("server_up", "Whether the followed server answers.", is_server_up(services)),
      single("server_moves_total", "Times that the proxy began to follow another server.",
             services.catalog.server().moves()),
  };
  if (services.redis) {
    const redis::Health health = services.redis->health();
    const store::Counts stored = services.store->counts();
    families.insert(
        families.end(),
        {single("redis_up", "Whether Redis is reachable.", health.up),
         single("redis_errors_total", "Calls to Redis that failed.", health.errors),
         single("redis_fills_total", "Results stored in Redis.", stored.fills),
         single("redis_dropped_fills_total", "Results that Redis could not take.", stored.dropped_fills),
         single("redis_damaged_total", "Results found incomplete or damaged in Redis.", stored.damaged)});
  }
  for (const shortcut::Metric& metric : rows_metrics(services.held_rows.get()))
    families.push_back(single(metric.name, metric.help, metric.value));
  add_host_metrics(host_figures(services), families);
  if (const auto pools = services.pools.usage(); !pools.empty()) add_pool_metrics(pools, families);
  for (const auto& shortcut : services.shortcuts)
    for (const shortcut::Metric& metric : shortcut->metrics())
      families.push_back(single(metric.name, metric.help, metric.value));
  return families;
}

}  // namespace

io::Task<Counters> gather_counters(Services& services) {
  Counters sum;
  for (Worker* worker : services.workers) {
    const std::function<Counters()> copy = [worker] { return worker->state.counters; };
    const Counters counters = co_await io::ask_loop(worker->loop, copy);
    sum.add(counters);
  }
  co_return sum;
}

std::uint64_t total_hits(const Counters& counters) {
  return std::reduce(counters.hits.begin(), counters.hits.end());
}

std::uint64_t hits_sent_to_verify(const Counters& counters) {
  const auto found = counters.misses.find(session::reason::verified.code);
  return found != counters.misses.end() ? found->second : 0;
}

std::uint64_t total_count(const Latency& latency) {
  return std::reduce(latency.buckets.begin(), latency.buckets.end());
}

Seconds log_lag(const Services& services) {
  const cache::Time now = cache::Clock::now();
  return now - std::clamp(services.ledger.confirmed(), services.started, now);
}

std::string prometheus_text(const Services& services, const Counters& counters) {
  std::string text;
  for (const Family& family : all_metrics(services, counters)) {
    text += fmt::format("# HELP rowstash_{0} {1}\n# TYPE rowstash_{0} {2}\n", family.name, family.help,
                        family.type());
    for (const Sample& sample : family.samples)
      text += fmt::format("rowstash_{}{} {}\n", family.name, sample.suffix, sample.value);
  }
  return text;
}

shortcut::Report stats_report(const Services& services, const Counters& counters) {
  const auto share = [](auto part, auto whole) {
    return fmt::format("{:.4f}", whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0);
  };
  const std::chrono::nanoseconds saved = counters.saved + (is_trial(services) ? 1 : 0) * counters.would_save;
  shortcut::Report report{
      {"name", "value"},
      {{"hit_rate", share(total_hits(counters) + hits_sent_to_verify(counters), counters.reads())},
       {"saved_share", share(saved.count(), (counters.saved + counters.spent).count())},
       {"trial", is_trial(services) ? "1" : "0"}}};
  for (const Family& family : all_metrics(services, counters))
    for (const Sample& sample : family.samples)
      if (!sample.suffix.starts_with("_bucket"))
        report.rows.push_back(
            {std::string(family.name) + sample.suffix, fmt::format("{:.15g}", sample.value)});
  return report;
}

}  // namespace rowstash::proxy::admin
