#include "backend/logins.hpp"

#include <fmt/format.h>

#include "session/probe.hpp"
#include "wire/commands.hpp"
#include "wire/proxy_header.hpp"

namespace rowstash::backend {
namespace {

LoginEnd unreached(const Destination& destination, std::string_view why) {
  const wire::Error error{
      .message = fmt::format("Rowstash: cannot reach the server at {}: {}", destination.address.text(), why)};
  return {wire::encode_error(error, wire::capability::protocol_41)};
}

io::Task<> watch_for_outage(std::weak_ptr<io::Stream*> watched, const engine::Contact& contact) {
  while (!watched.expired()) {
    if (contact.lost(cache::Clock::now())) co_return (*watched.lock())->close("it does not answer");
    co_await io::sleep(std::chrono::milliseconds(100));
  }
}

}  // namespace

std::shared_ptr<void> close_when_down(io::Stream& stream, const engine::Contact& contact) {
  if (!contact.is_watched()) return nullptr;
  auto watched = std::make_shared<io::Stream*>(&stream);
  io::Loop::current().spawn(watch_for_outage(watched, contact));
  return watched;
}

io::Task<std::optional<wire::Frame>> take_login_frame(io::Stream& stream) {
  constexpr std::size_t max_login_packet = 128 << 10;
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

io::Task<bool> account_may_be_plain(ServerConnection& server) {
  const std::string sql = fmt::format("{}SHOW CREATE USER CURRENT_USER()", session::probe_mark);
  const OwnReply answer = co_await server.ask(wire::encode_query(sql, server.capabilities));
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

wire::AccountLogin plain_login(const policy::PoolSettings& pool, wire::Login::Use tls) {
  return {
      {.capabilities = wire::capability::protocol_41, .user = pool.user}, pool.password.value_or(""), tls};
}

io::Task<LoginEnd> log_in_as(io::Stream& stream, wire::AccountLogin& login, const Destination& destination) {
  stream.close_at(io::Clock::now() + destination.login_timeout);
  const bool connected = co_await stream.connect(destination.address.host, destination.address.port);
  if (!connected) co_return unreached(destination, stream.error());
  wire::AccountLogin::Step first{wire::AccountLogin::Next::read};
  if (destination.proxy_protocol) first.to_server = wire::own_proxy_header();
  co_return co_await follow_login(stream, login, std::move(first), destination);
}

io::Task<LoginEnd> follow_login(io::Stream& stream, wire::AccountLogin& login, wire::AccountLogin::Step step,
                                const Destination& destination) {
  using Next = wire::AccountLogin::Next;
  stream.close_at(io::Clock::now() + destination.login_timeout);
  while (step.next == Next::read || step.next == Next::start_tls) {
    co_await stream.write(step.to_server);
    if (step.next == Next::start_tls) {
      const bool secured = co_await stream.start_tls(destination.tls, destination.address.host);
      if (!secured) co_return unreached(destination, stream.error());
      step = login.on_secured();
    } else {
      const auto frame = co_await take_login_frame(stream);
      if (!frame)
        co_return unreached(destination,
                            stream.is_open() ? "it does not speak MySQL's protocol" : stream.error());
      step = login.on_server(*frame);
    }
  }
  stream.close_at(io::never);
  if (step.next != Next::failed) co_return LoginEnd{std::move(step.text), true};
  const wire::Error error{.message = fmt::format("Rowstash: cannot log in to the server at {}: {}",
                                                 destination.address.text(), step.text)};
  co_return LoginEnd{wire::encode_error(error, wire::capability::protocol_41), true};
}

io::Task<LoginEnd> try_login(wire::AccountLogin& login, const Destination& destination) {
  io::Stream stream;
  LoginEnd end = co_await log_in_as(stream, login, destination);
  if (end.accepted()) co_await quit(stream);
  co_return end;
}

io::Task<> quit(io::Stream& stream) {
  std::string frame;
  wire::put_frame(frame, 0, std::string(1, static_cast<char>(wire::Command::quit)));
  co_await stream.write(frame);
}

}  // namespace rowstash::backend
