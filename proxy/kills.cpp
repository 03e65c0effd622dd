#include "proxy/kills.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "proxy/login.hpp"
#include "sql/text.hpp"

namespace rowstash::proxy {
namespace {

/// The request's words before the id.
std::string kill_words(const session::Request& request) {
  if (request.command == wire::Command::process_kill) return "KILL ";
  std::string words;
  for (const sql::Token& token : request.scan.tokens)
    if (token.kind == sql::Token::Kind::word) words += sql::lower(token.text) + ' ';
  return words;
}

io::Task<std::optional<wire::Error>> kill_on_server(OwnQueries& own, const session::Session& session,
                                                    std::uint32_t id, std::uint32_t server_id) {
  constexpr std::uint16_t no_such_thread = 1094;
  const std::string sql = kill_words(session.request) + std::to_string(server_id);
  backend::OwnReply reply =
      co_await own.run(wire::encode_query(sql, session.login.capabilities), OwnQueries::Effect::nothing);
  // A connection that a KILL is aimed at is closed as soon as its client has done with it.
  if (!reply.error || reply.error->code == no_such_thread) co_return std::nullopt;
  boost::replace_last(reply.error->message, std::to_string(server_id), std::to_string(id));
  co_return reply.error;
}

/// The server decides who may kill whom, so it is given a connection of the victim's account to decide on.
io::Task<std::optional<wire::Error>> kill_by_own_id(const Relay::Ends& ends, std::uint32_t id,
                                                    backend::PoolPtr pool) {
  const std::shared_ptr<const backend::PoolSetup> setup = pool->setup();
  const backend::Destination destination = setup->destination(ends.services.pools.server().address());
  wire::AccountLogin login =
      backend::plain_login(setup->settings, login_options(ends.services.setup()->config.tls).server_tls);
  io::Stream stream;
  const backend::LoginEnd end = co_await backend::log_in_as(stream, login, destination);
  if (!end.accepted()) co_return wire::parse_error(end.reply);
  auto error = co_await kill_on_server(ends.own, ends.session, id, login.greeting().connection_id);
  co_await backend::quit(stream);
  co_return error;
}

}  // namespace

std::optional<std::uint32_t> own_id_to_kill(const session::Request& request) {
  std::uint32_t id = 0;
  if (request.command == wire::Command::process_kill) {
    id = wire::Reader(request.payload.substr(1)).u32();
  } else if (request.is_statement() && request.shape->analysis.kind == sql::Kind::kill) {
    id = sql::number_in<std::uint32_t>(sql::operand(request.scan, sql::Kind::kill).name).value_or(0);
  }
  return id >= KillSwitches::first_own_id ? std::optional(id) : std::nullopt;
}

io::Task<bool> answer_kill(const Relay::Ends& ends, std::uint32_t id, const backend::Pool* own_pool) {
  KillSwitches& switches = ends.services.kill_switches;
  // An id of the server's means nothing on another server, so this connection's must be known first.
  co_await ends.own.level(session::Need::own_query);
  const std::optional<KillSwitches::Target> target = switches.aim(id, ends.server.moves);
  if (!target || (target->server_id == 0 && !target->pool)) co_return false;
  std::optional<wire::Error> error;
  if (target->server_id != 0)
    error = co_await kill_on_server(ends.own, ends.session, id, target->server_id);
  else if (target->pool.get() != own_pool)
    error = co_await kill_by_own_id(ends, id, target->pool);

  const bool only_query = kill_words(ends.session.request).find("query") != std::string::npos;
  if (error) {
    co_await ends.client.send_error(*error);
  } else {
    if (only_query) switches.interrupt(id);
    wire::Ok ok;
    ok.status = co_await ends.own.status();
    ends.session.client.diagnostics.on_ok(true);
    co_await ends.client.send_packet(wire::encode_ok(ok));
  }
  // A client that kills its own connection gets an error too.
  if (!only_query && (!error || id == ends.session.login.own_id)) switches.disconnect(id);
  co_return true;
}

}  // namespace rowstash::proxy
