#include "proxy/admin/explain.hpp"

#include <fmt/format.h>

#include "cache/tags.hpp"
#include "engine/computing.hpp"
#include "policy/rules.hpp"
#include "policy/values.hpp"
#include "proxy/shortcut_offers.hpp"
#include "session/deferral.hpp"
#include "session/understanding.hpp"
#include "sql/footprint_text.hpp"

namespace rowstash::proxy::admin {
namespace {

/// Describes the understood statement in hand.
class Explanation {
 public:
  /// `sees_all`: the account may know what is inside the views that the statement reads.
  Explanation(Worker& worker, const session::Session& session, bool sees_all)
      : services_(worker.services),
        thread_(worker.state),
        session_(session),
        request_(session.request),
        shape_(request_.shape),
        policy_(engine::choose_policy(session, worker.config())),
        sees_all_(sees_all) {}

  io::Task<shortcut::Report> make() {
    const sql::Analysis& analysis = shape_->analysis;
    if (const session::Local kind = session::local_now(session_); kind != session::Local::none) {
      add("cached", "yes");
      add("answered", fmt::format("{}: its reply follows from the connection's state",
                                  session::local_names[static_cast<std::size_t>(kind)]));
      co_return std::move(report_);
    }
    const std::string obstacle = find_obstacle();
    add("cached", obstacle.empty() ? "yes" : "no");
    if (!obstacle.empty()) add("reason", obstacle);
    const bool is_cacheable = engine::is_cacheable(analysis, policy_);
    if (is_cacheable) add_policy();
    for (const auto& shortcut : services_.shortcuts)
      if (sees_all_ && shortcut->concerns(analysis, policy_))
        shortcut->explain(describe_statement(session_, thread_.shapes, policy_), report_);
    if (is_cacheable) co_await add_entry(obstacle.empty());
    if (is_cacheable) add("shape", policy::format_shape_id(shape_->name->id));
    co_return std::move(report_);
  }

  /// After make().
  bool is_served() const { return is_served_; }

 private:
  bool is_down() const { return request_.arrival.contact_lost_within(policy_.if_down).has_value(); }

  void add(std::string_view item, std::string_view value) {
    report_.rows.push_back({std::string(item), std::string(value)});
  }

  static std::string describe(const session::Reason& reason) {
    return fmt::format("{}: {}", reason.code, reason.advice);
  }

  std::string find_obstacle() const {
    if (const sql::Refusal& refusal = shape_->analysis.refusal;
        !engine::is_cacheable(shape_->analysis, policy_)) {
      if (sees_all_) return describe({refusal.code, refusal.reason});
      return "withheld: it reads a view whose inside this account may not see; ask with one that has SHOW "
             "VIEW, "
             "and SELECT on the view's tables";
    }
    if (policy_.ttl.count() == 0) return describe({session::reason::no_ttl.code, why_no_ttl()});
    const session::CacheAccess access = session::access(session_, *shape_, policy_);
    if (access.no_hit != nullptr && !access.may_pin) return describe(*access.no_hit);
    if (!request_.has_key || request_.types_changed()) return describe(session::reason::prepared);
    if (!services_.ledger.current(cache::Clock::now()) && policy_.max_stale.count() == 0 && !is_down())
      return describe(session::reason::lagging);
    if (!services_.memory.enabled() && !services_.store)
      return R"(nowhere: memory is "0" and there is no Redis; set either)";
    return "";
  }

  std::string why_no_ttl() const {
    using Hint = policy::Policy::Hint;
    if (policy_.hint == Hint::unreadable)
      return "the duration in its hint cannot be read; write it as in ttl=30s, and give max_stale neither "
             "strict nor a shorter ttl";
    if (policy_.hint != Hint::none) return "its own hint turns caching off; take that out";
    if (policy_.rule != 0)
      return fmt::format("rule {} gives it a ttl of zero; change that rule", policy_.rule);
    return "no rule matches it, and the default ttl is zero; give it a rule, or a hint with a ttl";
  }

  void add_policy() {
    const bool hinted = policy_.hint != policy::Policy::Hint::none;
    add("rule", policy_.rule == 0 ? "none" : fmt::to_string(policy_.rule));
    add("ttl", policy::format_duration(policy_.ttl) + (hinted ? " (by its hint)" : ""));
    add("layout", policy::name_of(policy_.layout));
    add("transactions", policy_.relaxed || policy_.max_stale.count() > 0 ? "relaxed" : "exact");
    if (policy_.strict) add("freshness", "strict");
    if (policy_.max_stale.count() > 0)
      add("freshness", "max_stale " + policy::format_duration(policy_.max_stale));
    if (policy_.if_down.count() > 0) add("freshness", "if_down " + policy::format_duration(policy_.if_down));
  }

  io::Task<> add_entry(bool is_cached) {
    const auto& tokens = request_.scan.tokens;
    const bool has_placeholders = std::any_of(tokens.begin(), tokens.end(), [](const sql::Token& token) {
      return token.kind == sql::Token::Kind::parameter;
    });
    if (sees_all_)
      for (const std::string& line :
           sql::FootprintText(*shape_->analysis.footprint, request_.scan, {}).describe())
        add("footprint", line);
    if (has_placeholders) {
      add("note", "its key and tags depend on the values of its parameters; write values in to see the tags");
      co_return;
    }
    const auto read = engine::plan_request(session_, policy_);
    if (read && services_.store) add("redis key", services_.store->redis_key(read->key, policy_.layout));
    const cache::BoundRead bound(*shape_->analysis.footprint, request_.scan, {},
                                 session_.client.settings->conventions);
    if (sees_all_)
      for (const std::string& tag : cache::describe_tags(bound)) add("tag", tag);
    else
      add("tag", "withheld: it reads a view whose inside this account may not see");
    if (!read || !is_cached) co_return;

    if (services_.ledger.unheard(shape_->definition_tags)) co_await services_.log->sync();
    engine::Examiner examiner(session_, thread_.shared, *read);
    std::string where = "in memory";
    cache::EntryPtr entry = examiner.in_memory(cache::Clock::now());
    if (!cache::is_fresh(verdict_on(entry, examiner)) && services_.store) {
      const auto stored = co_await services_.store->read(read->key, policy_.layout);
      if (stored && (!entry || stored->stamp != entry->stamp)) {
        cache::adopt(*stored, read->tags, cache::Clock::now());
        entry = stored;
        where = "in Redis";
      }
    }
    if (verdict_on(entry, examiner) == cache::Verdict::unsynced) co_await services_.log->sync();
    const cache::Verdict verdict = verdict_on(entry, examiner);
    is_served_ = verdict <= cache::Verdict::serve_old;
    add("now", describe_entry(entry, verdict, where));
    const bool is_stale = verdict == cache::Verdict::changed || verdict == cache::Verdict::unproven ||
                          verdict == cache::Verdict::other_snapshot || verdict == cache::Verdict::serve_old;
    if (const std::string why = entry && is_stale && sees_all_ ? examiner.review().describe_last() : "";
        !why.empty())
      add("changed by", why);
    if (sees_all_)
      add("computed", engine::Computing::explain(session_, thread_, examiner, cache::Clock::now()));
    // These two are learnt only by running it.
    for (const session::Reason* reason : {&session::reason::too_large, &session::reason::not_reused})
      if (shape_->counts.reason == reason->code) add("last miss", describe(*reason));
  }

  static cache::Verdict verdict_on(const cache::EntryPtr& entry, engine::Examiner& examiner) {
    return entry ? examiner.verdict_on(*entry, cache::Clock::now()) : cache::Verdict::other_key;
  }

  std::string describe_entry(const cache::EntryPtr& entry, cache::Verdict verdict,
                             std::string_view where) const {
    using enum cache::Verdict;
    if (verdict == other_key || verdict == expired) return "not in the cache";
    if (verdict == changed) return "stale: its data has changed since it was read";
    if (verdict == unproven)
      return "stale, unless a probe by its next reader shows that the change is harmless";
    if (verdict == unscored)
      return "fresh, if its next reader finds that the server still estimates as many rows";
    if (verdict == other_snapshot) return "not for this transaction: its data has changed since the snapshot";
    if (verdict != serve && verdict != serve_old) return describe(session::reason::lagging);
    const std::chrono::duration<double> age = cache::Clock::now() - entry->created;
    const char* excuse = is_down() ? "; the server is down, but if_down allows it"
                                   : "; its data may have changed, but max_stale allows it";
    return fmt::format("{}, {:.1f} s old, {} bytes{}", where, age.count(), entry->result.size(),
                       verdict == serve_old ? excuse : "");
  }

  Services& services_;
  engine::ThreadState& thread_;
  const session::Session& session_;
  const session::Request& request_;
  const session::ShapePtr shape_;
  const policy::Policy policy_;
  const bool sees_all_;
  bool is_served_ = false;
  shortcut::Report report_{.columns = {"item", "value"}};
};

io::Task<AdminReply> explain_in_hand(Worker& worker, const session::Session& session, OwnQueries& own,
                                     const std::string& statement) {
  const sql::Kind kind = session.request.shape->analysis.kind;
  const bool is_read = kind == sql::Kind::select;
  // The server cannot say whether the account may read it, but an entry under the account's own key can.
  if (is_read && session.request.arrival.contact_lost) {
    Explanation explanation(worker, session, false);
    shortcut::Report report = co_await explanation.make();
    if (explanation.is_served()) co_return report;
  }
  if (is_read || kind == sql::Kind::change) {
    const std::optional<wire::Error> error = co_await own.try_preparing(statement);
    if (error) co_return *error;
  }
  // The server's own EXPLAIN needs SHOW VIEW, and SELECT on all that is under a view. So does ours.
  std::optional<wire::Error> denied;
  if (is_read) {
    std::string own_explain = "EXPLAIN " + statement;
    denied = co_await own.try_preparing(std::move(own_explain));
  }
  Explanation explanation(worker, session, !denied);
  co_return co_await explanation.make();
}

}  // namespace

io::Task<AdminReply> explain(Worker& worker, session::Session& session, OwnQueries& own,
                             std::string statement) {
  const std::string payload = wire::encode_query(statement, session.login.capabilities);
  const session::Arrival arrival = session.request.arrival;
  const auto close = [arrival, outer = session.request.payload](session::Session* opened) {
    session::open_request(*opened, outer, arrival);
  };
  const std::unique_ptr<session::Session, decltype(close)> opened(&session, close);
  session::open_request(session, payload, arrival);
  session.request.wants_settings = true;
  co_await own.understand();
  co_return co_await explain_in_hand(worker, session, own, statement);
}

}  // namespace rowstash::proxy::admin
