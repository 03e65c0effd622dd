#include "proxy/conversation.hpp"

#include <spdlog/spdlog.h>

#include "engine/catalog_wait.hpp"
#include "engine/hits.hpp"
#include "engine/misses.hpp"
#include "proxy/admin/statements.hpp"
#include "proxy/kills.hpp"
#include "proxy/login.hpp"
#include "proxy/own_link.hpp"
#include "proxy/pooled_link.hpp"
#include "proxy/shortcut_offers.hpp"
#include "session/questions.hpp"
#include "session/relaying.hpp"
#include "session/sharing.hpp"

namespace rowstash::proxy {
namespace {

using backend::Disconnect;
using Cause = Disconnect::Cause;
using Activity = ServerLink::Activity;

constexpr std::chrono::milliseconds catalog_pause(2);

/// `origin` is the client's address, if the server is told of it and so may choose another account by it.
std::string describe_login(const wire::Login& login, std::string_view origin) {
  const wire::Hello& hello = login.hello();
  return fmt::format("{1}{0}{2}{0}{3}{0}{4} {5} {6} {7}", '\0', hello.user, hello.schema,
                     login.greeting().version, hello.capabilities, hello.collation, login.status(), origin);
}

session::Session start_session(const Worker& worker, const std::string& origin, const wire::Login& login,
                               cache::Moment login_began, bool is_pooled) {
  Services& services = worker.services;
  const cache::Time now = cache::Clock::now();
  sql::ServerFactsPtr facts = services.catalog.server().facts();
  return {{.capabilities = login.hello().capabilities,
           .server = facts->version_of(login.greeting().version),
           .facts = facts,
           .schema = login.hello().schema,
           .status = login.status(),
           .description = describe_login(login, origin),
           .began = login_began,
           .own_id = login.greeted_here() ? login.greeting().connection_id : 0,
           .origin = origin,
           .is_pooled = is_pooled},
          session::Privileges(services.ledger, login_began.time, now),
          now};
}

io::Task<> log_in_and_converse(Worker& worker, ClientConnection& client) {
  worker.refresh();
  backend::ServerConnection server;
  wire::Login::Options options = login_options(worker.config().tls);
  options.needs_certificate = [&catalog = worker.services.catalog](std::string_view user) {
    return catalog.needs_certificate(user);
  };
  options.client_is_local = client.stream.is_local();
  wire::Login login(std::move(options));
  std::unique_ptr<backend::Lease> lease;
  const cache::Moment began{worker.services.ledger.stamp(), cache::Clock::now()};
  std::string ok;
  const LoginEnds ends{worker.services, client, server, login, lease, ok};
  const LoginResult result = co_await log_in(ends, worker.setup);
  const bool accepted = result == LoginResult::accepted;
  ++(accepted ? worker.state.counters.logins : worker.state.counters.failed_logins);
  if (!accepted) throw Disconnect(Cause::ordinary, "the login was denied");
  if (!lease) engine::count_login(worker.state, login.hello().user, cache::Clock::now() - began.time);
  Conversation conversation(worker, client, server, login, std::move(lease), began);
  co_await conversation.run(ok);
}

}  // namespace

io::Task<> serve_client(Worker& worker, int descriptor) {
  const auto uncount = [](Services* services) { --services->connections; };
  const std::unique_ptr<Services, decltype(uncount)> counted(&worker.services, uncount);
  ClientConnection client(descriptor);
  const std::string peer = client.stream.peer();
  try {
    co_await log_in_and_converse(worker, client);
  } catch (const std::exception& error) {
    const auto* disconnect = dynamic_cast<const Disconnect*>(&error);
    const bool ordinary = disconnect != nullptr && disconnect->cause == Cause::ordinary;
    if (!ordinary) ++worker.state.counters.broken_connections;
    spdlog::log(ordinary ? spdlog::level::debug : spdlog::level::warn, "client {}: {}", peer, error.what());
  }
}

Conversation::Conversation(Worker& worker, ClientConnection& client, backend::ServerConnection& server,
                           wire::Login& login, std::unique_ptr<backend::Lease> lease,
                           cache::Moment login_began)
    : worker_(worker),
      client_(client),
      server_(server),
      login_(login),
      passed_(worker.services),
      session_(start_session(worker, server.origin, login, login_began, lease != nullptr)),
      kill_switch_(worker.services.kill_switches, login.greeting().connection_id, client.stream),
      own_(worker, session_, server, link_),
      ends_{worker.services, session_, client, server, passed_, own_},
      executor_(worker, session_, server, own_, kill_switch_.interrupt()),
      reads_(worker, ends_, executor_) {
  worker_.conversations.insert(this);
  begin_session(std::move(lease));
  server_.stream.on_unawaited([this] {
    wake_if_idle();
    executor_.wake();
  });
}

Conversation::~Conversation() {
  server_.stream.on_unawaited([] {});
  worker_.conversations.erase(this);
}

void Conversation::begin_session(std::unique_ptr<backend::Lease> lease) {
  const cache::Time now = cache::Clock::now();
  engine::recall_start(session_, worker_.state, now);
  kill_switch_.set_pool(lease ? lease->pool() : nullptr);
  kill_switch_.hold(lease ? 0 : login_.server_id(), server_.moves);
  const ServerLink::Ends ends{worker_, session_, server_, client_.stream};
  if (lease) {
    lease->on_recall([this] { wake_if_idle(); });
    link_ = std::make_unique<PooledLink>(ends, kill_switch_, std::move(lease));
  } else {
    link_ = std::make_unique<OwnLink>(ends);
  }
}

void Conversation::wake_if_idle() {
  if (activity_ == Activity::idle) client_.stream.interrupt();
}

void Conversation::keep_house(cache::Time quiet_since, cache::Time now) {
  const bool is_down = session_.server.exists && worker_.state.shared.contact.lost(now);
  if (is_down) server_.stream.close("it does not answer");
  if (link_->keep_house(activity_, now) || is_down) wake_if_idle();
  if (session_.request.arrival.time >= quiet_since) return;
  if (activity_ == Activity::idle) client_.stream.notice_close();
  if (server_.is_receiving() && client_.stream.peer_left()) server_.stream.end_output();
}

io::Task<> Conversation::run(std::string_view ok) {
  std::exception_ptr end;
  try {
    co_await link_->begin();
    co_await client_.stream.write(ok);
    if (const auto algorithm = login_.compression()) client_.stream.start_compression(*algorithm);
    co_await take_commands();
  } catch (const std::exception&) {
    end = std::current_exception();
  }
  // The client will ask for neither, so they are not fetched.
  session_.client.insert_id.on_lost();
  session_.client.diagnostics.take_over();
  if (activity_ != Activity::in_command) co_await link_->finish();
  server_.stream.close();
  link_->drop();
  co_await passed_.tell(true);
  if (end) std::rethrow_exception(end);
}

io::Task<> Conversation::take_commands() {
  engine::ThreadState& thread = worker_.state;
  io::Stream& input = client_.stream;
  for (engine::QuickHit hit;;) {
    if (!link_->is_settled()) co_await link_->settle();
    const auto frame = wire::first_frame(input.input());
    if (server_.has_left() || (!frame && worker_.services.draining.load() &&
                               !session_.client.in_transaction() && !session_.needs_server_to_end()))
      co_await end_unasked();
    if (!input.is_open()) throw Disconnect(Cause::ordinary, "lost the client: " + input.error());
    if (!frame) {
      if (link_->is_bound()) server_.stream.watch();
      activity_ = Activity::idle;
      const bool expects_close = close_habit_.expects_close() && input.input().empty();
      input.sleep_through(expects_close ? session::CloseHabit::close_size : 0);
      // A close that this overlooks is found by a fill after a miss, or by keep_house().
      co_await input.fill(/*quick=*/hit.result != nullptr && input.input().empty());
      activity_ = Activity::in_between;
      continue;
    }
    if (frame->sequence != 0) {
      const wire::Error error{1156, "08S01", "Got packets out of order"};
      co_await client_.send_error(error, static_cast<std::uint8_t>(frame->sequence + 1));
      throw Disconnect(Cause::fault, "the client's packets are out of order");
    }

    worker_.refresh();
    engine::open_command(session_, thread, frame->payload, cache::Clock::now());
    const session::Request& request = session_.request;
    close_habit_.on_command(request.command, frame->size());
    if (request.command == wire::Command::quit) co_return co_await link_->quit(frame->payload);
    if (const std::optional<wire::Error> error = link_->before_command()) {
      co_await client_.send_error(*error);
      throw Disconnect(Cause::ordinary, error->message);
    }
    if (request.command == wire::Command::change_user) {
      co_await switch_user();
      continue;
    }

    client_.begin_command(*frame);
    hit = passed_.any() || refusals_.any() ? engine::QuickHit() : engine::quick_hit(session_, thread);
    if (hit.result == nullptr) {
      co_await answer_or_refuse();
      const cache::Clock::duration at_server = server_.take_waited();
      engine::count_server_time(thread, at_server);
      log_if_slow(at_server);
      session_.request.trim();
    } else {
      const std::string rest = client_.send_at_once(*hit.result, hit.status, worker_.reply);
      if (!rest.empty()) co_await input.write(rest);
      thread.counters.hit_latency.record(cache::Clock::now() - request.arrival.time);
    }
    client_.end_command();
    if (ping_is_due()) co_await own_.ping();
  }
}

admin::ClientReport Conversation::report(cache::Time now) const {
  const session::Request& request = session_.request;
  const session::Settings* settings = session_.settings();
  const bool is_running = activity_ == Activity::in_command;
  const bool has_server = session_.server.exists;
  return {.id = kill_switch_.id(),
          .address = client_.stream.peer(),
          .account = settings != nullptr ? settings->account : login_.hello().user,
          .server_connection = has_server ? kill_switch_.server_id() : 0,
          .is_running = is_running,
          .in_transaction = session_.client.in_transaction() || session_.needs_server_to_end(),
          .is_at_server = server_.is_receiving(),
          .waits = session_.waits,
          .tie = session_.login.is_pooled && has_server ? session::tie_of(session_) : session::Tie::none,
          .time = request.arrival.time == cache::Time() ? now - session_.login.began.time
                                                        : now - request.arrival.time,
          .shape = is_running && request.shape ? request.shape->name : nullptr};
}

void Conversation::log_if_slow(cache::Clock::duration at_server) const {
  const policy::Duration limit = worker_.config().slow_log;
  const cache::Time now = cache::Clock::now();
  if (limit.count() == 0 || now - session_.request.arrival.time <= limit) return;
  admin::ClientReport client = report(now);
  client.shape = session_.request.shape ? session_.request.shape->name : nullptr;
  spdlog::warn("{}", admin::slow_line(client, at_server));
}

// The server must not close as idle a connection that is busy with hits.
bool Conversation::ping_is_due() const {
  const session::Arrival& arrival = session_.request.arrival;
  return session_.server.exists && session_.client.knows_settings() && !arrival.contact_lost &&
         (arrival.time - session_.server.used) * 16 > session_.client.settings->idle_timeout;
}

engine::ServerLoss Conversation::server_loss(bool in_command, bool in_transaction) const {
  return {in_command, in_transaction,
          server_.stream.is_open() ? "closed by the other end" : server_.stream.error()};
}

io::Task<> Conversation::answer_or_refuse() {
  const std::string_view payload = session_.request.payload;
  const bool had_transaction = session_.server.transaction.is_held();
  activity_ = Activity::in_command;
  session_.waits = {};
  std::optional<NotSent> refusal;
  if (auto error = refusals_.take(session_, worker_.state.shapes)) {
    refusal.emplace(std::move(*error));
  } else {
    refusal = co_await try_answer();
    if (refusal && engine::may_retry_in_outage(session_, had_transaction, worker_.config())) {
      const bool is_down = co_await changes::turns_out_down(worker_.state.shared.contact);
      if (is_down) engine::open_command(session_, worker_.state, payload, cache::Clock::now());
      if (is_down) refusal = co_await try_answer();
    }
  }
  activity_ = Activity::in_between;
  link_->after_command();
  if (refusal) co_await refuse(*refusal);
}

// A client outlives the lack of a connection, and the loss of one, if it has had no part of a reply.
io::Task<std::optional<NotSent>> Conversation::try_answer() {
  const bool in_transaction = session_.client.in_transaction();
  const std::uint32_t writes = client_.stream.writes();
  std::exception_ptr lost;
  // It may have logged in after the log was lost, and before the outage was known.
  if (session_.request.arrival.contact_lost && session_.awaits_start())
    engine::recall_start(session_, worker_.state, cache::Clock::now());
  try {
    co_await answer_command();
    co_return std::nullopt;
  } catch (const NotSent& refusal) {
    co_return refusal;
  } catch (const Disconnect& end) {
    const bool is_unanswered = client_.stream.writes() == writes && !session_.request.payload.empty();
    if (end.cause != Cause::lost_server || !is_unanswered) throw;
    lost = std::current_exception();
  }
  const engine::ServerLoss loss = server_loss(true, in_transaction);
  const bool goes_on = co_await link_->outlive(loss);
  if (!goes_on) std::rethrow_exception(lost);
  co_return std::make_optional<NotSent>(refusals_.on_lost(session_, loss).value_or(wire::Error()));
}

io::Task<> Conversation::refuse(const NotSent& refusal) {
  const session::Request& request = session_.request;
  co_await passed_.tell(session_.holds_nothing());
  session::after_refusal(session_, refusal.error);
  std::uint8_t sequence = 1;
  if (request.payload.size() == wire::full_frame) {
    session_.request.release_payload();
    sequence = co_await client_.skip_long_command();
  }
  if (request.has_reply()) co_await client_.send_error(refusal.error, sequence);
  if (refusal.ends_connection)
    throw Disconnect(Cause::fault,
                     "the server refused what the client was told it had: " + refusal.error.message);
}

io::Task<> Conversation::answer_command() {
  kill_switch_.arm();
  co_await own_.understand();
  const session::Request& request = session_.request;
  engine::CatalogWait wait(session_, worker_.state);
  while (wait.goes_on(cache::Clock::now())) {
    {
      const session::Waiting waiting(session_.waits, session::Wait::catalog);
      co_await io::sleep(catalog_pause);
    }
    if (kill_switch_.interrupt().fired()) throw NotSent(wire::interrupted());
    co_await own_.understand();
  }
  if (const auto id = own_id_to_kill(request)) {
    const bool answered =
        co_await answer_kill(ends_, *id, own_.lease() != nullptr ? own_.lease()->pool().get() : nullptr);
    if (answered) co_return;
  }
  if (request.command == wire::Command::query && request.shape->analysis.kind == sql::Kind::admin)
    co_return co_await admin::answer_statement(worker_, session_, own_, client_);
  policy::Policy policy = engine::choose_policy(session_, worker_.config());
  const bool concerned = std::ranges::any_of(worker_.services.shortcuts, [&](const auto& one) {
    return one->concerns(request.shape->analysis, policy);
  });
  if (concerned) {
    // A statement has a key only if its settings are known, and were when it was prepared.
    session_.request.wants_settings = true;
    if (session::open_question(session_) != session::Question::none) co_await own_.understand();
    policy = engine::choose_policy(session_, worker_.config());
  }
  if (concerned && request.runs()) {
    ShortcutOffer offer(worker_.state, ends_, executor_, reads_, policy);
    const bool answered = co_await offer.make(kill_switch_.interrupt());
    if (answered) co_return;
  }
  co_await reads_.answer(policy, !concerned);
}

io::Task<> Conversation::switch_user() {
  const cache::Moment began{worker_.services.ledger.stamp(), cache::Clock::now()};
  const bool has_own_connection = !session_.login.is_pooled;
  co_await link_->finish();
  kill_switch_.let_go();
  std::unique_ptr<backend::Lease> lease;
  std::string ok;
  const LoginEnds ends{worker_.services, client_, server_, login_, lease, ok};
  const LoginResult result = co_await change_user(ends, has_own_connection, worker_.setup);
  co_await passed_.tell(true);
  if (result == LoginResult::accepted) {
    ++worker_.state.counters.logins;
    // A change of user leaves FOUND_ROWS() alone.
    session_.client.diagnostics.take_over_counts();
    const std::optional<std::uint64_t> found_rows = session_.client.diagnostics.found_rows();
    session_ = start_session(worker_, server_.origin, login_, began, lease != nullptr);
    if (found_rows) session_.client.diagnostics.keep_found_rows(*found_rows);
    refusals_ = {};
    server_.hidden = {};
    begin_session(std::move(lease));
    co_await link_->begin();
    co_await client_.stream.write(ok);
    co_return;
  }
  ++worker_.state.counters.failed_logins;
  if (result == LoginResult::denied) throw Disconnect(Cause::ordinary, "a change of user was denied");
  kill_switch_.hold(login_.server_id(), server_.moves);
  // MySQL closes now. MariaDB goes on as the old user, with a new session.
  const wire::Outcome outcome = co_await own_.ping();
  if (!outcome.status) throw Disconnect(Cause::ordinary, "a change of user was denied");
  session_.client.schema.reset();
  session::on_server_reset(session_, *outcome.status, cache::Clock::now());
}

// The connection must end rather than take another command, unless its pool can give it another.
io::Task<> Conversation::end_unasked() {
  if (!server_.has_left()) throw Disconnect(Cause::ordinary, "the proxy is stopping");
  const engine::ServerLoss loss = server_loss(false, false);
  const bool goes_on = co_await link_->outlive(loss);
  if (goes_on) {
    refusals_.on_lost(session_, loss);
    co_await passed_.tell(true);
    co_return;
  }
  co_await client_.stream.write(server_.stream.input());
  throw Disconnect(Cause::ordinary, "the server closed the connection");
}

}  // namespace rowstash::proxy
