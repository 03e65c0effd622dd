#include "proxy/connection.hpp"

#include <spdlog/spdlog.h>

#include "proxy/admin/statements.hpp"
#include "proxy/channel.hpp"
#include "proxy/login.hpp"
#include "proxy/reads.hpp"
#include "proxy/relay.hpp"

namespace rowstash::proxy {
namespace {

using Cause = Disconnect::Cause;

session::Session start_session(Services& services, const wire::Login& login, std::uint64_t privilege_epoch) {
  return {{.capabilities = login.hello().capabilities,
           .server = sql::ServerVersion::parse(login.greeting().version),
           .server_identity = services.log->server_identity(),
           .schema = login.hello().schema,
           .status = login.status()},
          session::Privileges(services.ledger, privilege_epoch, cache::Clock::now())};
}

io::Task<wire::Outcome> ping(Conversation& c) {
  c.server_used = cache::Clock::now();
  const Link::Answer answer = co_await c.link.ask(std::string(1, static_cast<char>(wire::Command::ping)));
  co_return answer.outcome;
}

/// The server must not close as idle a connection that is busy with hits.
bool ping_is_due(const Conversation& c) {
  const session::Settings* settings = c.session.settings();
  return settings != nullptr && (c.arrived - c.server_used) * 16 > settings->idle_timeout;
}

io::Task<> switch_user(Conversation& c, wire::Login& login) {
  const std::uint64_t epoch = c.services.ledger.privilege_epoch();
  const bool accepted = co_await change_user(c.link, login, c.worker.setup);
  c.counted.entry.reset();
  c.owed_sql.clear();
  if (c.passed_on_by != 0) co_await tell_shortcuts(c, true);
  if (accepted) {
    ++c.worker.counters.logins;
    c.session = start_session(c.services, login, epoch);
    co_return;
  }
  // MySQL closes now. MariaDB goes on as the old user, with a new session.
  ++c.worker.counters.failed_logins;
  const wire::Outcome outcome = co_await ping(c);
  if (!outcome.status) throw Disconnect(Cause::ordinary, "a change of user was denied");
  c.session.reset(std::nullopt, *outcome.status, cache::Clock::now());
}

io::Task<> answer_command(Conversation& c) {
  c.privilege_epoch = c.services.ledger.privilege_epoch();
  co_await c.understand();
  const session::Request& request = c.session.request();
  if (request.command == wire::Command::query && request.shape->analysis.kind == sql::Kind::admin)
    co_return co_await admin::answer_statement(c);
  if (request.command == wire::Command::reset_connection) c.owed_sql.clear();
  policy::Policy policy = c.choose_policy();
  const auto& shortcuts = c.services.shortcuts;
  const bool concerned = std::any_of(shortcuts.begin(), shortcuts.end(), [&](const auto& one) {
    return one->concerns(request.shape->analysis, policy);
  });
  if (concerned) {
    // A statement has a key only if its settings are known, and were when it was prepared.
    c.session.want_settings();
    if (c.session.question()) co_await c.understand();
    policy = c.choose_policy();
  }
  if (concerned && request.runs()) {
    const bool answered = co_await offer_to_shortcuts(c, policy);
    if (answered) co_return;
  }
  co_await answer_from_cache_or_server(c, policy, !concerned);
}

/// Throws if the connection must end rather than take another command.
io::Task<> end_unasked(Conversation& c) {
  if (!c.link.server_left()) throw Disconnect(Cause::ordinary, "the proxy is stopping");
  co_await c.link.client.write(c.link.server.input());
  throw Disconnect(Cause::ordinary, "the server closed the connection");
}

io::Task<> converse(Conversation& c, wire::Login& login) {
  Link& link = c.link;
  for (bool hitting = false;;) {
    const auto frame = wire::first_frame(link.client.input());
    if (link.server_left() || (!frame && c.services.draining.load() && !c.session.in_transaction()))
      co_await end_unasked(c);
    if (!link.client.is_open()) throw Disconnect(Cause::ordinary, "lost the client: " + link.client.error());
    if (!frame) {
      link.server.watch();
      link.idle = true;
      // A close that this overlooks is found by a fill after a miss, or by Link::pass_on_hang_up().
      co_await link.client.fill(/*hasty=*/hitting && link.client.input().empty());
      link.idle = false;
      continue;
    }
    if (frame->sequence != 0) {
      const wire::Error error{1156, "08S01", "Got packets out of order"};
      co_await link.send_error(error, static_cast<std::uint8_t>(frame->sequence + 1));
      throw Disconnect(Cause::fault, "the client's packets are out of order");
    }

    c.arrived = cache::Clock::now();
    c.session.open(frame->payload);
    const wire::Command command = c.session.request().command;
    if (command == wire::Command::quit) {
      link.queue(frame->payload);
      co_return co_await link.flush();
    }
    if (command == wire::Command::change_user) {
      co_await switch_user(c, login);
      continue;
    }

    const QuickHit hit = quick_hit(c);
    hitting = hit.entry != nullptr;
    if (!hitting) {
      co_await answer_command(c);
      c.session.trim();
    } else {
      if ((*hit.entry)->result.size() > Link::piece_size) {
        const cache::EntryPtr entry = *hit.entry;
        co_await link.send_result(entry->result, hit.status);
      } else if (const std::string rest = link.send_at_once((*hit.entry)->result, hit.status, c.worker.reply);
                 !rest.empty()) {
        co_await link.client.write(rest);
      }
      c.worker.counters.hit_latency.record(cache::Clock::now() - c.arrived);
    }
    if (!std::exchange(c.consumed, false)) link.client.consume(frame->size());
    if (ping_is_due(c)) co_await ping(c);
  }
}

io::Task<> log_in_and_converse(Worker& worker, Link& link) {
  Services& services = worker.services;
  worker.refresh();
  wire::Login login(login_options(worker.config().tls));
  const std::uint64_t epoch = services.ledger.privilege_epoch();
  const bool accepted = co_await log_in(link, login, worker.setup);
  ++(accepted ? worker.counters.logins : worker.counters.failed_logins);
  if (!accepted) throw Disconnect(Cause::ordinary, "the server denied the login");

  Conversation conversation(worker, link, start_session(services, login, epoch),
                            login.greeting().connection_id);
  std::exception_ptr end;
  try {
    co_await converse(conversation, login);
  } catch (const std::exception&) {
    end = std::current_exception();
  }
  link.server.close();
  if (conversation.passed_on_by != 0) co_await tell_shortcuts(conversation, true);
  if (end) std::rethrow_exception(end);
}

}  // namespace

io::Task<> serve_client(Worker& worker, int descriptor) {
  const auto uncount = [](Services* services) { --services->connections; };
  const std::unique_ptr<Services, decltype(uncount)> counted(&worker.services, uncount);
  Link link(descriptor);
  const std::string peer = link.client.peer();
  try {
    co_await log_in_and_converse(worker, link);
  } catch (const std::exception& error) {
    const auto* disconnect = dynamic_cast<const Disconnect*>(&error);
    const bool ordinary = disconnect != nullptr && disconnect->cause == Cause::ordinary;
    if (!ordinary) ++worker.counters.broken_connections;
    spdlog::log(ordinary ? spdlog::level::debug : spdlog::level::warn, "client {}: {}", peer, error.what());
  }
}

}  // namespace rowstash::proxy
