#include "proxy/replica_read.hpp"

#include <spdlog/spdlog.h>

#include "engine/diagnostic_queries.hpp"

namespace rowstash::proxy {

ReplicaRead::ReplicaRead(Worker& worker, session::Session& session, const backend::Lease& own,
                         engine::Lookup& lookup, io::Interrupt interrupt, const Relay::Ends* client)
    : worker_(worker),
      services_(worker.services),
      session_(session),
      own_(own),
      lookup_(lookup),
      read_(lookup.read()),
      interrupt_(interrupt),
      client_(client),
      detour_(services_.engine, lookup.examiner(), lookup.replaced(), cache::Clock::now()),
      claim_(services_.engine.replies) {}

io::Task<std::optional<ReplicaRead::Answer>> ReplicaRead::run() {
  if (!detour_.choose(cache::Clock::now())) {
    services_.log->want_newer_stamp();
    co_return std::nullopt;
  }
  if (detour_.is_slow()) {
    const bool is_level = co_await become_level();
    if (!is_level) co_return std::nullopt;
  }
  engine::Replica& replica = detour_.replica();
  backend::Pools& pools = services_.replica_pools.of(replica);
  const std::string& user = own_.pool()->user();
  backend::PoolPtr pool = pools.find(user);
  if (!pool) co_return std::nullopt;
  std::optional<Answer> answer;
  try {
    ReplicaLink link(pools, std::move(pool), own_.kind(), session_, detour_, interrupt_);
    const bool is_open = co_await link.open(read_);
    if (is_open) answer = co_await ask(link);
  } catch (const backend::Disconnect& end) {
    if (has_passed_on_)
      throw backend::Disconnect(backend::Disconnect::Cause::ordinary,
                                std::string("a replica's reply was cut short: ") + end.what());
    if (!interrupt_.fired() && replica.rest(read_.settings->user(), cache::Clock::now()))
      spdlog::warn("{}", fmt::format("{} did not answer a read of {:?}, so the followed server did: {:?}",
                                     pools.server().address().text(), user, std::string_view(end.what())));
  }
  if (!answer && interrupt_.fired()) throw NotSent(wire::interrupted());
  ++(answer ? replica.reads : replica.retries);
  co_return answer;
}

io::Task<bool> ReplicaRead::become_level() {
  if (!detour_.is_level()) co_await services_.log->sync();
  co_return detour_.on_synced(cache::Clock::now());
}

io::Task<bool> ReplicaRead::may_serve() {
  using Ending = engine::Detour::Ending;
  const bool synced = co_await services_.log->sync();
  if (!synced) co_return false;
  changes::RowFeed& feed = *services_.log->rows();
  for (const cache::Stamp logged = feed.read_so_far();;) {
    const Ending ending = detour_.ending(logged, cache::Clock::now());
    if (ending != Ending::needs_stamp) co_return ending == Ending::serve;
    feed.hurry_stamp();
    co_await io::sleep(engine::stamp_pause);
  }
}

io::Task<std::optional<cache::Diagnostics>> ReplicaRead::read_diagnostics(ReplicaLink& link,
                                                                          const wire::Outcome& outcome) {
  const engine::DiagnosticQueries wanted(lookup_.examiner(), outcome.rows, outcome.warnings);
  std::vector<std::optional<wire::ResultSet>> answers;
  for (const std::string_view query : wanted.queries()) {
    backend::OwnReply reply = co_await link.server().ask(session_.own_query(query));
    engine::count_probe(worker_.state, link.server().last_wait());
    answers.push_back(std::move(reply.result));
  }
  co_return wanted.from(answers);
}

// Any error is left for the followed server to give, or not.
io::Task<std::optional<ReplicaRead::Answer>> ReplicaRead::ask(ReplicaLink& link) {
  backend::ServerConnection& server = link.server();
  const std::size_t limit = worker_.config().cache.max_result;
  const std::optional<std::string> command = co_await link.send(read_);
  if (!command) {
    co_await link.give_back();
    co_return std::nullopt;
  }
  backend::IncomingReply reply{wire::ReplyTracker(*command, server.capabilities)};
  while (!reply.tracker.done()) {
    if (reply.tracker.wants_file()) co_return std::nullopt;
    if (reply.held > limit || !claim_.cover(reply.held)) co_return co_await stream(link, reply);
    co_await server.receive(reply, reply.held);
  }
  const wire::Outcome& outcome = reply.tracker.outcome();
  if (reply.held > limit && outcome.error == 0) co_return co_await stream(link, reply);
  Answer answer{.result = wire::parse_result(server.held(reply), server.capabilities, read_.binary),
                .moment = detour_.moment(),
                .cost = server.last_wait()};
  server.drop(reply);
  std::optional<cache::Diagnostics> diagnostics;
  if (answer.result) diagnostics = co_await read_diagnostics(link, outcome);
  co_await link.give_back();
  if (!diagnostics) co_return std::nullopt;
  answer.diagnostics = std::move(*diagnostics);
  const bool serves = co_await may_serve();
  co_return serves ? std::optional(std::move(answer)) : std::nullopt;
}

// A client that does not read must not keep the replica's connection for longer than a server would let it.
io::Task<> ReplicaRead::pass_on(std::string_view bytes) {
  if (!std::exchange(has_passed_on_, true) && client_->passed.any())
    co_await client_->passed.tell(session_.holds_nothing());
  io::Stream& client = client_->client.stream;
  client.close_at(io::Clock::now() + read_.settings->net_write_timeout);
  co_await client.write(bytes);
  client.close_at(io::never);
  if (!client.is_open())
    throw backend::Disconnect(backend::Disconnect::Cause::ordinary, "lost the client: " + client.error());
}

// Rows cannot be taken back, so the replica must be level before the first goes. The last wait for the log.
io::Task<std::optional<ReplicaRead::Answer>> ReplicaRead::stream(ReplicaLink& link,
                                                                 backend::IncomingReply& reply) {
  backend::ServerConnection& server = link.server();
  lookup_.cause().set(reply.held > worker_.config().cache.max_result ? session::reason::too_large
                                                                     : session::reason::crowded);
  if (client_ == nullptr) co_return Answer{.cost = server.last_wait()};
  const bool is_level = co_await become_level();
  if (!is_level) co_return std::nullopt;
  lookup_.stop_sharing();
  while (!reply.tracker.done()) {
    co_await pass_on(server.held(reply));
    server.drop(reply);
    co_await server.receive(reply, 0);
  }
  const std::string last(server.held(reply));
  server.drop(reply);
  const wire::Outcome& outcome = reply.tracker.outcome();
  const Answer answer{.cost = server.last_wait()};
  std::optional<cache::Diagnostics> diagnostics;
  if (outcome.error == 0) diagnostics = co_await read_diagnostics(link, outcome);
  co_await link.give_back();
  const bool serves = co_await may_serve();
  if (!has_passed_on_ && !(serves && diagnostics)) co_return std::nullopt;
  if (!serves) session_.client.barrier = cache::Clock::now();
  if (diagnostics) {
    const wire::ResultSet counts{.row_count = static_cast<std::uint32_t>(outcome.rows),
                                 .warnings = outcome.warnings};
    session::on_hit(session_, *read_.shape, counts, *diagnostics);
  } else {
    session_.client.diagnostics.on_error({outcome.error, "HY000", "the read failed on a replica"},
                                         server.capabilities);
  }
  co_await pass_on(last);
  co_return answer;
}

}  // namespace rowstash::proxy
