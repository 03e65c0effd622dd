#include "proxy/conversation.hpp"

#include <spdlog/spdlog.h>

#include "engine/hits.hpp"
#include "proxy/admin/statements.hpp"
#include "proxy/login.hpp"
#include "proxy/shortcut_offers.hpp"

namespace rowstash::proxy {
namespace {

using backend::Disconnect;
using Cause = Disconnect::Cause;

std::string describe_login(const wire::Login& login) {
  const wire::Hello& hello = login.hello();
  return fmt::format("{1}{0}{2}{0}{3}{0}{4} {5} {6}", '\0', hello.user, hello.schema,
                     login.greeting().version, hello.capabilities, hello.collation, login.status());
}

session::Session start_session(Services& services, const wire::Login& login, cache::Moment login_began) {
  const cache::Time now = cache::Clock::now();
  sql::ServerFactsPtr facts = services.catalog.server().facts();
  return {{.capabilities = login.hello().capabilities,
           .server = facts->version_of(login.greeting().version),
           .facts = facts,
           .schema = login.hello().schema,
           .status = login.status(),
           .login = describe_login(login),
           .began = login_began},
          session::Privileges(services.ledger, login_began.time, now),
          now};
}

io::Task<> log_in_and_converse(Worker& worker, ClientConnection& client) {
  worker.refresh();
  backend::ServerConnection server;
  wire::Login login(login_options(worker.config().tls));
  const cache::Moment began{worker.services.ledger.stamp(), cache::Clock::now()};
  const bool accepted = co_await log_in(client, server, login, worker.setup);
  ++(accepted ? worker.state.counters.logins : worker.state.counters.failed_logins);
  if (!accepted) throw Disconnect(Cause::ordinary, "the server denied the login");
  Conversation conversation(worker, client, server, login, began);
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
                           wire::Login& login, cache::Moment login_began)
    : worker_(worker),
      client_(client),
      server_(server),
      login_(login),
      passed_(worker.services),
      session_(start_session(worker.services, login, login_began)),
      kill_switch_(worker.services.kill_switches, login.greeting().connection_id),
      own_(worker, session_, server),
      ends_{worker.services, session_, client, server, passed_, own_},
      lookups_(worker.services, session_, server, own_, kill_switch_.interrupt()),
      reads_(worker.state, ends_, lookups_) {
  worker_.conversations.insert(this);
  engine::recall_start(session_, worker_.state, cache::Clock::now());
  server_.stream.on_unawaited([this] {
    wake_if_idle();
    lookups_.wake();
  });
}

Conversation::~Conversation() {
  server_.stream.on_unawaited([] {});
  worker_.conversations.erase(this);
}

void Conversation::wake_if_idle() {
  if (idle_) client_.stream.interrupt();
}

void Conversation::pass_on_hang_up(cache::Time quiet_since) {
  if (session_.request().arrival.time >= quiet_since) return;
  if (idle_) client_.stream.notice_close();
  if (server_.is_receiving() && client_.stream.peer_left()) server_.stream.end_output();
}

io::Task<> Conversation::run() {
  std::exception_ptr end;
  try {
    co_await take_commands();
  } catch (const std::exception&) {
    end = std::current_exception();
  }
  server_.stream.close();
  co_await passed_.tell(true);
  if (end) std::rethrow_exception(end);
}

io::Task<> Conversation::take_commands() {
  engine::ThreadState& thread = worker_.state;
  io::Stream& input = client_.stream;
  for (engine::QuickHit hit;;) {
    const auto frame = wire::first_frame(input.input());
    if (server_.has_left() || (!frame && worker_.services.draining.load() && !session_.in_transaction()))
      co_await end_unasked();
    if (!input.is_open()) throw Disconnect(Cause::ordinary, "lost the client: " + input.error());
    if (!frame) {
      server_.stream.watch();
      idle_ = true;
      // A close that this overlooks is found by a fill after a miss, or by pass_on_hang_up().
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
      server_.queue(frame->payload);
      co_return co_await server_.flush();
    }
    if (request.command == wire::Command::change_user) {
      co_await switch_user();
      continue;
    }

    client_.begin_command(*frame);
    hit = passed_.any() ? engine::QuickHit() : engine::quick_hit(session_, thread);
    if (hit.result == nullptr) {
      co_await answer_command();
      session_.trim();
    } else {
      const std::string rest = client_.send_at_once(*hit.result, hit.status, worker_.reply);
      if (!rest.empty()) co_await input.write(rest);
      thread.counters.hit_latency.record(cache::Clock::now() - request.arrival.time);
    }
    client_.end_command();
    if (session_.ping_is_due()) co_await own_.ping();
  }
}

io::Task<> Conversation::answer_command() {
  kill_switch_.arm();
  co_await own_.understand();
  const session::Request& request = session_.request();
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
  const bool accepted = co_await change_user(client_, server_, login_, worker_.setup);
  co_await passed_.tell(true);
  if (accepted) {
    ++worker_.state.counters.logins;
    session_ = start_session(worker_.services, login_, began);
    engine::recall_start(session_, worker_.state, cache::Clock::now());
    co_return;
  }
  // MySQL closes now. MariaDB goes on as the old user, with a new session.
  ++worker_.state.counters.failed_logins;
  const wire::Outcome outcome = co_await own_.ping();
  if (!outcome.status) throw Disconnect(Cause::ordinary, "a change of user was denied");
  session_.reset(std::nullopt, *outcome.status, cache::Clock::now());
}

// The connection must end rather than take another command.
io::Task<> Conversation::end_unasked() {
  if (!server_.has_left()) throw Disconnect(Cause::ordinary, "the proxy is stopping");
  co_await client_.stream.write(server_.stream.input());
  throw Disconnect(Cause::ordinary, "the server closed the connection");
}

}  // namespace rowstash::proxy
