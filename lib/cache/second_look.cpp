#include "cache/second_look.hpp"

#include <fmt/format.h>

#include "cache/tags.hpp"
#include "cache/use_rules.hpp"
#include "sql/footprint_text.hpp"

namespace rowstash::cache {
namespace {

using Obstacle = Culprit::Obstacle;

/// Passes over the rows that touched none of a use's tags, at a glance.
class RowFilter {
 public:
  RowFilter(const sql::TableUse& use, const UseTags& tags) : columns_(mask_of_read(use)) {
    constexpr std::size_t most_worth_testing = 32;
    if (tags.pinned && tags.tags.size() <= most_worth_testing)
      for (const Tag tag : std::span(tags.tags).subspan(1)) values_.push_back(filter_bits(tag));
  }

  ColumnMask columns() const { return columns_; }
  bool passes(const PastRow& row) const {
    const auto may_have = [&](std::uint64_t bits) { return (row.filter & bits) == bits; };
    return (row.verb != RowVerb::update || (row.columns & columns_) != 0) &&
           (values_.empty() || std::ranges::any_of(values_, may_have));
  }

 private:
  ColumnMask columns_;
  std::vector<std::uint64_t> values_;
};

class Looker {
 public:
  Looker(const BoundRead& read, const Entry& entry, Stamp from, const Ledger& ledger)
      : read_(read),
        entry_(entry),
        from_(from),
        ledger_(ledger),
        time_left_(std::clamp(entry.cost, least_look_time, most_look_time)) {}

  // How far the log has come is read first, since it vouches only for the rows and touches that came before.
  Look look() {
    const Time synced = ledger_.synced();
    const Stamp complete = ledger_.history().complete();
    for (std::size_t use = 0; use < read_.footprint().uses.size(); ++use)
      if (auto culprit = objection_of(use)) return {.culprit = std::move(*culprit)};
    if (!ledger_.fresh(from_, {})) return {};
    if (!look_.probe.empty())
      look_.outcome = Look::Outcome::needs_probe;
    else
      look_.outcome =
          probe_ended_ && synced <= *probe_ended_ ? Look::Outcome::needs_sync : Look::Outcome::harmless;
    look_.goes_only_forward = goes_only_forward_;
    look_.through =
        complete.life == from_.life ? std::max(complete.position, from_.position) : from_.position;
    return std::move(look_);
  }

 private:
  /// It goes on past a change that a probe may clear, as another may make the probe pointless.
  std::optional<Culprit> objection_of(std::size_t position) {
    const sql::TableUse& use = read_.footprint().uses[position];
    const UseTags tags = use_tags(read_, use);
    if (ledger_.fresh(from_, tags.tags)) return std::nullopt;
    if (!ledger_.fresh(from_, {})) return Culprit{};
    const Tag bulk[] = {bulk_tag(use.table->name)};
    if (!ledger_.fresh(from_, bulk)) return Culprit{Obstacle::without_rows, position};
    const RowFilter filter(use, tags);
    const History::Gap gap =
        ledger_.history().since(table_tag(use.table->name), from_, filter.columns(), runs_);
    if (gap != History::Gap::none)
      return Culprit{gap == History::Gap::not_kept ? Obstacle::not_kept : Obstacle::overrun, position};

    UseRules rules(read_, entry_, position);
    for (const History::Run& run : runs_) {
      time_left_ -= std::chrono::nanoseconds(2 * run.rows.size());
      for (const PastRow& row : run.rows) {
        if (!filter.passes(row)) continue;
        std::optional<Culprit> culprit = rules.objection(row);
        if (culprit && (rules.helpful_probe().empty() || entry_.probes.size() >= most_probes)) return culprit;
        if (culprit && look_.probe.empty())
          look_ = {.probe = rules.helpful_probe(), .culprit = std::move(*culprit)};
        if (rules.spent() > time_left_) return Culprit{Obstacle::too_costly, position};
      }
      if (rules.spent() > time_left_) return Culprit{Obstacle::too_costly, position};
    }
    time_left_ -= rules.spent();
    goes_only_forward_ = goes_only_forward_ || rules.goes_only_forward();
    probe_ended_ = std::max(probe_ended_, rules.relies_on_probe());
    return std::nullopt;
  }

  const BoundRead& read_;
  const Entry& entry_;
  const Stamp from_;
  const Ledger& ledger_;
  std::chrono::nanoseconds time_left_;
  std::optional<Time> probe_ended_;
  bool goes_only_forward_ = false;
  std::vector<History::Run> runs_;
  Look look_;
};

std::string change_in_words(const Culprit& culprit, const sql::Table& table) {
  const std::string name = table.name.schema + '.' + table.name.name;
  if (culprit.obstacle < Obstacle::columns_only) return "a change to " + name;
  if (culprit.verb != RowVerb::update)
    return (culprit.verb == RowVerb::insert ? "an insert into " : "a delete from ") + name;
  std::vector<std::string_view> columns;
  columns.reserve(culprit.columns.size());
  for (const std::size_t column : culprit.columns) columns.emplace_back(table.columns[column].name);
  return fmt::format("an update of {} in {}", fmt::join(columns, ", "), name);
}

std::string obstacle_in_words(const Culprit& culprit, const BoundRead& read) {
  const sql::TableUse& use = read.footprint().uses[culprit.use];
  std::vector<std::string> conditions;
  for (const sql::Predicate& condition : use.conditions)
    conditions.push_back(read.text().describe(condition, *use.table));
  std::string meets = conditions.empty() ? "the statement has no condition on that table alone"
                                         : fmt::format("the row meets {}", fmt::join(conditions, "; "));
  switch (culprit.obstacle) {
    case Obstacle::not_kept:
      return "there is no history of it";
    case Obstacle::without_rows:
      return "its rows are not known, as after a bulk write, a cascade or a statement that was logged as "
             "text";
    case Obstacle::overrun:
      return "the history no longer reaches back to it";
    case Obstacle::too_costly:
      return "there have been too many to look at in the time that the read takes";
    case Obstacle::columns_only:
      return "the read has warnings, compares unlike types, has arithmetic that may fail or is under an "
             "unusual sql_mode, so only a change to columns that are not read is harmless";
    case Obstacle::may_warn:
      return "the server may warn of the row as it tests the conditions";
    case Obstacle::undecided:
      return "only the server can tell whether the row meets " +
             read.text().describe(*culprit.condition, *use.table);
    case Obstacle::within_limit:
      return meets + ", and by ORDER BY the row may come within the LIMIT";
    case Obstacle::joins:
      return fmt::format("{}, and its {} may have a partner in the join", meets,
                         use.table->columns[use.far_side.value_or(sql::FarSide{}).column].name);
    default:
      return meets;
  }
}

}  // namespace

Look second_look(const BoundRead& read, const Entry& entry, Stamp from, const Ledger& ledger) {
  return Looker(read, entry, from, ledger).look();
}

std::string describe(const Culprit& culprit, const BoundRead& read) {
  if (culprit.obstacle == Obstacle::everything) return "a change that may concern every table";
  return change_in_words(culprit, *read.footprint().uses[culprit.use].table) + ": " +
         obstacle_in_words(culprit, read);
}

}  // namespace rowstash::cache
