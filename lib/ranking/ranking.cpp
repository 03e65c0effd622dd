#include "ranking/ranking.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "cache/judge.hpp"
#include "cache/recent.hpp"
#include "ranking/keeper.hpp"
#include "ranking/rows.hpp"
#include "shortcut/permit.hpp"
#include "sql/text.hpp"

namespace rowstash::ranking {
namespace {

using shortcut::Answer;
using shortcut::Channel;
using shortcut::OfferedStatement;

constexpr std::size_t remembered_permits = 4096;
/// It is as long as any hit waits, since the server is slow at what a ranking answers.
constexpr std::chrono::milliseconds patience_for_log{100};

/// The server has answered a statement of this shape for this account, with these columns.
struct KnownShape {
  std::shared_ptr<const wire::ResultSet> columns;
  shortcut::Permit permit;
};

/// A column's name is its text, literals included.
std::string permit_key(const OfferedStatement& statement, const Match& match) {
  std::string key = statement.context;
  wire::put_lenenc_string(key, match.select_text);
  return key + statement.request.scan.shape;
}

/// Why this connection cannot be answered from a ranking now; or empty.
std::string_view connection_fault(const OfferedStatement& statement) {
  if (statement.context.empty()) return session::reason::no_settings.advice;
  if (statement.access.no_hit != nullptr) return statement.access.no_hit->advice;
  if (statement.access.pinned)
    return "the transaction reads from a snapshot, and a ranking is of the present";
  const session::Settings& settings = *statement.settings;
  const std::string& results = settings.character_set_results;
  const bool alters_replies = settings.limits_selects || results == "ucs2" || results.starts_with("utf16") ||
                              results == "utf32" || settings.sql_mode.find("PAD_CHAR") != std::string::npos;
  return alters_replies ? "sql_select_limit, PAD_CHAR_TO_FULL_LENGTH or a wide character set is in use" : "";
}

class Rankings final : public shortcut::Shortcut {
 public:
  Rankings(std::vector<policy::Ranking> rankings, const Inputs& inputs)
      : rankings_(std::move(rankings)), inputs_(inputs) {
    if (inputs_.redis == nullptr)
      lack_ = "rankings need Redis, and none is configured";
    else if (inputs_.log.rows() == nullptr)
      lack_ = "rankings need the binary log, which is not being followed";
    if (!lack_.empty()) {
      spdlog::warn("{}; their reads are cached as any others are", lack_);
      return;
    }
    for (const policy::Ranking& ranking : rankings_)
      keepers_.push_back(std::make_unique<Keeper>(ranking, inputs_));
  }

  bool concerns(const sql::Analysis& analysis, const policy::Policy& /*policy*/) const override {
    if (analysis.kind != sql::Kind::select || analysis.wrapped || analysis.refusal ||
        analysis.tables.size() != 1)
      return false;
    const sql::TableName& table = analysis.tables[0];
    return std::any_of(rankings_.begin(), rankings_.end(), [&](const policy::Ranking& ranking) {
      return sql::same_word(ranking.table.name, table.name) &&
             sql::same_word(ranking.table.schema, table.schema);
    });
  }
  bool only_speeds_reads() const override { return true; }

  io::Task<Answer> answer(const OfferedStatement& statement, Channel& channel) override {
    std::size_t index = 0;
    const auto match = lack_.empty() ? find_match(statement, index) : std::nullopt;
    if (!match) co_return shortcut::Pass{};
    Answer answer;
    if (connection_fault(statement).empty())
      answer = co_await answer_match(statement, *match, *keepers_[index], channel);
    if (std::holds_alternative<shortcut::Rows>(answer)) ++answers_;
    if (std::holds_alternative<shortcut::Pass>(answer)) ++passed_;
    co_return answer;
  }

  void explain(const OfferedStatement& statement, shortcut::Report& report) const override {
    const auto add = [&](const char* item, std::string value) {
      report.rows.push_back({item, std::move(value)});
    };
    if (!lack_.empty()) return add("ranking", fmt::format("no: {}", lack_));
    std::size_t index = 0;
    const auto match = find_match(statement, index);
    if (!match) return add("ranking", "no: " + mismatch(statement));

    const std::string_view fault = connection_fault(statement);
    const char* const kind = match->query.page ? "a page" : "a count";
    add("ranking",
        fault.empty() ? fmt::format("{} by {}", kind, rankings_[index].score) : fmt::format("no: {}", fault));
    add("ranking_state", keepers_[index]->condition());
    add("ranking_key", fmt::format("{}:{}", keepers_[index]->sets().key(), match->query.group.name));
    if (match->query.page && match->query.ties == Ties::unknown)
      add("ranking_ties",
          "a page with a tie goes to the server; order by the score and then an integer primary key");
    if (!permitted_columns(statement, permit_key(statement, *match)))
      add("ranking_first_use", "the server answers this account's first statement of the shape");
  }

  std::vector<shortcut::Metric> metrics() const override {
    std::uint64_t ready = 0, builds = 0, changes = 0;
    for (const auto& keeper : keepers_) {
      ready += keeper->is_ready() ? 1 : 0;
      builds += keeper->builds();
      changes += keeper->changes_applied();
    }
    const auto of = [](std::uint64_t count) { return static_cast<double>(count); };
    return {{"rankings", "Rankings that are configured.", of(rankings_.size())},
            {"rankings_current", "Those that are built and current.", of(ready)},
            {"ranking_answers_total", "Reads answered from a ranking.", of(answers_)},
            {"ranking_passed_total", "Reads of a ranking's form that it could not answer.", of(passed_)},
            {"ranking_builds_total", "Rankings that this proxy built from their table.", of(builds)},
            {"ranking_changes_total", "Changes that this proxy applied to rankings.", of(changes)}};
  }

 private:
  std::optional<Match> find_match(const OfferedStatement& statement, std::size_t& index) const {
    const session::Request& request = statement.request;
    if (!statement.catalog || !statement.analysis.tree || statement.settings == nullptr ||
        request.scan.hints.skip)
      return std::nullopt;
    const bool in_utc = sql::TimeZone::named(statement.settings->time_zone).offset == 0;
    for (index = 0; index < rankings_.size(); ++index)
      if (auto match = match_read(*statement.analysis.tree, {request.scan, request.parameters},
                                  RankedTable::of(rankings_[index], *statement.catalog), in_utc))
        return match;
    return std::nullopt;
  }

  std::string mismatch(const OfferedStatement& statement) const {
    for (const policy::Ranking& ranking : rankings_) {
      if (!statement.catalog) break;
      const RankedTable ranked = RankedTable::of(ranking, *statement.catalog);
      const bool is_its_table = ranked.table != nullptr && ranked.table->name == statement.analysis.tables[0];
      if (is_its_table && !ranked.fault.empty()) return ranked.fault;
    }
    return "it is not a count or a page by the score, with only the group and the score in its conditions";
  }

  std::shared_ptr<const wire::ResultSet> permitted_columns(const OfferedStatement& statement,
                                                           const std::string& key) const {
    KnownShape known = permits_.get(key);
    const bool holds = known.permit.has_same_privileges(statement, inputs_.ledger) &&
                       known.permit.has_same_definitions(statement, inputs_.ledger);
    return holds ? std::move(known.columns) : nullptr;
  }

  io::Task<> ask_server(const OfferedStatement& statement, const std::string& key, Channel& channel) {
    KnownShape learnt{nullptr, shortcut::Permit::take(statement, inputs_.ledger)};
    const Channel::Relayed reply = co_await channel.relay();
    if (!reply.result || reply.result->warnings != 0) co_return;
    learnt.columns = std::make_shared<const wire::ResultSet>(reply.result->without_rows());
    permits_.update(key, [&](KnownShape& known) { known = std::move(learnt); });
  }

  /// Gives whether the feed has told of every write that the answer must show, after a wait if need be. To
  /// the judge, the sets are an entry with no tags: the feed keeps them current, and the permit covers
  /// definitions.
  io::Task<bool> hear_writes(const OfferedStatement& statement) {
    const cache::Ledger& ledger = inputs_.ledger;
    cache::Demand demand{.ttl = std::chrono::hours(1), .barrier = statement.access.barrier};
    demand.unheard = ledger.unheard(statement.request.shape->definition_tags, statement.access.last_write);
    const auto judge_now = [&] {
      const cache::Time now = cache::Clock::now();
      const cache::Entry sets{.stamp = ledger.stamp(), .created = now, .expires = cache::Time::max()};
      demand.basis = {ledger.privilege_epoch(), statement.catalog_version};
      return cache::judge(sets, demand, ledger, statement.catalog_version, now);
    };
    const cache::Verdict verdict = judge_now();
    if (verdict != cache::Verdict::unsynced) co_return verdict == cache::Verdict::serve;
    if (demand.barrier >= ledger.synced())
      co_await inputs_.log.sync();
    else
      co_await inputs_.log.catch_up(patience_for_log);
    co_return judge_now() == cache::Verdict::serve;
  }

  io::Task<Answer> answer_match(const OfferedStatement& statement, const Match& match, Keeper& keeper,
                                Channel& channel) {
    const std::string key = permit_key(statement, match);
    const auto columns = permitted_columns(statement, key);
    if (!columns) {
      co_await ask_server(statement, key, channel);
      co_return shortcut::Done{};
    }
    if (!keeper.is_ready()) co_return shortcut::Pass{};
    const bool is_heard = co_await hear_writes(statement);
    // The log may just have told of a change to the table's definition, or to the account.
    if (!is_heard || !permitted_columns(statement, key)) co_return shortcut::Pass{};

    // Taken first, so that `wanted` covers every change up to it.
    cache::Stamp when = inputs_.ledger.stamp();
    const auto wanted = co_await keeper.catch_up();
    if (!wanted) co_return shortcut::Pass{};
    const Found found = co_await keeper.sets().find(match.query);
    const auto& state = found.state;
    if (!state || !state->is_exact() || state->life != wanted->life || state->life != when.life ||
        state->position < wanted->latest || state->signature != match.ranked.signature()) {
      keeper.report_loss();
      co_return shortcut::Pass{};
    }
    if (!found.is_exact) co_return shortcut::Pass{};
    when.position = std::max(when.position, state->position);

    auto result = std::make_shared<wire::ResultSet>(*columns);
    bool complete = add_known_rows(match, found, *result);
    if (!complete && match.query.page)
      complete = co_await add_fetched_rows(match, found, when, inputs_, channel, *result);
    if (!complete) co_return shortcut::Pass{};
    co_return shortcut::Rows{std::move(result),
                             {match.query.page ? std::min(match.query.page->offset, found.count) : 0}};
  }

  const std::vector<policy::Ranking> rankings_;
  const Inputs inputs_;
  std::string_view lack_;  ///< What all rankings lack. There are no keepers then.
  std::vector<std::unique_ptr<Keeper>> keepers_;
  cache::Recent<KnownShape> permits_{remembered_permits};
  std::atomic<std::uint64_t> answers_ = 0, passed_ = 0;
};

}  // namespace

std::unique_ptr<shortcut::Shortcut> open(const policy::Config& config, const Inputs& inputs) {
  if (config.rankings.empty()) return nullptr;
  return std::make_unique<Rankings>(config.rankings, inputs);
}

}  // namespace rowstash::ranking
