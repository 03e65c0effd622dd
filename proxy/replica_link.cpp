#include "proxy/replica_link.hpp"

#include "engine/borrowing.hpp"
#include "session/replica_debts.hpp"
#include "session/sharing.hpp"
#include "wire/commands.hpp"

namespace rowstash::proxy {
namespace {

[[noreturn]] void give_up(const std::string& why) {
  throw backend::Disconnect(backend::Disconnect::Cause::fault, why);
}

// A server goes on with a statement after its client has left.
io::Task<> kill_on_replica(std::shared_ptr<const backend::PoolSetup> setup, policy::Address address,
                           wire::Login::Use tls, std::uint32_t id) {
  const backend::Destination destination = setup->destination(std::move(address));
  wire::AccountLogin login = backend::plain_login(setup->settings, tls);
  backend::ServerConnection killer;
  killer.capabilities = wire::capability::protocol_41;
  const backend::LoginEnd end = co_await backend::log_in_as(killer.stream, login, destination);
  if (!end.accepted()) co_return;
  killer.queue(session::own_query("KILL " + std::to_string(id), killer.capabilities));
  killer.queue(std::string(1, static_cast<char>(wire::Command::quit)));
  killer.stream.close_at(io::Clock::now() + destination.login_timeout);
  co_await killer.flush();
  for (bool is_open = true; is_open;) is_open = co_await killer.stream.fill();
}

}  // namespace

struct ReplicaLink::Guarded {
  io::Stream* stream = nullptr;  ///< Null once the link has ended, as may have all else that this refers to.
  const engine::Replica& replica;
  io::Interrupt interrupt;
  std::shared_ptr<io::Event> woken = std::make_shared<io::Event>();
};

io::Task<> ReplicaLink::guard(std::shared_ptr<Guarded> guarded) {
  while (guarded->stream != nullptr) {
    if (guarded->interrupt.fired()) co_return guarded->stream->close("it was killed");
    if (guarded->replica.contact.lost(cache::Clock::now()))
      co_return guarded->stream->close("it does not answer");
    co_await guarded->woken->wait(cache::Clock::now() + std::chrono::milliseconds(100));
  }
}

ReplicaLink::ReplicaLink(backend::Pools& pools, backend::PoolPtr pool, engine::ConnectionKind kind,
                         const session::Session& session, const engine::Detour& detour,
                         io::Interrupt interrupt)
    : pools_(pools),
      session_(session),
      detour_(detour),
      lease_(std::move(pool), server_, kind),
      guarded_(new Guarded{&server_.stream, detour.replica(), interrupt}) {
  server_.capabilities = session.login.capabilities;
}

ReplicaLink::~ReplicaLink() {
  guarded_->stream = nullptr;
  guarded_->woken->set();
  if (!is_reading_) return;
  server_.stream.close();
  if (guarded_->interrupt.fired())
    io::Loop::current().spawn(kill_on_replica(lease_.pool()->setup(), pools_.server().address(),
                                              lease_.kind().tls,
                                              lease_.connection()->login.greeting().connection_id));
}

// The replica is known to have only the changes to privileges from before the read arrived.
io::Task<bool> ReplicaLink::open(const engine::Read& read) {
  const session::Settings& wanted = *read.settings;
  const std::string schema = session::first_schema(wanted);
  const engine::Lending::Want want{.settings = engine::preference_of(&wanted)};
  backend::Lease::Failure failure = co_await lease_.borrow(want, schema, guarded_->interrupt);
  if (!failure && wanted.schema.empty() && lease_.connection()->state.began_in_schema)
    failure = co_await lease_.renew("", true);
  const backend::PoolUsage usage = failure ? lease_.pool()->usage() : backend::PoolUsage();
  if (failure && usage.lent < usage.size && !guarded_->interrupt.fired()) give_up(failure->message);
  if (failure) co_return false;
  const backend::PooledConnection& connection = *lease_.connection();
  if (connection.is_outdated || pools_.server().ledger.privilege_epoch() != read.basis.privilege_epoch ||
      connection.kind.server != detour_.generation())
    co_return false;

  guarded_->interrupt.wake(guarded_->woken);
  io::Loop::current().spawn(guard(guarded_));
  server_.hidden.all =
      connection.state.has_trackers && (server_.capabilities & wire::capability::session_track) == 0;
  if (!connection.state.settings || connection.state.settings->state != wanted.state)
    co_await match(read.settings);
  co_return true;
}

io::Task<session::SettingsPtr> ReplicaLink::probe() {
  const session::Probe probe = session_.probe();
  const backend::OwnReply reply = co_await server_.ask(session_.own_query(probe.sql()));
  session::SettingsPtr found =
      reply.result ? probe.parse(*reply.result, server_.capabilities, session_.login.origin).settings
                   : nullptr;
  if (!found) give_up("it does not tell a connection's settings");
  co_return found;
}

// The connection's `start` is what it was last found to have, and its `settings` are those of the followed
// server's connections that it then answers like.
io::Task<> ReplicaLink::match(const session::SettingsPtr& wanted) {
  session::ServerState& state = lease_.connection()->state;
  if (!state.start) state.start = co_await probe();
  const std::vector<std::string> commands = session::commands_to_match(session_.login, *state.start, *wanted);
  for (const std::string& command : commands) {
    const backend::OwnReply reply = co_await server_.ask(command);
    if (reply.error) give_up(reply.error->message);
  }
  if (!commands.empty()) state.start = co_await probe();
  if (!session::answers_alike(*state.start, *wanted))
    give_up("a session there has another account, role or default than on the followed server");
  state.began_in_schema = !wanted->schema.empty();
  state.settings = wanted;
}

io::Task<std::optional<std::string>> ReplicaLink::send(const engine::Read& read) {
  is_reading_ = true;
  std::string command = read.binary ? static_cast<char>(wire::Command::prepare) + read.text
                                    : wire::encode_query(read.text, server_.capabilities);
  if (read.binary) {
    const backend::OwnReply prepared = co_await server_.ask(std::move(command), 0);
    if (prepared.outcome.error != 0) co_return std::nullopt;
    statement_ = prepared.outcome.statement_id;
    command = wire::encode_execute(*statement_, read.parameters, server_.capabilities);
  }
  server_.queue(command);
  co_await server_.flush();
  co_return command;
}

io::Task<> ReplicaLink::give_back() {
  if (statement_) {
    server_.queue(wire::encode_close(*statement_));
    co_await server_.flush();
  }
  is_reading_ = false;
  guarded_->stream = nullptr;
  session::ServerState state = std::move(lease_.connection()->state);
  state.used = cache::Clock::now();
  lease_.give_back(std::move(state));
}

}  // namespace rowstash::proxy
