#include "proxy/own_link.hpp"

#include "cache/definition_tags.hpp"

namespace rowstash::proxy {

std::optional<wire::Error> OwnLink::before_command() {
  const session::Request& request = session_.request;
  if (!session_.server.exists && (request.command == wire::Command::change_user ||
                                  !worker_.state.shared.contact.lost(request.arrival.time)))
    throw backend::Disconnect(backend::Disconnect::Cause::ordinary,
                              "its connection to the server was lost in an outage");
  if (!is_left_behind() || !request.has_reply() || session_.client.in_transaction() ||
      session_.needs_server_to_end())
    return std::nullopt;
  // Drivers take this code and state for a lost connection.
  return wire::Error{1053, "08S01",
                     "Rowstash: this connection leads to a server that another has replaced, so its reads "
                     "could be stale; connect again"};
}

// Behind one address, a connection may have reached the new server before the proxy did.
bool OwnLink::is_left_behind() const {
  mysql::FollowedServer& followed = worker_.services.catalog.server();
  if (server_.moves == followed.moves()) return false;
  const std::optional<cache::ServerId>& own = session_.client.settings->server;
  return followed.hosts() != nullptr || (own && *own != cache::server_id(followed.facts()->identity));
}

io::Task<> OwnLink::acquire() {
  if (!session_.server.exists) throw NotSent(backend::server_is_down());
  co_return;
}

bool OwnLink::keep_house(Activity activity, cache::Time now) {
  if (activity == Activity::idle && !session_.server.exists && !worker_.state.shared.contact.lost(now))
    client_.close("the server is back, and it must log in again");
  if (activity == Activity::idle) close_kept_statements(now);
  return false;
}

// An idle connection must not keep others from preparing. A close has no reply, and these few fit any
// socket's buffer.
void OwnLink::close_kept_statements(cache::Time now) {
  session::ServerState& confirmed = session_.server;
  if (!confirmed.shelf.empty() && worker_.state.shared.shelf_quota.is_exceeded(now))
    confirmed.shelf.clear(confirmed.to_close);
  std::string closes;
  for (const std::uint32_t id : std::exchange(confirmed.to_close, {}))
    wire::put_frame(closes, 0, wire::encode_close(id));
  std::string_view unsent = closes;
  if (!unsent.empty() && !server_.stream.write_now(unsent)) server_.stream.close("it takes no more input");
}

io::Task<bool> OwnLink::outlive(const engine::ServerLoss& loss) {
  if (!engine::can_stay_for_hits(session_, loss, worker_.config())) co_return false;
  const bool is_down = co_await changes::turns_out_down(worker_.state.shared.contact);
  if (!is_down) co_return false;
  io::Stream none;
  server_.stream.swap(none);
  co_return true;
}

io::Task<> OwnLink::quit(std::string_view payload) {
  server_.queue(payload);
  return server_.flush();
}

}  // namespace rowstash::proxy
