#include "proxy/admin/explain.hpp"

#include <fmt/format.h>

#include "cache/tags.hpp"
#include "policy/values.hpp"
#include "proxy/channel.hpp"
#include "proxy/lookup.hpp"

namespace rowstash::proxy::admin {
namespace {

constexpr std::uint16_t view_hides_its_tables = 1345;  // ER_VIEW_NO_EXPLAIN

io::Task<std::optional<wire::Error>> try_preparing(Conversation& c, std::string text) {
  const session::Moment sent{c.services.ledger.stamp(), cache::Clock::now()};
  std::string payload = static_cast<char>(wire::Command::prepare) + text;
  const Link::Answer answer = co_await c.link.ask(std::move(payload));
  // Any other error may have ended a transaction, and the client hears of it.
  if (answer.outcome.error != view_hides_its_tables) c.session.after_own_read(answer.outcome, sent);
  if (answer.outcome.error != 0) co_return answer.error.value_or(wire::Error{.code = answer.outcome.error});
  c.link.queue(wire::encode_close(answer.outcome.statement_id));
  co_await c.link.flush();
  co_return std::nullopt;
}

/// Describes the understood statement in hand.
class Explanation {
 public:
  /// `sees_all`: the account may know what is inside the views that the statement reads.
  Explanation(Conversation& conversation, bool sees_all)
      : c_(conversation),
        request_(c_.session.request()),
        shape_(request_.shape),
        policy_(c_.choose_policy()),
        sees_all_(sees_all) {}

  io::Task<shortcut::Report> make() {
    const sql::Analysis& analysis = shape_->analysis;
    const std::string obstacle = find_obstacle();
    add("cached", obstacle.empty() ? "yes" : "no");
    if (!obstacle.empty()) add("reason", obstacle);
    if (!analysis.refusal) add_policy();
    for (const auto& shortcut : c_.services.shortcuts)
      if (sees_all_ && shortcut->concerns(analysis, policy_))
        shortcut->explain(describe_statement(c_, policy_), report_);
    if (!analysis.refusal) co_await add_entry(obstacle.empty());
    co_return std::move(report_);
  }

 private:
  void add(std::string_view item, std::string_view value) {
    report_.rows.push_back({std::string(item), std::string(value)});
  }

  static std::string describe(const session::Reason& reason) {
    return fmt::format("{}: {}", reason.code, reason.advice);
  }

  std::string find_obstacle() const {
    if (const sql::Refusal& refusal = shape_->analysis.refusal) {
      if (sees_all_) return describe({refusal.code, refusal.reason});
      return "withheld: it reads a view whose inside this account may not see; ask with one that has SHOW "
             "VIEW, "
             "and SELECT on the view's tables";
    }
    if (policy_.ttl.count() == 0) return describe({session::reason::no_ttl.code, why_no_ttl()});
    if (const session::Reason* reason = c_.session.terms(*shape_, policy_).no_hit) return describe(*reason);
    if (!request_.has_key) return describe(session::reason::prepared);
    if (!c_.services.ledger.current(cache::Clock::now())) return describe(session::reason::lagging);
    if (!c_.services.memory.enabled() && !c_.services.store)
      return R"(nowhere: memory is "0" and there is no Redis; set either)";
    return "";
  }

  std::string why_no_ttl() const {
    using Hint = policy::Policy::Hint;
    if (policy_.hint == Hint::unreadable)
      return "the duration in its hint cannot be read; write it as in ttl=30s";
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
    add("transactions", policy_.relaxed ? "relaxed" : "exact");
  }

  io::Task<> add_entry(bool is_cached) {
    const auto& tokens = request_.scan.tokens;
    const bool has_placeholders = std::any_of(tokens.begin(), tokens.end(), [](const sql::Token& token) {
      return token.kind == sql::Token::Kind::parameter;
    });
    if (has_placeholders) {
      add("note", "its key and tags depend on the values of its parameters; write values in to see the tags");
      co_return;
    }
    const auto read = plan_read(c_, c_.key_text(), request_.scan, {}, shape_, policy_);
    if (read && c_.services.store) add("redis key", c_.services.store->redis_key(read->key, policy_.layout));
    if (sees_all_)
      for (const std::string& tag : cache::describe_tags(shape_->analysis, request_.scan, {}))
        add("tag", tag);
    else
      add("tag", "withheld: it reads a view whose inside this account may not see");
    if (!read || !is_cached) co_return;

    std::string where = "in memory";
    cache::EntryPtr entry = c_.services.memory.find(cache::hash_key(read->key), read->key);
    if (!is_servable(entry, *read) && c_.services.store) {
      cache::EntryPtr stored = co_await c_.services.store->read(read->key, policy_.layout);
      if (stored) {
        entry = std::move(stored);
        where = "in Redis";
      }
    }
    add("now", describe_entry(entry, *read, where));
    // These two are learnt only by running it.
    for (const session::Reason* reason : {&session::reason::too_large, &session::reason::not_reused})
      if (shape_->counts.reason == reason->code) add("last miss", describe(*reason));
  }

  bool has_expired(const cache::Entry& entry) const {
    return cache::Clock::now() >= std::min(entry.expires, entry.created + policy_.ttl);
  }

  bool is_servable(const cache::EntryPtr& entry, const shortcut::Read& read) const {
    return entry && !has_expired(*entry) && c_.services.ledger.fresh(entry->stamp, read.tags);
  }

  std::string describe_entry(const cache::EntryPtr& entry, const shortcut::Read& read,
                             std::string_view where) const {
    if (!entry || has_expired(*entry)) return "not in the cache";
    if (!is_servable(entry, read)) return "stale: its data has changed since it was read";
    const std::chrono::duration<double> age = cache::Clock::now() - entry->created;
    return fmt::format("{}, {:.1f} s old, {} bytes", where, age.count(), entry->result.size());
  }

  Conversation& c_;
  const session::Request& request_;
  const session::ShapePtr shape_;
  const policy::Policy policy_;
  const bool sees_all_;
  shortcut::Report report_{.columns = {"item", "value"}};
};

io::Task<Reply> explain_in_hand(Conversation& c, const std::string& statement) {
  const sql::Kind kind = c.session.request().shape->analysis.kind;
  const bool is_read = kind == sql::Kind::select;
  if (is_read || kind == sql::Kind::change) {
    const std::optional<wire::Error> error = co_await try_preparing(c, statement);
    if (error) co_return *error;
  }
  // The server's own EXPLAIN needs SHOW VIEW, and SELECT on all that is under a view. So does ours.
  std::optional<wire::Error> denied;
  if (is_read) {
    std::string own_explain = "EXPLAIN " + statement;
    denied = co_await try_preparing(c, std::move(own_explain));
  }
  Explanation explanation(c, !denied);
  co_return co_await explanation.make();
}

}  // namespace

io::Task<Reply> explain(Conversation& c, std::string statement) {
  const std::string payload = wire::encode_query(statement, c.link.capabilities);
  c.session.open(payload);
  c.session.want_settings();
  co_await c.understand();
  Reply reply = co_await explain_in_hand(c, statement);
  c.session.open({});
  co_return reply;
}

}  // namespace rowstash::proxy::admin
