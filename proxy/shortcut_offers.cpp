#include "proxy/shortcut_offers.hpp"

namespace rowstash::proxy {

shortcut::OfferedStatement describe_statement(const session::Session& session, const session::Shapes& shapes,
                                              const policy::Policy& policy) {
  const session::Request& request = session.request;
  const session::Shape& shape = *request.shape;
  const bool is_current = shape.catalog_version == shapes.catalog_version();
  const std::span<const cache::Tag> accounts = session.client.privileges.tags();
  shortcut::OfferedStatement statement{
      .request = request,
      .analysis = shape.analysis,
      .catalog = is_current ? shapes.catalog() : nullptr,
      .catalog_version = shape.catalog_version,
      .settings = session.client.knows_settings() ? session.client.settings : nullptr,
      .policy = policy,
      .access = session::access(session, shape, policy),
      .account_tags = {accounts.begin(), accounts.end()},
      .stands_alone = session::stands_alone(session, shape),
      .capabilities = session.login.capabilities};
  session::make_key(session, {}, {}, statement.context);
  return statement;
}

io::Task<bool> ShortcutOffer::make(io::Interrupt kill_switch) {
  const session::ShapePtr shape = session_.request.shape;
  PassedStatements& passed = ends_.passed;
  shortcut::OfferedStatement statement = describe_statement(session_, thread_.shapes, policy_);
  statement.connection = passed.connection();
  statement.kill_switch = kill_switch;
  const bool allows_substitute = session_.request.allows_substitute();
  const auto& shortcuts = ends_.services.shortcuts;
  for (std::size_t i = 0; i < shortcuts.size(); ++i) {
    shortcut::Shortcut& one = *shortcuts[i];
    if (!one.concerns(shape->analysis, policy_) || (!allows_substitute && one.only_speeds_reads())) continue;
    const bool passed_before = passed.by(i);
    // Set first, so that it also hears of a connection that is lost under it.
    passed.set(i, true);
    shortcut::Answer answer = co_await one.answer(statement, *this);
    if (std::holds_alternative<shortcut::Done>(answer)) co_return true;
    const bool killed = kill_switch.fired() && !std::holds_alternative<shortcut::Accepted>(answer);
    const bool passes = std::holds_alternative<shortcut::Pass>(answer);
    if (passes && !killed) continue;
    passed.set(i, passed_before || passes);
    if (passed.any()) co_await passed.tell(session_.holds_nothing());
    if (killed)
      co_await ends_.client.send_interrupted();
    else
      co_await send(std::move(answer));
    co_return true;
  }
  co_return false;
}

io::Task<> ShortcutOffer::send(shortcut::Answer answer) {
  if (auto* accepted = std::get_if<shortcut::Accepted>(&answer)) {
    session::on_accepted(session_, accepted->ok.affected_rows, accepted->last_insert_id);
    accepted->ok.status = session_.client.status;
    co_return co_await ends_.client.send_packet(wire::encode_ok(accepted->ok));
  }
  if (const auto* error = std::get_if<wire::Error>(&answer))
    co_return co_await ends_.client.send_error(*error);
  const auto& rows = std::get<shortcut::Rows>(answer);
  if (!asked_server_)
    co_return co_await reads_.send_hit(*rows.result, rows.diagnostics, saved_, engine::Tier::shortcut);
  const std::uint16_t status =
      session::on_hit(session_, *session_.request.shape, *rows.result, rows.diagnostics);
  co_await ends_.client.send_result(*rows.result, status);
  reads_.count_relayed({session::reason::absent.code, server_time_, policy_});
}

std::optional<engine::Read> ShortcutOffer::plan(std::string text, std::vector<wire::Parameter> parameters) {
  const session::Settings* settings = session_.settings();
  // The server would take the names of a new statement to be in today's schema.
  if (settings == nullptr || session_.request.schema != settings->schema) return std::nullopt;
  sql::Scan scan;
  sql::scan(text, settings->dialect, scan);
  const session::ShapePtr shape = thread_.shapes.find(scan, settings->schema);
  if (shape->analysis.refusal || !session::access(session_, *shape, policy_).may_fill) return std::nullopt;
  return engine::plan_substitute(session_, scan, parameters, shape, policy_);
}

cache::EntryPtr ShortcutOffer::in_memory(const engine::Read& read) {
  return thread_.shared.memory.find(cache::hash_key(read.key), read.key);
}

io::Task<bool> ShortcutOffer::may_serve(const engine::Read& read, cache::EntryPtr entry) {
  engine::Lookup lookup(session_, thread_, read);
  const Executor::State state =
      co_await executor_.follow(lookup, lookup.consider(std::move(entry), cache::Clock::now()));
  co_return state == Executor::State::hit;
}

io::Task<cache::EntryPtr> ShortcutOffer::find(const engine::Read& read, bool may_ask) {
  engine::Lookup lookup(session_, thread_, read);
  const Executor::State state = co_await executor_.follow(lookup, lookup.start(cache::Clock::now()));
  if (state == Executor::State::hit) {
    saved_ += lookup.entry()->cost;
    co_return lookup.entry();
  }
  if (state == Executor::State::interrupted || !may_ask) co_return nullptr;
  asked_server_ = true;
  Executor::Fetched fetched = co_await executor_.fetch(lookup);
  server_time_ += fetched.server_time;
  too_much_ = fetched.is_too_large;
  co_return std::move(fetched.entry);
}

io::Task<shortcut::Channel::Relayed> ShortcutOffer::relay() {
  Relay relay(ends_);
  Relay::Held held = co_await relay.hold(thread_.config->cache.max_result);
  const wire::Outcome outcome = co_await relay.finish();
  const bool is_read = session_.request.shape->analysis.kind == sql::Kind::select;
  reads_.count_relayed({is_read ? session::reason::absent.code : "", relay.server_time(), policy_});
  co_return Relayed{outcome, std::move(held.result)};
}

}  // namespace rowstash::proxy
