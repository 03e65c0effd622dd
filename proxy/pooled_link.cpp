#include "proxy/pooled_link.hpp"

#include "engine/recall.hpp"

namespace rowstash::proxy {

using Need = backend::Lease::Need;
using Next = engine::Borrowing::Next;

PooledLink::PooledLink(const Ends& ends, KillSwitches::Switch& kill_switch,
                       std::unique_ptr<backend::Lease> lease)
    : ServerLink(ends), kill_switch_(kill_switch), lease_(std::move(lease)) {
  ++worker_.services.pooled_clients;
}

PooledLink::~PooledLink() {
  --worker_.services.pooled_clients;
}

// A global variable that is set after the login must not reach the client, so its defaults are settled now.
// If that fails, its first statement tries again.
io::Task<> PooledLink::begin() {
  if (!session_.awaits_start() || worker_.state.shared.contact.lost(cache::Clock::now())) co_return;
  engine::open_own_work(session_, worker_.state, cache::Clock::now());
  const backend::PoolUsage usage = lease_->pool()->usage();
  try {
    co_await borrow(usage.lent < usage.size ? Need::ordinary : Need::urgent);
    co_await pay(session::Need::settings);
  } catch (const std::runtime_error&) {
    drop();
    session::lose_server(session_);
  }
}

io::Task<> PooledLink::acquire() {
  // Nothing watches a connection that is kept only for its diagnostics.
  if (tie_ == session::Tie::diagnostics && !std::exchange(is_checked_, true) && !lease_->is_usable()) {
    if (session_.server.transaction.is_open())
      throw backend::Disconnect(backend::Disconnect::Cause::lost_server, "lost the server");
    drop();
    session::lose_server(session_);
  }
  if (session_.server.exists) co_return;
  const session::Request& request = session_.request;
  const bool kills =
      request.shape->analysis.kind == sql::Kind::kill || request.command == wire::Command::process_kill;
  co_await borrow(kills ? Need::urgent : Need::ordinary);
  if (kill_switch_.interrupt().fired()) throw NotSent(wire::interrupted());
}

io::Task<> PooledLink::borrow(Need need) {
  const session::Request& request = session_.request;
  const session::Waiting waiting(session_.waits, session::Wait::pool);
  engine::Lending::Want want{.settings = engine::preference_of(session_.settings()), .need = need};
  if (request.prepared != nullptr && request.prepared->source)
    want.statement = request.prepared->source->text;
  const std::string schema = session::first_schema(*session_.client.settings);
  const cache::Time asked = cache::Clock::now();
  backend::Lease::Failure failure = co_await lease_->borrow(want, schema, kill_switch_.interrupt());
  if (failure) throw NotSent(*failure, backend::denies_schema(*failure));

  const session::ServerState& found = lease_->connection()->state;
  if (!engine::can_take(session_, found, worker_.state, asked)) {
    // Only a new connection runs init_connect.
    const bool reconnects = !found.start || found.start->has_init_connect;
    failure = co_await lease_->renew(schema, reconnects);
    if (failure) throw NotSent(*failure, backend::denies_schema(*failure));
  }
  backend::PooledConnection& connection = *lease_->connection();
  server_.moves = connection.kind.server;
  session_.server = std::move(connection.state);
  session::take_privileges(session_, connection.asked, connection.answered, connection.is_outdated);
  kill_switch_.hold(connection.login.greeting().connection_id, connection.kind.server);
}

void PooledLink::after_command() {
  is_checked_ = false;
  const session::Request& request = session_.request;
  if (!session_.server.exists) return;
  if (session_.server.used >= request.arrival.time)
    borrowing_.on_answered(session_.server.used + server_.last_wait());
  if (request.command != wire::Command::set_option || request.payload.size() != 3) return;
  const std::uint16_t option = wire::Reader(request.payload.substr(1)).u16();
  const wire::Capabilities others = lease_->kind().capabilities & ~wire::capability::multi_statements;
  if (option <= 1)
    lease_->set_capabilities(option == 0 ? others | wire::capability::multi_statements : others);
}

io::Task<> PooledLink::settle() {
  if (session_.client.holdings.has_doubts()) {
    worker_.refresh();
    engine::resolve_doubts(session_, worker_.state);
  }
  for (bool has_parted = false; !server_.has_left(); has_parted = true) {
    const session::Tie tie = session::tie_of(session_);
    const cache::Time now = tie == session::Tie::diagnostics ? cache::Clock::now() : cache::Time();
    const Next next = borrowing_.next(session_, tie, !lease_->has_spare_place(), has_parted, now);
    if (next == Next::give_back) co_return give_back();
    if (next == Next::keep || (next == Next::linger && lease_->linger())) co_return set_tie(tie);
    const bool has_told = co_await part();
    if (!has_told) server_.stream.close("it did not tell what the client had left there");
  }
}

// A KILL QUERY that landed on one of these would replace the warnings that they are to fetch.
io::Task<bool> PooledLink::part() {
  constexpr int longest_wait_ms = 100;
  kill_switch_.shield(true);
  for (int waited = 0; waited < longest_wait_ms && kill_switch_.is_under_fire(); ++waited)
    co_await io::sleep(std::chrono::milliseconds(1));
  const bool has_told = co_await fetch_what_is_left();
  kill_switch_.shield(false);
  co_return has_told;
}

// One that is sent straight to the server may still land.
io::Task<bool> PooledLink::fetch_what_is_left() {
  constexpr int most_tries = 3;
  for (int tries = 0; tries < most_tries; ++tries) {
    try {
      co_await pay(session::Need::parting);
      co_return true;
    } catch (const NotSent& failure) {
      if (failure.ends_connection) break;
    } catch (const backend::Disconnect& end) {
      if (end.cause != backend::Disconnect::Cause::lost_server) throw;
      break;
    }
  }
  co_return false;
}

void PooledLink::give_back() {
  tie_ = session::Tie::none;
  const bool may_be_killed = kill_switch_.let_go();
  session::ServerState left = session::leave_server(session_);
  if (may_be_killed || left.is_tainted)
    lease_->discard();
  else
    lease_->give_back(std::move(left));
}

io::Task<> PooledLink::finish() {
  session::ServerState& confirmed = session_.server;
  try {
    if (confirmed.transaction.is_held() && !server_.has_left() &&
        session_.client.holdings.tie() == session::Tie::none) {
      const backend::OwnReply reply = co_await server_.ask(session_.own_query(session::plain_rollback));
      session::after_own_command(session_, session::Transaction::Own::finish, reply.outcome,
                                 {{}, cache::Clock::now()});
    }
    if (confirmed.exists && !server_.has_left() && !binds(session::tie_of(session_))) {
      const bool has_told = co_await part();
      if (has_told && !binds(session::tie_of(session_))) give_back();
    }
  } catch (const backend::Disconnect&) {
    server_.stream.close();
  }
  drop();
  session::lose_server(session_);
}

void PooledLink::drop() {
  tie_ = session::Tie::none;
  kill_switch_.let_go();
  lease_->discard();
}

io::Task<bool> PooledLink::outlive(const engine::ServerLoss& /*loss*/) {
  if (!engine::can_move_on(session_)) co_return false;
  drop();
  co_return true;
}

bool PooledLink::keep_house(Activity activity, cache::Time now) {
  const bool holds = session_.server.exists;
  if (activity == Activity::idle && borrowing_.has_idled_out(session_, now))
    client_.close("it was idle for its wait_timeout");
  // A client that sends a file has no payload in hand.
  const bool is_written_to = holds && activity == Activity::in_command && !server_.is_receiving() &&
                             !session_.request.payload.empty();
  if (borrowing_.has_stalled(session_, is_written_to ? std::optional(client_.writes()) : std::nullopt, now))
    client_.close("it did not read a reply within its net_write_timeout");
  if (!holds) return false;
  // The old server may never answer, and nothing there would reach the new one.
  if (lease_->leads_elsewhere()) server_.stream.close("the proxy has moved to another server");
  return !server_.stream.is_open() || borrowing_.is_due(tie_, now);
}

void PooledLink::set_tie(session::Tie tie) {
  tie_ = tie;
  lease_->set_tie(tie);
}

}  // namespace rowstash::proxy
