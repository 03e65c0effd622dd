#include "advice/advice.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "advice/statement_text.hpp"
#include "policy/config.hpp"
#include "policy/rules.hpp"
#include "policy/values.hpp"
#include "sql/quote.hpp"

namespace rowstash::advice {
namespace {

using policy::format_duration;

constexpr double least_share = 0.01, least_trips = 4;
/// Serving old results is not worth less than this, and nor is naming a cause that no setting mends.
constexpr double large_share = 0.1;
constexpr std::size_t longest_statement = 300, most_shapes_in_rule = 64;

/// The first step that gains at least this share of what the last does.
std::size_t least_step(const Tally& tally, double enough) {
  const auto is_enough = [&](const Gain& gain) { return gain.time >= enough * tally.gains.back().time; };
  return static_cast<std::size_t>(std::ranges::find_if(tally.gains, is_enough) - tally.gains.begin());
}

std::string in_megabytes(std::size_t bytes) {
  return fmt::format("{}MB", bytes >> 20);
}

std::string name_in_rule(const std::string& name) {
  const bool is_plain = name.find_first_of(".`") == std::string::npos;
  return is_plain ? name : sql::quote_name(name);
}

/// The lines that make a new rule hold only where `rule` does, and keep what that sets.
std::string lines_like(const policy::Rule& rule, const policy::Policy& defaults, policy::Duration max_stale) {
  std::string lines;
  const auto add_list = [&](std::string_view name, const std::vector<std::string>& items) {
    std::vector<std::string> quoted(items.size());
    std::ranges::transform(items, quoted.begin(), policy::in_quotes);
    if (!items.empty()) lines += fmt::format("\n{} = [{}]", name, fmt::join(quoted, ", "));
  };
  std::vector<std::string> tables;
  tables.reserve(rule.tables.size());
  for (const sql::TableName& table : rule.tables)
    tables.push_back(name_in_rule(table.schema) + '.' + name_in_rule(table.name));
  add_list("tables", tables);
  add_list("users", rule.users);
  add_list("schemas", rule.schemas);
  if (rule.match) lines += "\nmatch = " + policy::in_quotes(rule.match->pattern());
  const policy::Policy& own = rule.policy;
  if (own.ttl != defaults.ttl)
    lines += fmt::format("\nttl = {:?}", format_duration(std::max(own.ttl, max_stale)));
  if (own.layout != defaults.layout) lines += fmt::format("\nlayout = {:?}", policy::name_of(own.layout));
  if (own.paging != defaults.paging) lines += fmt::format("\npaging = {}", own.paging);
  if (own.hold_rows != defaults.hold_rows) lines += fmt::format("\nhold_rows = {}", own.hold_rows);
  if (own.replicas != defaults.replicas) lines += fmt::format("\nreplicas = {}", own.replicas);
  if (own.if_down != defaults.if_down) lines += fmt::format("\nif_down = {:?}", format_duration(own.if_down));
  return lines;
}

class Adviser {
 public:
  Adviser(const policy::Config& config, Logged logged, const Candidate& candidate, const Tally& tally)
      : config_(config), logged_(logged), candidate_(candidate), tally_(tally) {}

  /// With no gain, if the change is not to be advised.
  Advice advise() const {
    if (candidate_.rule > config_.rules.size()) return {};
    switch (candidate_.kind) {
      case Tuning::ttl:
        return longer_ttl();
      case Tuning::memory:
        return more_memory();
      case Tuning::row_memory:
        return more_row_memory();
      case Tuning::history:
        return more_history();
      case Tuning::binary_log:
        return binary_log();
      case Tuning::relaxed:
        return relaxed();
      case Tuning::pool:
        return pool();
      case Tuning::replicas:
        return replicas();
      default:
        return {};
    }
  }

  /// The tally is the sum of those of these shapes, of which the first gains most.
  Advice max_stale(const std::vector<session::ShapeNamePtr>& shapes) const {
    if (candidate_.rule > config_.rules.size() || present().ttl.count() == 0) return {};
    const std::size_t step = least_step(tally_, 0.66);
    const std::string age = format_duration(max_stale_steps[step]);
    const std::size_t rule = candidate_.rule;
    const std::string kept =
        rule == 0 ? "" : lines_like(config_.rules[rule - 1], config_.cache.defaults, max_stale_steps[step]);
    std::vector<std::string> ids(shapes.size());
    std::ranges::transform(shapes, ids.begin(),
                           [](const auto& one) { return policy::format_shape_id(one->id); });
    std::ranges::sort(ids);
    return {
        .kind = "max_stale",
        .gain = tally_.gains[step],
        .finding =
            fmt::format("Writes or the clock keep sending {} to the server: {}",
                        shapes.size() == 1 ? "this read" : fmt::format("{} reads like this", shapes.size()),
                        shortened(*shapes.front(), longest_statement)),
        .setting = fmt::format("[[rule]]\nshapes = [\"{}\"]{}\nmax_stale = {:?}", fmt::join(ids, "\", \""),
                               kept, age),
        .apply = rule == 0 ? "Add it after any other rules, and reload."
                           : fmt::format("Add it just before rule {}, and reload.", rule),
        .gives_up = fmt::format("These reads may be {} old, but for their connection's own writes, and are "
                                "outside their transaction's snapshot.",
                                age)};
  }

 private:
  const policy::Policy& present() const {
    return candidate_.rule == 0 ? config_.cache.defaults : config_.rules[candidate_.rule - 1].policy;
  }

  /// For a setting that a rule has as well as [cache].
  Advice in_policy(Advice advice) const {
    advice.apply =
        candidate_.rule == 0
            ? "Put it under [cache], in place of any such line there, and reload."
            : fmt::format("Put it in rule {}, in place of any such line there, and reload.", candidate_.rule);
    return advice;
  }

  // A binary log vouches for a result at any age. Without one, the TTL bounds how wrong it can be.
  Advice longer_ttl() const {
    const bool is_vouched = logged_ != Logged::no_binary_log;
    const std::size_t step = least_step(tally_, is_vouched ? 0.95 : 0.66);
    const std::string ttl = format_duration(ttl_steps[step]);
    return in_policy(
        {.kind = "ttl",
         .gain = tally_.gains[step],
         .finding = fmt::format("Results expire after {} and are read again unchanged.",
                                format_duration(present().ttl)),
         .setting = fmt::format("ttl = {:?}", ttl),
         .gives_up =
             is_vouched ? fmt::format("A change that the binary log lacks, as under sql_log_bin = 0 straight "
                                      "on the server, may take {} to show. Results stay in Redis longer.",
                                      ttl)
                        : fmt::format("There is no binary log, so a write that bypasses Rowstash may take "
                                      "{} to show.",
                                      ttl)});
  }

  Advice more_memory() const {
    const std::size_t step = least_step(tally_, 0.8);
    const std::string size = in_megabytes(memory_step(config_.cache.memory, step));
    return {.kind = "memory",
            .gain = tally_.gains[step],
            .finding = "Results are dropped for lack of room and are read again unchanged.",
            .setting = fmt::format("memory = {:?}", size),
            .apply = "Put it under [cache], in place of any such line there, and restart Rowstash.",
            .gives_up = fmt::format("Each proxy may take {} for results.", size)};
  }

  Advice more_row_memory() const {
    const std::size_t step = least_step(tally_, 0.8);
    const std::string size = in_megabytes(memory_step(config_.cache.row_memory, step));
    return {
        .kind = "row_memory",
        .gain = tally_.gains[step],
        .finding = "Reads that could be computed go to the server, as there is no room to hold their rows.",
        .setting = fmt::format("row_memory = {:?}", size),
        .apply = "Put it under [cache], in place of any such line there, and restart Rowstash.",
        .gives_up = fmt::format(
            "Each proxy may take {} for rows, and reads them from the server once an hour.", size)};
  }

  Advice more_history() const {
    const std::string size = in_megabytes(std::max(4 * config_.cache.history, policy::Cache().history));
    return {.kind = "history",
            .gain = tally_.gains[0],
            .finding =
                "Writes evict results that they do not change, as the history does not reach back to them.",
            .setting = fmt::format("history = {:?}", size),
            .apply = "Put it under [cache], in place of any such line there, and restart Rowstash.",
            .gives_up = fmt::format("Each proxy may take {} for row changes.", size)};
  }

  Advice binary_log() const {
    const bool is_on = logged_ == Logged::statements;
    return {
        .kind = "binary_log",
        .gain = tally_.gains[0],
        .finding = fmt::format("Each write evicts all reads of its tables, changed or not, as {}.",
                               is_on ? "it is logged without its rows" : "no binary log is followed"),
        .setting = fmt::format("[mysqld]\n{}binlog_format = ROW", is_on ? "" : "log_bin\n"),
        .apply =
            "Set it in the server's option file, and restart the server and then Rowstash. "
            "rowstash --check names any grant that is missing.",
        .gives_up =
            "The server writes each changed row to disk once more, and keeps it until the log is purged."};
  }

  Advice relaxed() const {
    return in_policy(
        {.kind = "relaxed",
         .gain = tally_.gains[0],
         .finding =
             "Under REPEATABLE READ, cached reads still go to the server for their transaction's snapshot.",
         .setting = R"(transactions = "relaxed")",
         .gives_up = "Two reads of one transaction may see different states, as under READ COMMITTED."});
  }

  Advice replicas() const {
    return in_policy(
        {.kind = "replicas",
         .gain = tally_.gains[0],
         .finding = "Misses go to the writable host, though a replica has every change that matters to them.",
         .setting = "replicas = true",
         .gives_up = "Each pool opens connections to each replica too, whose rows must be a true copy."});
  }

  // The pool's own connections must log in too.
  Advice pool() const {
    const auto size = static_cast<double>(policy::PoolSettings().size);
    const Gain& all = tally_.gains[0];
    if (all.trips < 2 * size) return {};
    return {.kind = "pool",
            .gain = {all.trips - size, all.time * (1 - size / all.trips)},
            .finding = fmt::format("The user {:?} keeps logging in to the server.", candidate_.user),
            .setting = fmt::format("[[pool]]\nuser = {}\npassword = \"PASSWORD\"",
                                   policy::in_quotes(candidate_.user)),
            .apply = "Add it with the account's password, and reload.",
            .gives_up =
                fmt::format("Rowstash holds that password and checks logins itself. The account's clients "
                            "share {} server connections, and may wait for one.",
                            policy::PoolSettings().size)};
  }

  const policy::Config& config_;
  const Logged logged_;
  const Candidate& candidate_;
  const Tally& tally_;
};

// An app that reads back what it writes may do so on another of its connections, where an old result would
// lose the write. So no read of such a table is to be served old.
bool is_read_back(const Evidence& evidence, const session::ShapeName& shape) {
  return std::ranges::any_of(evidence.tallies(), [&](const auto& each) {
    const Tally& other = each.second;
    return other.after_own_write > large_share * other.gains.back().trips &&
           std::ranges::find_first_of(shape.tables, other.shape->tables) != shape.tables.end();
  });
}

// The reads of one page must age together, so one rule names all that would gain, however little.
std::vector<Advice> advise_max_stale(const Evidence& evidence, const policy::Config& config, Logged logged) {
  std::map<std::size_t, std::vector<const Tally*>> by_rule;
  for (const auto& [candidate, tally] : evidence.tallies())
    if (candidate.kind == Tuning::max_stale && !is_read_back(evidence, *tally.shape))
      by_rule[candidate.rule].push_back(&tally);
  std::vector<Advice> list;
  for (auto& [rule, tallies] : by_rule) {
    std::ranges::sort(tallies, std::greater(), [](const Tally* tally) { return tally->gains.back().time; });
    tallies.resize(std::min(tallies.size(), most_shapes_in_rule));
    Tally sum;
    std::vector<session::ShapeNamePtr> shapes;
    for (const Tally* tally : tallies) {
      sum.add_gains(*tally);
      shapes.push_back(tally->shape);
    }
    list.push_back(Adviser(config, logged, {Tuning::max_stale, rule}, sum).max_stale(shapes));
  }
  return list;
}

std::vector<Advice> name_other_causes(const Evidence& evidence) {
  std::multimap<double, Advice, std::greater<>> by_share;
  for (const auto& [candidate, tally] : evidence.tallies()) {
    const Gain& all = tally.gains[0];
    if (candidate.kind != Tuning::none || all.trips < least_trips) continue;
    const double share = all.time / std::max(evidence.spent(), all.time);
    if (share < large_share) continue;
    Advice advice{.kind = "none",
                  .finding = fmt::format("{:.0f}% of the server's time goes to ", 100 * share)};
    if (!tally.shape) {
      advice.finding += "writes, and other statements that are no reads.";
      advice.apply = "A cache cannot spare it these.";
    } else {
      advice.finding += fmt::format("reads that miss with the reason {}, such as: {}", candidate.code,
                                    shortened(*tally.shape, longest_statement));
      advice.apply = fmt::format("No setting is advised: {}.",
                                 tally.remedy.empty() ? tally.shape->refusal.reason : tally.remedy);
    }
    by_share.emplace(share, std::move(advice));
  }
  std::vector<Advice> list;
  list.reserve(by_share.size());
  for (auto& each : by_share) list.push_back(std::move(each.second));
  return list;
}

}  // namespace

std::vector<Advice> advise(const Evidence& evidence, const policy::Config& config, Logged logged) {
  std::vector<Advice> list = advise_max_stale(evidence, config, logged);
  for (const auto& [candidate, tally] : evidence.tallies())
    list.push_back(Adviser(config, logged, candidate, tally).advise());
  std::erase_if(list, [](const Advice& advice) { return advice.gain.trips < least_trips; });
  for (Advice& advice : list) advice.share = advice.gain.time / std::max(evidence.spent(), advice.gain.time);
  std::erase_if(list, [](const Advice& advice) {
    return advice.share < (advice.kind == "max_stale" ? large_share : least_share);
  });
  std::ranges::stable_sort(list, std::greater(), [](const Advice& advice) { return advice.gain.time; });
  list.resize(std::min(list.size(), most_advice));
  if (list.empty())
    list.push_back({.kind = "none",
                    .finding = "No change to the settings would save the server much, by the traffic so far.",
                    .apply = "Leave them as they are."});
  std::ranges::move(name_other_causes(evidence), std::back_inserter(list));
  return list;
}

}  // namespace rowstash::advice
