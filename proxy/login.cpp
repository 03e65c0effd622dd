#include "proxy/login.hpp"

#include <fmt/format.h>

#include "session/settings.hpp"
#include "wire/commands.hpp"

namespace rowstash::proxy {
namespace {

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
io::Task<bool> account_may_be_plain(Link& link) {
  const std::string sql = fmt::format("{}SHOW CREATE USER CURRENT_USER()", session::probe_mark);
  const Link::Answer answer = co_await link.ask(wire::encode_query(sql, link.capabilities));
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

Step server_lost(const Link& link, wire::Login& login, const Setup& setup) {
  const std::string why = link.server.is_open() ? "it does not speak MySQL's protocol" : link.server.error();
  return login.refuse(unknown_error, fmt::format("cannot reach the server at {}: {}",
                                                 setup.config.mysql.address.text(), why));
}

[[noreturn]] void client_lost(const Link& link) {
  const bool stalled = link.client.error() == "timed out";
  throw Disconnect(stalled ? Disconnect::Cause::fault : Disconnect::Cause::ordinary,
                   "the client did not finish its login: " + link.client.error());
}

io::Task<Step> take_step(Link& link, wire::Login& login, Next next, const Setup& setup) {
  if (next == Next::read_client) {
    const auto frame = co_await take_login_frame(link.client);
    if (frame) co_return login.on_client(*frame);
    if (!link.client.is_open()) client_lost(link);
    co_return login.refuse(packet_too_large, "a packet of the login is too large");
  }
  if (next == Next::read_server) {
    const auto frame = co_await take_login_frame(link.server);
    co_return frame ? login.on_server(*frame) : server_lost(link, login, setup);
  }
  if (next == Next::client_tls) {
    const bool secured = co_await link.client.start_tls(setup.client_tls);
    if (secured) co_return login.on_secured();
    throw Disconnect(Disconnect::Cause::fault, "TLS with the client failed: " + link.client.error());
  }
  if (next == Next::server_tls) {
    const bool secured = co_await link.server.start_tls(setup.server_tls, setup.config.mysql.address.host);
    co_return secured ? login.on_secured() : server_lost(link, login, setup);
  }
  const bool may_be_plain = co_await account_may_be_plain(link);
  co_return login.on_checked(may_be_plain);
}

// The client's leg lasts a little longer than the server's, to hear that the server did not answer.
void limit_login(Link& link, const Setup& setup) {
  const auto deadline = io::Clock::now() + setup.config.login_timeout;
  link.server.close_at(deadline);
  link.client.close_at(deadline + std::chrono::milliseconds(200));
}

io::Task<bool> follow_steps(Link& link, wire::Login& login, Step step, const Setup& setup) {
  for (;;) {
    link.capabilities = login.hello().capabilities;
    co_await link.server.write(step.to_server);
    co_await link.client.write(step.to_client);
    if (step.next == Next::refused) throw Disconnect(Disconnect::Cause::fault, step.reason);
    if (step.next == Next::accepted || step.next == Next::denied) break;
    step = co_await take_step(link, login, step.next, setup);
  }
  link.server.close_at(io::never);
  link.client.close_at(io::never);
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

io::Task<bool> log_in(Link& link, wire::Login& login, SetupPtr setup) {
  limit_login(link, *setup);
  const policy::Address& address = setup->config.mysql.address;
  const bool connected = co_await link.server.connect(address.host, address.port);
  Step first = connected ? Step{Next::read_server} : server_lost(link, login, *setup);
  co_return co_await follow_steps(link, login, std::move(first), *setup);
}

io::Task<bool> change_user(Link& link, wire::Login& login, SetupPtr setup) {
  limit_login(link, *setup);
  const auto frame = co_await take_login_frame(link.client);
  Step first =
      frame ? login.change_user(*frame) : login.refuse(packet_too_large, "the change of user is too large");
  co_return co_await follow_steps(link, login, std::move(first), *setup);
}

}  // namespace rowstash::proxy
