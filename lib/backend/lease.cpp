#include "backend/lease.hpp"

#include <fmt/format.h>

#include "engine/borrowing.hpp"
#include "policy/values.hpp"

namespace rowstash::backend {
namespace {

std::string error_payload(const wire::Error& error) {
  return wire::encode_error(error, wire::capability::protocol_41);
}

wire::Error waited_in_vain(const PoolUsage& usage, policy::Duration max_wait) {
  const std::string tied = usage.reasons();
  return {.message =
              fmt::format("Rowstash: no connection of the pool for {:?} came free within its max_wait of "
                          "{}; its size is {}, with {} in use{}{}",
                          usage.user, policy::format_duration(max_wait), usage.size, usage.lent,
                          tied.empty() ? "" : ": ", tied)};
}

/// The last code is also that of an account's hourly limits, which no closed connection would lift.
bool is_connection_limit(const LoginEnd& end) {
  constexpr std::uint16_t too_many_connections = 1040, too_many_user_connections = 1203,
                          user_limit_reached = 1226;
  if (end.accepted()) return false;
  const wire::Error error = wire::parse_error(end.reply);
  return error.code == too_many_connections || error.code == too_many_user_connections ||
         (error.code == user_limit_reached &&
          error.message.find("max_user_connections") != std::string::npos);
}

}  // namespace

Lease::Lease(PoolPtr pool, ServerConnection& server, engine::ConnectionKind kind)
    : pool_(std::move(pool)), server_(server), kind_(kind) {
  const std::lock_guard lock(pool_->mutex_);
  ++pool_->counts_.clients;
}

Lease::~Lease() {
  discard();
  const std::lock_guard lock(pool_->mutex_);
  --pool_->counts_.clients;
}

engine::ConnectionKind Lease::kind_now() const {
  engine::ConnectionKind kind = kind_;
  kind.server = pool_->server_.moves();
  return kind;
}

// The spare place has one holder at a time, so of many logins that find no verdict, the first asks for all.
io::Task<engine::LoginVerdict> Lease::judge_login(engine::LoginCase login, bool keep) {
  login.kind = kind_now();
  if (auto known = pool_->verdict(login)) co_return std::move(*known);
  const engine::Lending::Want want{.kind = login.kind, .need = Need::login};
  const Failure failure = co_await await_place(want, {});
  if (failure) co_return engine::LoginVerdict{error_payload(*failure)};
  if (auto known = pool_->verdict(login)) {
    free_place(nullptr);
    co_return std::move(*known);
  }

  const std::shared_ptr<const PoolSetup> setup = pool_->setup();
  engine::LoginVerdict verdict{.asked = cache::Clock::now(),
                               .catalog_version = pool_->server_.catalog_version()};
  // At the account's limit, an earlier OK stands, and a refused login has still had its greeting.
  io::Task<LoginEnd> opening = keep && !pool_->last_accepted(login) ? open(login.schema, login.password)
                                                                    : try_open(login.schema, login.password);
  LoginEnd end = co_await opening;
  // The server saw TLS, so it has not applied the account's REQUIRE clause to this client.
  if (end.accepted() && !login.client_has_tls && connection_->login.is_tls() && keep) {
    keep = false;
    server_.stream.close_at(io::Clock::now() + setup->login_timeout);
    const bool may_be_plain = co_await account_may_be_plain(server_);
    if (!may_be_plain)
      end.reply = error_payload({1045, "28000", "Rowstash: this account must connect with TLS"});
  }
  verdict.reply = std::move(end.reply);
  verdict.reached = end.reached;
  verdict.answered = cache::Clock::now();
  {
    const std::lock_guard lock(pool_->mutex_);
    if (setup->settings.password == pool_->setup_->settings.password)
      verdict = pool_->verdicts_.note(login, std::move(verdict));
  }
  if (!keep) dismiss(let_go());
  free_place(let_go());
  co_return verdict;
}

io::Task<Lease::Failure> Lease::borrow(engine::Lending::Want want, std::string schema,
                                       io::Interrupt interrupt) {
  // Asking the kernel is not worth it for a connection that has only just answered.
  constexpr std::chrono::milliseconds trusted_for(1);
  want.kind = kind_now();
  want.thread = io::Loop::current().id();
  Failure failure = co_await await_place(want, interrupt);
  if (failure) co_return failure;
  const cache::Time now = cache::Clock::now();
  if (connection_ && (connection_->kind != kind_now() || now >= connection_->expires ||
                      (now - connection_->returned > trusted_for && !is_usable())))
    dismiss(let_go());
  if (!connection_) {
    const LoginEnd end = co_await open(std::move(schema));
    if (!end.accepted()) co_return fail(end);
  } else if (needs_replacing(now)) {
    co_return co_await replace_outdated(std::move(schema));
  }
  co_return std::nullopt;
}

io::Task<Lease::Failure> Lease::await_place(const engine::Lending::Want& want, io::Interrupt interrupt) {
  Pool::Waiter waiter;
  if (!pool_->enqueue(waiter, want)) {
    const cache::Time began = cache::Clock::now();
    // The loop may be destroyed while this waits.
    const auto leave = [&](Pool::Waiter* left) { pool_->end_wait(*left, began, false); };
    std::unique_ptr<Pool::Waiter, decltype(leave)> queued(&waiter, leave);
    const policy::Duration max_wait = pool_->setup()->settings.max_wait;
    const auto event = std::make_shared<io::Event>();
    waiter.served.set_at(1, event);
    interrupt.wake(event);
    co_await event->wait(began + max_wait);
    if (!pool_->end_wait(*queued.release(), began, !interrupt.fired())) {
      if (interrupt.fired()) co_return wire::interrupted();
      co_return waited_in_vain(pool_->usage(), max_wait);
    }
  }
  place_ = want.need;
  if (waiter.connection)
    hold(PooledConnectionPtr(static_cast<PooledConnection*>(waiter.connection.release())));
  co_return std::nullopt;
}

// The account's connections may be with another process, as during an upgrade. This pool may have them too,
// and pass them from waiter to waiter, so the lease queues again for one that it can close.
io::Task<LoginEnd> Lease::open(std::string schema, engine::PoolPassword password) {
  constexpr std::chrono::milliseconds pause(10);
  const cache::Time deadline = cache::Clock::now() + pool_->setup()->settings.max_wait;
  for (;;) {
    LoginEnd end = co_await try_open(schema, password);
    if (!is_connection_limit(end) || cache::Clock::now() + pause >= deadline) co_return end;
    const engine::Lending::Want want{.need = *place_, .makes_room = true};
    free_place(nullptr);
    const Failure failure = co_await await_place(want, {});
    if (failure) co_return end;
    dismiss(let_go());
    co_await io::sleep(pause);
  }
}

io::Task<LoginEnd> Lease::try_open(std::string schema, engine::PoolPassword password) {
  const PoolServer& server = pool_->server_;
  if (server.contact.lost(cache::Clock::now())) co_return LoginEnd{error_payload(server_is_down())};
  const std::shared_ptr<const PoolSetup> setup = pool_->setup();
  const engine::ConnectionKind kind = kind_now();
  const Destination destination = setup->destination(server.address());
  wire::Hello hello{.capabilities = kind.capabilities | wire::capability::session_track,
                    .user = pool_->user(),
                    .schema = schema,
                    .collation = kind.collation};
  auto connection = std::make_unique<PooledConnection>(
      wire::AccountLogin(std::move(hello), setup->password(password), kind.tls));
  connection->kind = kind;
  const std::uint64_t epoch = server.ledger.privilege_epoch();
  const cache::Time asked = cache::Clock::now();
  const std::shared_ptr<void> watching = close_when_down(*connection->stream, server.contact);
  LoginEnd end = co_await log_in_as(*connection->stream, connection->login, destination);
  if (!connection->login.greeting_payload().empty())
    server.greeted(connection->login.greeting_payload(), kind.server);
  if (!end.accepted()) co_return end;
  if ((kind.capabilities & wire::capability::session_track) == 0)
    end.reply = wire::read_tracking(end.reply, kind.capabilities, {.all = true}).shown;
  hold(std::move(connection));
  begin_session(schema, end, asked, epoch);
  co_return end;
}

// A server leaves its connections alone when their account is locked or gets another password.
io::Task<Lease::Failure> Lease::replace_outdated(std::string schema) {
  PooledConnectionPtr old = let_go();
  const LoginEnd end = co_await try_open(std::move(schema));
  if (end.accepted()) {
    dismiss(std::move(old));
    co_return std::nullopt;
  }
  if (!end.reached) co_return fail(end);
  old->kept_until = cache::Clock::now() + engine::LoginVerdicts::denied_for;
  hold(std::move(old));
  co_return std::nullopt;
}

io::Task<Lease::Failure> Lease::renew(std::string schema, bool reconnect) {
  // Servers apply these two at a login, and not all do again at a change of user.
  constexpr wire::Capabilities only_at_login = wire::capability::ignore_space | wire::capability::interactive;
  if (!reconnect && (kind_.capabilities & only_at_login) == 0) {
    const std::shared_ptr<const PoolSetup> setup = pool_->setup();
    const Destination destination = setup->destination(pool_->server_.address());
    const std::uint64_t epoch = pool_->server_.ledger.privilege_epoch();
    const cache::Time asked = cache::Clock::now();
    auto first = connection_->login.change_user(schema, setup->settings.password.value_or(""));
    const LoginEnd end =
        co_await follow_login(server_.stream, connection_->login, std::move(first), destination);
    if (end.accepted()) {
      begin_session(schema, end, asked, epoch);
      co_return std::nullopt;
    }
    if (end.reached) co_return fail(end);
  }
  dismiss(let_go());
  const LoginEnd end = co_await open(std::move(schema));
  co_return end.accepted() ? Failure() : fail(end);
}

void Lease::begin_session(std::string_view schema, const LoginEnd& end, cache::Time asked,
                          std::uint64_t epoch) {
  PooledConnection& connection = *connection_;
  connection.asked = asked;
  connection.answered = cache::Clock::now();
  connection.privilege_epoch = epoch;
  connection.is_outdated = false;
  const std::uint16_t status =
      wire::parse_ok(end.reply, kind_.capabilities).value_or(wire::Ok()).status & wire::status::of_connection;
  const sql::Flavor flavor = sql::ServerVersion::parse(connection.login.greeting().version).flavor;
  session::ServerState state = session::ServerState::at_login(status, flavor, asked);
  state.has_trackers = (connection.login.greeting().capabilities & wire::capability::session_track) != 0;
  state.began_in_schema = !schema.empty();
  leave(std::move(state));
  const std::lock_guard lock(pool_->mutex_);
  ++pool_->counts_.logins;
  // The OK that clients get tells them whether autocommit is on.
  if (std::exchange(pool_->login_status_, status) != status) pool_->verdicts_.forget();
}

void Lease::leave(session::ServerState state) {
  connection_->settings = engine::preference_of(state.settings.get());
  connection_->expires = engine::idle_until(state);
  connection_->state = std::move(state);
}

bool Lease::needs_replacing(cache::Time now) {
  PooledConnection& connection = *connection_;
  const std::uint64_t epoch = pool_->server_.ledger.privilege_epoch();
  if (!connection.is_outdated && std::exchange(connection.privilege_epoch, epoch) != epoch)
    connection.is_outdated = pool_->verdicts_.privileges_changed(connection.asked, connection.answered);
  return connection.is_outdated && now >= connection.kept_until;
}

bool Lease::leads_elsewhere() const {
  return connection_->kind.server != pool_->server_.moves();
}

bool Lease::is_usable() const {
  return !leads_elsewhere() && !server_.has_left() && !server_.stream.peer_stirred();
}

void Lease::set_capabilities(wire::Capabilities capabilities) {
  kind_.capabilities = connection_->kind.capabilities = capabilities;
}

void Lease::give_back(session::ServerState state) {
  if (!server_.stream.is_idle()) return discard();
  leave(std::move(state));
  free_place(let_go());
}

void Lease::discard() {
  dismiss(let_go());
  free_place(nullptr);
}

void Lease::set_tie(session::Tie tie) {
  if (tie == tie_) return;
  if (binds(tie) && place_ && std::exchange(*place_, Need::ordinary) != Need::ordinary) pool_->vacate_spare();
  const std::lock_guard lock(pool_->mutex_);
  if (tie_ != session::Tie::none) --pool_->counts_.tied[static_cast<std::size_t>(tie_)];
  tie_ = tie;
  if (tie == session::Tie::none) return;
  ++pool_->counts_.tied[static_cast<std::size_t>(tie)];
  ++pool_->counts_.ties[static_cast<std::size_t>(tie)];
}

bool Lease::linger() {
  const std::lock_guard lock(pool_->mutex_);
  if (pool_->lending_.waiters() != 0) return false;
  pool_->lingerers_[this] = {&io::Loop::current(), recall_};
  lingers_ = true;
  return true;
}

void Lease::on_recall(std::function<void()> recall) {
  recall_ = std::make_shared<std::function<void()>>(std::move(recall));
}

void Lease::hold(PooledConnectionPtr connection) {
  connection_ = std::move(connection);
  connection_->unpark();
  server_.stream.swap(*connection_->stream);
}

PooledConnectionPtr Lease::let_go() {
  if (connection_) server_.stream.swap(*connection_->stream);
  return std::move(connection_);
}

void Lease::free_place(PooledConnectionPtr connection) {
  set_tie(session::Tie::none);
  if (std::exchange(lingers_, false)) {
    const std::lock_guard lock(pool_->mutex_);
    pool_->lingerers_.erase(this);
  }
  if (connection) {
    connection->thread = connection->home->id();
    connection->returned = cache::Clock::now();
  }
  if (const auto need = std::exchange(place_, std::nullopt)) pool_->give_back(*need, std::move(connection));
}

Lease::Failure Lease::fail(const LoginEnd& end) {
  discard();
  constexpr std::uint16_t access_denied = 1045;
  wire::Error error = wire::parse_error(end.reply);
  if (error.code == access_denied) {
    const std::lock_guard lock(pool_->mutex_);
    pool_->verdicts_.forget();
  }
  return error;
}

}  // namespace rowstash::backend
