#include "proxy/conversation.hpp"

#include <spdlog/spdlog.h>

#include "engine/hits.hpp"
#include "engine/misses.hpp"
#include "proxy/admin/statements.hpp"
#include "proxy/kills.hpp"
#include "proxy/login.hpp"
#include "proxy/shortcut_offers.hpp"

namespace rowstash::proxy {
namespace {

using backend::Disconnect;
using Cause = Disconnect::Cause;

/// `origin` is the client's address, if the server is told of it and so may choose another account by it.
std::string describe_login(const wire::Login& login, std::string_view origin) {
  const wire::Hello& hello = login.hello();
  return fmt::format("{1}{0}{2}{0}{3}{0}{4} {5} {6} {7}", '\0', hello.user, hello.schema,
                     login.greeting().version, hello.capabilities, hello.collation, login.status(), origin);
}

session::Session start_session(const Worker& worker, const std::string& origin, const wire::Login& login,
                               cache::Moment login_began) {
  Services& services = worker.services;
  const cache::Time now = cache::Clock::now();
  sql::ServerFactsPtr facts = services.catalog.server().facts();
  return {{.capabilities = login.hello().capabilities,
           .server = facts->version_of(login.greeting().version),
           .facts = facts,
           .schema = login.hello().schema,
           .status = login.status(),
           .login = describe_login(login, origin),
           .began = login_began,
           .own_id = login.greeted_here() ? login.greeting().connection_id : 0,
           .origin = origin},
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
  const LoginEnds ends{worker.services, client, server, login, lease};
  const LoginResult result = co_await log_in(ends, worker.setup);
  const bool accepted = result == LoginResult::accepted;
  ++(accepted ? worker.state.counters.logins : worker.state.counters.failed_logins);
  if (!accepted) throw Disconnect(Cause::ordinary, "the login was denied");
  if (!lease) engine::count_login(worker.state, login.hello().user, cache::Clock::now() - began.time);
  Conversation conversation(worker, client, server, login, std::move(lease), began);
  co_await conversation.run();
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
      session_(start_session(worker, server.origin, login, login_began)),
      kill_switch_(worker.services.kill_switches, login.greeting().connection_id, client.stream),
      own_(worker, session_, server, borrower_),
      ends_{worker.services, session_, client, server, passed_, own_},
      lookups_(worker, session_, server, own_, kill_switch_.interrupt()),
      reads_(worker, ends_, lookups_) {
  worker_.conversations.insert(this);
  begin_session(std::move(lease));
  server_.stream.on_unawaited([this] {
    wake_if_idle();
    lookups_.wake();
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
  if (!lease) return;
  session_.share(now);
  lease->on_recall([this] { wake_if_idle(); });
  borrower_ = std::make_unique<Borrower>(worker_, session_, server_, kill_switch_, std::move(lease));
}

void Conversation::wake_if_idle() {
  if (idle_) client_.stream.interrupt();
}

void Conversation::keep_house(cache::Time quiet_since, cache::Time now) {
  const bool is_down = worker_.state.shared.contact.lost(now).has_value();
  if (is_down && (borrower_ ? borrower_->holds() : !own_.is_cut_off())) {
    server_.stream.close("it does not answer");
    wake_if_idle();
  }
  if (!is_down && idle_ && own_.is_cut_off())
    client_.stream.close("the server is back, and it must log in again");
  if (borrower_ && borrower_->keep_house(now)) wake_if_idle();
  if (borrower_ && idle_ && borrower_->has_idled_out(now))
    client_.stream.close("it was idle for its wait_timeout");
  if (borrower_ && has_stalled(now)) client_.stream.close("it did not read a reply, and held up its pool");
  if (session_.request().arrival.time >= quiet_since) return;
  if (idle_) client_.stream.notice_close();
  if (server_.is_receiving() && client_.stream.peer_left()) server_.stream.end_output();
}

// A server would end this at its net_write_timeout. A client that sends a file has no payload in hand.
bool Conversation::has_stalled(cache::Time now) {
  constexpr std::chrono::seconds longest_stall(60);
  const std::uint32_t writes = client_.stream.writes();
  if (!in_command_ || !borrower_->holds() || server_.is_receiving() || session_.request().payload.empty())
    stall_.reset();
  else if (!stall_ || stall_->first != writes)
    stall_.emplace(writes, now);
  return stall_ && now - stall_->second > longest_stall;
}

io::Task<> Conversation::run() {
  std::exception_ptr end;
  try {
    co_await take_commands();
  } catch (const std::exception&) {
    end = std::current_exception();
  }
  if (borrower_ && !in_command_) co_await borrower_->finish();
  server_.stream.close();
  if (borrower_) borrower_->drop();
  co_await passed_.tell(true);
  if (end) std::rethrow_exception(end);
}

io::Task<> Conversation::take_commands() {
  engine::ThreadState& thread = worker_.state;
  io::Stream& input = client_.stream;
  for (engine::QuickHit hit;;) {
    if (borrower_ && borrower_->holds()) co_await borrower_->settle();
    const auto frame = wire::first_frame(input.input());
    if (server_.has_left() || (!frame && worker_.services.draining.load() && !session_.in_transaction()))
      co_await end_unasked();
    if (!input.is_open()) throw Disconnect(Cause::ordinary, "lost the client: " + input.error());
    if (!frame) {
      if (!borrower_ || borrower_->is_tied()) server_.stream.watch();
      idle_ = true;
      // A close that this overlooks is found by a fill after a miss, or by keep_house().
      co_await input.fill(/*quick=*/hit.result != nullptr && input.input().empty());
      idle_ = false;
      continue;
    }
    if (frame->sequence != 0) {
      const wire::Error error{1156, "08S01", "Got packets out of order"};
      co_await client_.send_error(error, static_cast<std::uint8_t>(frame->sequence + 1));
      throw Disconnect(Cause::fault, "the client's packets are out of order");
    }

    worker_.refresh();
    engine::open_command(session_, thread, frame->payload, cache::Clock::now());
    const session::Request& request = session_.request();
    if (request.command == wire::Command::quit) {
      if (borrower_) co_return;
      server_.queue(frame->payload);
      co_return co_await server_.flush();
    }
    if (own_.is_cut_off() &&
        (request.command == wire::Command::change_user || !thread.shared.contact.lost(request.arrival.time)))
      throw Disconnect(Cause::ordinary, "its connection to the server was lost in an outage");
    if (request.command == wire::Command::change_user) {
      co_await switch_user();
      continue;
    }

    client_.begin_command(*frame);
    hit = passed_.any() || (borrower_ && borrower_->owes_error()) ? engine::QuickHit()
                                                                  : engine::quick_hit(session_, thread);
    if (hit.result == nullptr) {
      io::Task<> answer =
          borrower_ || has_if_down() || own_.is_cut_off() ? answer_or_refuse() : answer_command();
      co_await answer;
      session_.trim();
      engine::count_server_time(thread, server_.take_waited());
    } else {
      const std::string rest = client_.send_at_once(*hit.result, hit.status, worker_.reply);
      if (!rest.empty()) co_await input.write(rest);
      thread.counters.hit_latency.record(cache::Clock::now() - request.arrival.time);
    }
    client_.end_command();
    if (session_.ping_is_due() && !own_.is_cut_off() && !request.arrival.contact_lost) co_await own_.ping();
  }
}

// A client outlives the lack of a connection, and the loss of one, if it has had no part of a reply.
io::Task<std::optional<wire::Error>> Conversation::try_answer() {
  const bool in_transaction = session_.in_transaction();
  const std::uint32_t writes = client_.stream.writes();
  std::exception_ptr lost;
  // It may have logged in after the log was lost, and before the outage was known.
  if (session_.request().arrival.contact_lost && session_.settings() == nullptr &&
      session_.client().is_as_it_began)
    engine::recall_start(session_, worker_.state, cache::Clock::now());
  try {
    co_await answer_command();
    co_return std::nullopt;
  } catch (const NoConnection& refusal) {
    co_return refusal.error;
  } catch (const Disconnect& end) {
    const bool is_unanswered = client_.stream.writes() == writes && !session_.request().payload.empty();
    if (end.cause != Cause::lost_server || !is_unanswered) throw;
    lost = std::current_exception();
  }
  if (borrower_ && borrower_->outlive(true, in_transaction)) co_return borrower_->take_owed_error(true);
  if (borrower_ || in_transaction) std::rethrow_exception(lost);
  const bool stays = co_await stay_for_hits();
  if (!stays) std::rethrow_exception(lost);
  wire::Error error;
  error.message = "Rowstash: lost the server; the statement may or may not have taken effect";
  co_return error;
}

// For a client without a pool, whose connection has ended.
io::Task<bool> Conversation::stay_for_hits() {
  if (!has_if_down() || session_.client().transaction.is_on_server() || session_.server().locks.any())
    co_return false;
  const bool is_down = co_await changes::turns_out_down(worker_.state.shared.contact);
  if (!is_down) co_return false;
  io::Stream none;
  server_.stream.swap(none);
  session_.outlive_server();
  own_.cut_off();
  co_return true;
}

io::Task<> Conversation::answer_or_refuse() {
  constexpr std::uint16_t schema_denied = 1044, unknown_schema = 1049;
  constexpr std::size_t most_statements = 16382;
  const session::Request& request = session_.request();
  const std::string_view payload = request.payload;
  const bool can_fail = request.has_reply() && payload.size() < wire::full_frame;
  const bool was_on_server = session_.client().transaction.is_on_server();
  std::optional<wire::Error> error =
      borrower_ && borrower_->owes_error() ? borrower_->take_owed_error(false) : std::nullopt;
  // The server does not count the statements of a client that has no connection.
  if (borrower_ && !request.runs() && session_.client().prepared.all().size() >= most_statements)
    error = {
        1461, "42000",
        fmt::format("Rowstash: a pool's client can have at most {} prepared statements", most_statements)};
  in_command_ = true;
  if (!error) {
    error = co_await try_answer();
    // It may have come just before the outage was known.
    if (error && has_if_down() && !was_on_server && !request.arrival.contact_lost &&
        (session_.may_be_cached() || session_.may_be_local())) {
      const bool is_down = co_await changes::turns_out_down(worker_.state.shared.contact);
      if (is_down) engine::open_command(session_, worker_.state, payload, cache::Clock::now());
      if (is_down) error = co_await try_answer();
    }
  }
  in_command_ = false;
  if (borrower_) borrower_->after_command();
  if (!error) co_return;
  co_await passed_.tell(session_.holds_nothing());
  if (can_fail) co_await client_.send_error(*error);
  // Without its schema the client would get nothing but this error.
  if (!can_fail || error->code == schema_denied || error->code == unknown_schema)
    throw Disconnect(Cause::fault, error->message);
}

// A statement that the catalog cannot explain may do anything at all. That would tie a pool's client for
// good, and end the hits of one that has just made a procedure and now calls it.
bool Conversation::should_await_catalog() const {
  using namespace std::chrono_literals;
  const sql::CatalogPtr& catalog = worker_.state.shapes.catalog();
  if (catalog && catalog->doubts().objects.empty()) return false;
  const cache::Time now = cache::Clock::now();
  return now < session_.client().own_writes.last() + 100ms ||
         (borrower_ && !catalog && now < session_.request().arrival.time + 2s);
}

io::Task<> Conversation::await_catalog() {
  while (should_await_catalog()) {
    co_await io::sleep(std::chrono::milliseconds(2));
    worker_.refresh();
  }
  co_await own_.understand();
}

io::Task<> Conversation::answer_command() {
  kill_switch_.arm();
  co_await own_.understand();
  const session::Request& request = session_.request();
  if (request.shape->analysis.runs_unseen() && should_await_catalog()) co_await await_catalog();
  if (const auto id = own_id_to_kill(request)) {
    const bool answered = co_await answer_kill(ends_, *id, borrower_ ? borrower_->pool().get() : nullptr);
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
    session_.want_settings();
    if (session_.question()) co_await own_.understand();
    policy = engine::choose_policy(session_, worker_.config());
  }
  if (concerned && request.runs()) {
    ShortcutOffer offer(worker_.state, ends_, lookups_, reads_, policy);
    const bool answered = co_await offer.make(kill_switch_.interrupt());
    if (answered) co_return;
  }
  co_await reads_.answer(policy, !concerned);
}

io::Task<> Conversation::switch_user() {
  const cache::Moment began{worker_.services.ledger.stamp(), cache::Clock::now()};
  const bool was_pooled = borrower_ != nullptr;
  if (was_pooled) co_await borrower_->finish();
  borrower_.reset();
  kill_switch_.let_go();
  std::unique_ptr<backend::Lease> lease;
  const LoginEnds ends{worker_.services, client_, server_, login_, lease};
  const LoginResult result = co_await change_user(ends, !was_pooled, worker_.setup);
  co_await passed_.tell(true);
  if (result == LoginResult::accepted) {
    ++worker_.state.counters.logins;
    session_ = start_session(worker_, server_.origin, login_, began);
    co_return begin_session(std::move(lease));
  }
  ++worker_.state.counters.failed_logins;
  if (result == LoginResult::denied) throw Disconnect(Cause::ordinary, "a change of user was denied");
  kill_switch_.hold(login_.server_id(), server_.moves);
  // MySQL closes now. MariaDB goes on as the old user, with a new session.
  const wire::Outcome outcome = co_await own_.ping();
  if (!outcome.status) throw Disconnect(Cause::ordinary, "a change of user was denied");
  session_.reset(std::nullopt, *outcome.status, cache::Clock::now());
}

// The connection must end rather than take another command, unless its pool can give it another.
io::Task<> Conversation::end_unasked() {
  if (!server_.has_left()) throw Disconnect(Cause::ordinary, "the proxy is stopping");
  bool stays = borrower_ && borrower_->outlive(false, false);
  if (!borrower_) stays = co_await stay_for_hits();
  if (stays) {
    co_await passed_.tell(true);
    co_return;
  }
  co_await client_.stream.write(server_.stream.input());
  throw Disconnect(Cause::ordinary, "the server closed the connection");
}

}  // namespace rowstash::proxy
