#include "proxy/login.hpp"

#include <fmt/format.h>

#include "session/settings.hpp"
#include "wire/commands.hpp"

namespace rowstash::proxy {
namespace {

using backend::Disconnect;
using Next = wire::Login::Next;
using Step = wire::Login::Step;

constexpr std::size_t max_login_packet = 128 << 10;
constexpr std::uint16_t unknown_error = 1105;
constexpr std::uint16_t packet_too_large = 1153;

/// Nothing if the stream ends, or the frame is over max_login_packet.
io::Task<std::optional<wire::Frame>> take_login_frame(io::Stream& stream) {
  for (;;) {
    const std::string_view input = stream.input();
    if (input.size() >= wire::header_size && wire::payload_size(input) > max_login_packet) break;
    if (const auto frame = wire::first_frame(input)) {
      stream.consume(frame->size());
      co_return frame;
    }
    const bool more = co_await stream.fill();
    if (!more) break;
  }
  co_return std::nullopt;
}

/// Whether the account has no REQUIRE clause. A comment or a password that looks like one counts as one.
io::Task<bool> account_may_be_plain(backend::ServerConnection& server) {
  const std::string sql = fmt::format("{}SHOW CREATE USER CURRENT_USER()", session::probe_mark);
  const backend::OwnReply answer = co_await server.ask(wire::encode_query(sql, server.capabilities));
  if (!answer.result) co_return false;
  const std::string_view text = answer.result->rows;
  constexpr std::string_view clause = " REQUIRE ";
  for (auto at = text.find(clause); at != std::string_view::npos; at = text.find(clause, at + 1)) {
    const std::string_view rest = text.substr(at + clause.size());
    // MySQL also writes PASSWORD REQUIRE CURRENT, which is about changing it.
    if (!rest.starts_with("NONE") && !rest.starts_with("CURRENT")) co_return false;
  }
  co_return text.find("CREATE USER") != std::string_view::npos;
}

Step server_lost(const backend::ServerConnection& server, wire::Login& login, const Setup& setup) {
  const std::string why =
      server.stream.is_open() ? "it does not speak MySQL's protocol" : server.stream.error();
  return login.refuse(unknown_error, fmt::format("cannot reach the server at {}: {}",
                                                 setup.config.mysql.address.text(), why));
}

[[noreturn]] void client_lost(const ClientConnection& client) {
  const bool stalled = client.stream.error() == "timed out";
  throw Disconnect(stalled ? Disconnect::Cause::fault : Disconnect::Cause::ordinary,
                   "the client did not finish its login: " + client.stream.error());
}

io::Task<Step> take_step(ClientConnection& client, backend::ServerConnection& server, wire::Login& login,
                         Next next, const Setup& setup) {
  if (next == Next::read_client) {
    const auto frame = co_await take_login_frame(client.stream);
    if (frame) co_return login.on_client(*frame);
    if (!client.stream.is_open()) client_lost(client);
    co_return login.refuse(packet_too_large, "a packet of the login is too large");
  }
  if (next == Next::read_server) {
    const auto frame = co_await take_login_frame(server.stream);
    co_return frame ? login.on_server(*frame) : server_lost(server, login, setup);
  }
  if (next == Next::client_tls) {
    const bool secured = co_await client.stream.start_tls(setup.client_tls);
    if (secured) co_return login.on_secured();
    throw Disconnect(Disconnect::Cause::fault, "TLS with the client failed: " + client.stream.error());
  }
  if (next == Next::server_tls) {
    const bool secured = co_await server.stream.start_tls(setup.server_tls, setup.config.mysql.address.host);
    co_return secured ? login.on_secured() : server_lost(server, login, setup);
  }
  const bool may_be_plain = co_await account_may_be_plain(server);
  co_return login.on_checked(may_be_plain);
}

// The client's leg lasts a little longer than the server's, to hear that the server did not answer.
void limit_login(ClientConnection& client, backend::ServerConnection& server, const Setup& setup) {
  const auto deadline = io::Clock::now() + setup.config.login_timeout;
  server.stream.close_at(deadline);
  client.stream.close_at(deadline + std::chrono::milliseconds(200));
}

io::Task<bool> follow_steps(ClientConnection& client, backend::ServerConnection& server, wire::Login& login,
                            Step step, const Setup& setup) {
  for (;;) {
    client.capabilities = server.capabilities = login.hello().capabilities;
    co_await server.stream.write(step.to_server);
    co_await client.stream.write(step.to_client);
    if (step.next == Next::refused) throw Disconnect(Disconnect::Cause::fault, step.reason);
    if (step.next == Next::accepted || step.next == Next::denied) break;
    step = co_await take_step(client, server, login, step.next, setup);
  }
  server.stream.close_at(io::never);
  client.stream.close_at(io::never);
  co_return step.next == Next::accepted;
}

}  // namespace

wire::Login::Options login_options(const policy::Tls& tls) {
  using Use = wire::Login::Use;
  wire::Login::Options options;
  if (tls.clients == policy::ClientTls::off) options.client_tls = Use::never;
  if (tls.clients == policy::ClientTls::required) options.client_tls = Use::always;
  if (tls.server == policy::ServerTls::off) options.server_tls = Use::never;
  if (tls.server == policy::ServerTls::required) options.server_tls = Use::always;
  return options;
}

io::Task<bool> log_in(ClientConnection& client, backend::ServerConnection& server, wire::Login& login,
                      SetupPtr setup) {
  limit_login(client, server, *setup);
  const policy::Address& address = setup->config.mysql.address;
  const bool connected = co_await server.stream.connect(address.host, address.port);
  Step first = connected ? Step{Next::read_server} : server_lost(server, login, *setup);
  const bool accepted = co_await follow_steps(client, server, login, std::move(first), *setup);
  if (const auto algorithm = login.compression(); accepted && algorithm)
    client.stream.start_compression(*algorithm);
  co_return accepted;
}

io::Task<bool> change_user(ClientConnection& client, backend::ServerConnection& server, wire::Login& login,
                           SetupPtr setup) {
  limit_login(client, server, *setup);
  const auto frame = co_await take_login_frame(client.stream);
  Step first =
      frame ? login.change_user(*frame) : login.refuse(packet_too_large, "the change of user is too large");
  co_return co_await follow_steps(client, server, login, std::move(first), *setup);
}

}  // namespace rowstash::proxy
