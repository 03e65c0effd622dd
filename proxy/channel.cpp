#include "proxy/channel.hpp"

#include "proxy/lookup.hpp"
#include "proxy/reads.hpp"
#include "proxy/relay.hpp"

namespace rowstash::proxy {
namespace {

class ClientChannel final : public shortcut::Channel {
 public:
  ClientChannel(Conversation& conversation, const policy::Policy& policy)
      : c_(conversation), policy_(policy) {}

  std::optional<shortcut::Read> plan(std::string text, std::vector<wire::Parameter> parameters) override {
    const session::Settings* settings = c_.session.settings();
    // The server would take the names of a new statement to be in today's schema.
    if (settings == nullptr || c_.session.request().schema != settings->schema) return std::nullopt;
    sql::Scan scan;
    sql::scan(text, settings->dialect, scan);
    const session::ShapePtr shape = c_.worker.shapes.find(scan, settings->schema);
    if (shape->analysis.refusal || !c_.session.terms(*shape, policy_).may_fill) return std::nullopt;
    auto read = plan_read(c_, text, scan, parameters, shape, policy_);
    if (!read) return std::nullopt;
    read->text = std::move(text);
    read->parameters = std::move(parameters);
    return read;
  }

  cache::EntryPtr in_memory(const shortcut::Read& read) override {
    return c_.services.memory.find(cache::hash_key(read.key), read.key);
  }

  io::Task<bool> may_serve(const shortcut::Read& read, const cache::Entry& entry) override {
    Lookup lookup(c_, read);
    co_return co_await lookup.may_serve(entry);
  }

  io::Task<cache::EntryPtr> look_up(const shortcut::Read& read) override { return find(read, false); }
  io::Task<cache::EntryPtr> fetch(const shortcut::Read& read) override { return find(read, true); }
  bool fetched_too_much() const override { return too_much_; }

  io::Task<Relayed> relay() override {
    const session::ShapePtr shape = c_.session.request().shape;
    Relayed relayed;
    const auto take = [&](std::optional<wire::ResultSet> result, bool /*too_large*/) {
      relayed.result = std::move(result);
    };
    const Keep keep{c_.worker.config().cache.max_result, std::ref(take)};
    relayed.outcome = co_await proxy::relay(c_, &keep);
    count_relayed(c_, *shape, shape->analysis.kind == sql::Kind::select ? session::reason::absent.code : "");
    co_return relayed;
  }

  /// Whether KILL came while a read waited for another connection's.
  bool killed() const { return killed_; }
  /// Whether the server ran a read for it.
  bool asked_server() const { return asked_server_; }
  /// What the server once took over the entries that it found.
  std::chrono::microseconds saved() const { return saved_; }

 private:
  io::Task<cache::EntryPtr> find(const shortcut::Read& read, bool may_ask) {
    if (killed_) co_return nullptr;
    Lookup lookup(c_, read);
    cache::EntryPtr entry = co_await lookup.find();
    killed_ = lookup.killed();
    if (entry) {
      read.shape->credit.on_hit();
      saved_ += entry->cost;
    }
    if (entry || killed_ || !may_ask) co_return entry;
    asked_server_ = true;
    co_await lookup.before_read();
    Link::Answer answer = co_await ask(read);
    too_much_ = !answer.result && answer.outcome.error == 0;
    if (answer.result && read.arrange) read.arrange(*answer.result);
    co_return answer.result ? lookup.fill(std::move(*answer.result)) : nullptr;
  }

  io::Task<Link::Answer> ask(const shortcut::Read& read) {
    const std::size_t limit = c_.worker.config().cache.max_result;
    const wire::Capabilities capabilities = c_.link.capabilities;
    if (!c_.session.request().binary())
      co_return co_await c_.run_own(wire::encode_query(read.text, capabilities), limit);
    const std::string prepare = static_cast<char>(wire::Command::prepare) + read.text;
    Link::Answer prepared = co_await c_.run_own(prepare, 0);
    if (prepared.outcome.error != 0) co_return prepared;
    const std::uint32_t id = prepared.outcome.statement_id;
    Link::Answer answer = co_await c_.run_own(wire::encode_execute(id, read.parameters, capabilities), limit);
    c_.link.queue(wire::encode_close(id));
    co_await c_.link.flush();
    co_return answer;
  }

  Conversation& c_;
  const policy::Policy& policy_;
  bool killed_ = false;
  bool asked_server_ = false;
  bool too_much_ = false;
  std::chrono::microseconds saved_{0};
};

io::Task<> send_rows(Conversation& c, const wire::ResultSet& result, const ClientChannel& channel) {
  const session::ShapePtr shape = c.session.request().shape;
  if (channel.asked_server()) {
    co_await c.link.send_result(result, c.session.on_hit(*shape, result));
    count_relayed(c, *shape, session::reason::absent.code);
  } else {
    co_await c.link.send_result(result, c.note_hit(*shape, result, channel.saved(), Tier::shortcut));
    c.worker.counters.hit_latency.record(cache::Clock::now() - c.arrived);
  }
}

io::Task<> send_answer(Conversation& c, shortcut::Answer answer, const ClientChannel& channel) {
  c.counted.entry.reset();
  if (const auto* rows = std::get_if<shortcut::Rows>(&answer)) {
    co_await send_rows(c, *rows->result, channel);
  } else if (auto* accepted = std::get_if<shortcut::Accepted>(&answer)) {
    c.session.on_accepted(accepted->ok.affected_rows);
    accepted->ok.status = c.session.status();
    if (!accepted->owed_sql.empty()) c.owed_sql = std::move(accepted->owed_sql);
    co_await c.link.send_packet(wire::encode_ok(accepted->ok));
  } else if (const auto* error = std::get_if<wire::Error>(&answer)) {
    co_await c.link.send_error(*error);
  }
}

}  // namespace

shortcut::Statement describe_statement(Conversation& c, const policy::Policy& policy) {
  const session::Request& request = c.session.request();
  const session::Shape& shape = *request.shape;
  const bool is_current = shape.catalog_version == c.worker.shapes.catalog_version();
  shortcut::Statement statement{.request = request,
                                .analysis = shape.analysis,
                                .catalog = is_current ? c.worker.shapes.catalog() : nullptr,
                                .catalog_version = shape.catalog_version,
                                .settings = c.session.settings(),
                                .policy = policy,
                                .terms = c.session.terms(shape, policy),
                                .stands_alone = c.session.stands_alone(shape),
                                .connection = c.id,
                                .capabilities = c.link.capabilities};
  c.session.key({}, {}, statement.context);
  return statement;
}

io::Task<bool> offer_to_shortcuts(Conversation& c, const policy::Policy& policy) {
  const session::ShapePtr shape = c.session.request().shape;
  const shortcut::Statement statement = describe_statement(c, policy);
  const auto& shortcuts = c.services.shortcuts;
  for (std::size_t i = 0; i < shortcuts.size(); ++i) {
    shortcut::Shortcut& one = *shortcuts[i];
    if (!one.concerns(shape->analysis, policy) || (c.verifying && one.only_speeds_reads())) continue;
    const std::uint32_t owed_before = c.passed_on_by;
    // Set first, so that it also hears of a connection that is lost under it.
    c.passed_on_by |= 1U << i;
    ClientChannel channel(c, policy);
    shortcut::Answer answer = co_await one.answer(statement, channel);
    const bool relayed = std::holds_alternative<shortcut::Done>(answer);
    if (channel.killed() && !relayed) answer = interrupted();
    if (std::holds_alternative<shortcut::Pass>(answer)) continue;
    if (!relayed) c.passed_on_by = (c.passed_on_by & ~(1U << i)) | (owed_before & 1U << i);
    if (c.passed_on_by != 0 && !relayed) co_await tell_shortcuts(c, c.session.settled());
    co_await send_answer(c, std::move(answer), channel);
    co_return true;
  }
  co_return false;
}

}  // namespace rowstash::proxy
