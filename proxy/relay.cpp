#include "proxy/relay.hpp"

#include "proxy/login.hpp"
#include "session/debts.hpp"
#include "session/relaying.hpp"
#include "sql/text.hpp"

namespace rowstash::proxy {

using backend::Disconnect;

Relay::Relay(const Ends& ends)
    : services_(ends.services),
      session_(ends.session),
      client_(ends.client),
      server_(ends.server),
      passed_(ends.passed),
      own_(ends.own),
      forwarding_(session_, services_.engine),
      reply_{wire::ReplyTracker(session_.request.payload, server_.capabilities)},
      claim_(services_.engine.replies) {}

io::Task<Relay::Held> Relay::hold(std::size_t limit) {
  co_await advance(limit);
  if (reply_.held > limit) co_return Held{.let_go = &session::reason::too_large};
  if (stage_ != Stage::ended) co_return Held{.let_go = &session::reason::crowded};
  co_return Held{wire::parse_result(server_.held(reply_), server_.capabilities, session_.request.binary())};
}

const std::string& Relay::set_aside() {
  set_aside_ += server_.held(reply_);
  server_.drop(reply_);
  return set_aside_;
}

io::Task<wire::Outcome> Relay::finish() {
  if (stage_ != Stage::ended) co_await advance(std::nullopt);
  if (passed_.any()) co_await passed_.tell(session_.holds_nothing());
  const std::string_view rest = set_aside_.empty() ? server_.held(reply_) : set_aside_;
  co_await client_.stream.write(rest);
  server_.drop(reply_);
  co_return reply_.tracker.outcome();
}

io::Task<> Relay::obey(Next next) {
  changes::ChangeLog& log = *services_.log;
  while (next != Next::proceed) {
    const session::Waiting waiting(session_.waits,
                                   next == Next::level ? session::Wait::none : session::Wait::change_log);
    if (next == Next::level) {
      co_await own_.level(session::Need::request);
      next = forwarding_.on_level(cache::Clock::now());
    } else if (next == Next::pause) {
      log.want_newer_stamp();
      co_await io::sleep(engine::stamp_pause);
      next = forwarding_.on_paused(cache::Clock::now());
    } else if (next == Next::expect) {
      const engine::Forwarding::Ticket ticket = co_await log.expect(forwarding_.writes());
      next = forwarding_.on_expected(ticket);
    } else {
      if (forwarding_.unlogged() && !session_.client.settings->logs_writes)
        services_.engine.replicas.note_unlogged(forwarding_.writes());
      co_await log.commit(forwarding_.ticket(), forwarding_.writes(), forwarding_.unlogged(),
                          forwarding_.when_ok(own_.config()));
      next = forwarding_.on_committed();
    }
  }
}

// Goes on until the reply has ended, with its last part held, or until more than `limit` is held.
io::Task<> Relay::advance(std::optional<std::size_t> limit) {
  Next next = stage_ == Stage::unsent ? forwarding_.start(cache::Clock::now()) : Next::proceed;
  if (next != Next::proceed) co_await obey(next);
  std::exception_ptr lost;
  try {
    co_await exchange(limit);
  } catch (const Disconnect&) {
    lost = std::current_exception();
  }
  if (lost) co_await abandon(lost);
  if (!reply_.tracker.done()) co_return;

  stage_ = Stage::ended;
  server_time_ = server_.last_wait();
  if (reply_.tracker.outcome().error == 0) pass_on_kill();
  if (!session_.request.runs()) {
    set_aside();
    wire::set_prepared_id(set_aside_, session_.client.prepared.next_id());
  }
  // MariaDB's reset returns to the collation that the login named.
  if (session_.request.command == wire::Command::reset_connection && server_.unnamed_collation != 0 &&
      session_.login.server.flavor == sql::Flavor::mariadb) {
    set_aside();
    co_await set_unnamed_collation(server_);
  }
  next = forwarding_.on_reply(reply_.tracker.outcome(), cache::Clock::now());
  if (next != Next::proceed) co_await obey(next);
}

io::Task<> Relay::exchange(std::optional<std::size_t> limit) {
  wire::ReplyTracker& tracker = reply_.tracker;
  if (std::exchange(stage_, Stage::under_way) == Stage::unsent) {
    const bool is_long = session_.request.payload.size() == wire::full_frame;
    std::string rewritten;
    server_.queue(session::outgoing(session_, rewritten));
    co_await server_.flush();
    if (is_long) co_await pass_from_client(wire::full_frame, 1);
    co_await server_.receive(reply_, 0);
  }
  // The reply to a prepare is given the proxy's id, so it is held whole. It has at most 65,535 definitions.
  if (!session_.request.runs()) co_await server_.receive(reply_, SIZE_MAX);
  if (!session_.request.runs() && !session_.request.payload.empty() &&
      session::makes_room_to_prepare(session_, tracker.outcome().error, cache::Clock::now())) {
    server_.drop(reply_);
    for (const std::uint32_t id : std::exchange(session_.server.to_close, {}))
      server_.queue(wire::encode_close(id));
    tracker = wire::ReplyTracker(session_.request.payload, server_.capabilities);
    stage_ = Stage::unsent;
    co_return co_await exchange(limit);
  }
  while (limit && !tracker.done()) {
    if (tracker.wants_file() || reply_.held > *limit || !claim_.cover(reply_.held)) co_return;
    co_await server_.receive(reply_, reply_.held);
  }
  while (!tracker.done()) {
    co_await pass_part();
    co_await server_.receive(reply_, 0);
  }
}

io::Task<> Relay::pass_part() {
  const Next next = forwarding_.on_part(reply_.tracker.outcome().results);
  if (next != Next::proceed) co_await obey(next);
  co_await client_.stream.write(server_.held(reply_));
  server_.drop(reply_);
  if (!client_.stream.is_open()) {
    if (!forwarding_.may_commit())
      throw Disconnect(Disconnect::Cause::ordinary, "lost the client: " + client_.stream.error());
    // The server may still commit, and only the end of its reply says when that is over.
    server_.stream.end_output();
  }
  if (reply_.tracker.wants_file()) {
    co_await pass_from_client(1, reply_.tracker.file_sequence());
    reply_.tracker.file_sent();
  }
}

io::Task<> Relay::pass_from_client(std::size_t last_is_under, std::uint8_t sequence) {
  session_.request.release_payload();
  return client_.pass_frames_until(last_is_under, sequence, server_.stream);
}

io::Task<> Relay::abandon(std::exception_ptr cause) {
  server_.stream.close();
  co_await obey(forwarding_.on_lost());
  co_await passed_.tell(true);
  // As it leaves, the server may have sent rows or an error. A pool's client may yet get another reply.
  if (!session_.login.is_pooled) co_await client_.stream.write(server_.stream.input());
  std::rethrow_exception(cause);
}

// The server has allowed it.
void Relay::pass_on_kill() {
  const session::Request& request = session_.request;
  if (request.shape->analysis.kind != sql::Kind::kill || !request.runs()) return;
  if (const auto id = sql::number_in<std::uint32_t>(sql::operand(request.scan, sql::Kind::kill).name))
    services_.kill_switches.interrupt(*id);
}

}  // namespace rowstash::proxy
