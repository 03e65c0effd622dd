#include "proxy/login.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "wire/proxy_header.hpp"

namespace rowstash::proxy {
namespace {

class LoginRunner {
 public:
  LoginRunner(const LoginEnds& ends, SetupPtr setup)
      : services_(ends.services),
        client_(ends.client),
        server_(ends.server),
        login_(ends.login),
        lease_(ends.lease),
        unsent_ok_(ends.unsent_ok),
        setup_(std::move(setup)),
        moves_(services_.pools.server().moves()),
        address_(services_.pools.server().address()) {
    // The client's leg lasts a little longer than the server's, to hear that the server did not answer.
    const auto deadline = io::Clock::now() + setup_->config.login_timeout;
    server_.stream.close_at(deadline);
    client_.stream.close_at(deadline + std::chrono::milliseconds(200));
  }

  io::Task<LoginResult> log_in() {
    Step first{Next::connect_server};
    if (!setup_->config.pools.empty()) {
      const std::string greeting =
          co_await services_.pools.greeting(login_options(setup_->config.tls).server_tls);
      if (greeting.starts_with(wire::marker::error))
        first = login_.conclude(greeting);
      else if (!greeting.empty())
        first = login_.greet(greeting, services_.kill_switches.new_id());
    }
    LoginResult result = LoginResult::denied;
    std::exception_ptr end;
    try {
      result = co_await follow_steps(std::move(first));
    } catch (const Disconnect&) {
      end = std::current_exception();
    }
    if (end && !unanswered_greeting_.empty()) co_await leave_politely();
    if (end) std::rethrow_exception(end);
    co_return result;
  }

  io::Task<LoginResult> change_user(bool is_connected) {
    is_connected_ = is_connected;
    server_.unnamed_collation = 0;
    const auto frame = co_await backend::take_login_frame(client_.stream);
    Step first = frame ? login_.change_user(*frame)
                       : login_.refuse(packet_too_large, "the change of user is too large");
    co_return co_await follow_steps(std::move(first));
  }

 private:
  using Disconnect = backend::Disconnect;
  using PoolPassword = engine::PoolPassword;
  using Next = wire::Login::Next;
  using Step = wire::Login::Step;

  static constexpr std::uint16_t unknown_error = 1105, host_is_blocked = 1129, packet_too_large = 1153;

  // A server counts a connection that leaves after its greeting, as a health check does, towards blocking
  // the proxy's host. So the login is finished as the service account.
  io::Task<> leave_politely() {
    client_.stream.close();
    wire::AccountLogin own = services_.own_login();
    wire::AccountLogin::Step first = own.on_server({.sequence = 0, .payload = unanswered_greeting_});
    if (!unsent_header_.empty()) first.to_server.insert(0, wire::own_proxy_header());
    const backend::Destination destination = services_.destination();
    const backend::LoginEnd end =
        co_await backend::follow_login(server_.stream, own, std::move(first), destination);
    if (end.accepted()) co_await backend::quit(server_.stream);
  }

  io::Task<LoginResult> follow_steps(Step step) {
    for (;;) {
      client_.capabilities = server_.capabilities = login_.hello().capabilities;
      if (!step.to_server.empty()) {
        step.to_server.insert(0, std::exchange(unsent_header_, {}));
        unanswered_greeting_.clear();
      }
      co_await server_.stream.write(step.to_server);
      if (step.next == Next::accepted) unsent_ok_ = std::exchange(step.to_client, {});
      co_await client_.stream.write(step.to_client);
      if (step.next == Next::refused) throw Disconnect(Disconnect::Cause::fault, step.reason);
      if (step.next == Next::accepted || step.next == Next::denied) break;
      step = co_await take_step(step.next);
    }
    server_.stream.close_at(io::never);
    client_.stream.close_at(io::never);
    if (step.next == Next::denied && unproved_pool_) {
      spdlog::warn("client {}: {}", client_.stream.peer(),
                   fmt::format("wrong password for the pooled user {:?}", unproved_pool_->user()));
      co_return LoginResult::denied;
    }
    if (step.next == Next::denied)
      co_return is_connected_ && !pool_ ? LoginResult::not_changed : LoginResult::denied;
    if (pool_) co_await join_pool();
    if (unproved_pool_) unproved_pool_->note_attempt(client_address(), true);
    // A change of user that reaches the server as a first login cannot name such a collation.
    if (!pool_ && !is_connected_ && login_.hello().has_wide_collation()) {
      server_.unnamed_collation = login_.hello().collation;
      co_await set_unnamed_collation(server_);
    }
    co_return LoginResult::accepted;
  }

  io::Task<Step> take_step(Next next) {
    if (next == Next::read_client) {
      const auto frame = co_await backend::take_login_frame(client_.stream);
      if (frame) co_return login_.on_client(*frame);
      if (!client_.stream.is_open()) client_lost();
      co_return login_.refuse(packet_too_large, "a packet of the login is too large");
    }
    if (next == Next::client_tls) {
      const bool secured = co_await client_.stream.start_tls(setup_->client_tls);
      if (secured) co_return login_.on_secured();
      throw Disconnect(Disconnect::Cause::fault, "TLS with the client failed: " + client_.stream.error());
    }
    if (next == Next::choose_account) {
      pool_ = services_.pools.find(login_.hello().user);
      co_return pool_ ? login_.take_proof() : login_.pass_on(is_connected_);
    }
    if (next == Next::check_password) co_return co_await check_password();
    co_return co_await take_server_step(next);
  }

  io::Task<Step> take_server_step(Next next) {
    if (next == Next::connect_server) {
      if (services_.engine.contact.lost(cache::Clock::now()))
        co_return login_.refuse(unknown_error,
                                fmt::format("cannot reach the server at {}: it is down", address_.text()));
      watching_ = backend::close_when_down(server_.stream, services_.engine.contact);
      const bool connected = co_await server_.stream.connect(address_.host, address_.port);
      server_.moves = moves_;
      if (setup_->config.proxy_protocol) name_origin();
      // MariaDB takes it with the first packet, by when the client is known to be no health check.
      if (connected && services_.catalog.server().facts()->version.flavor != sql::Flavor::mariadb) {
        const std::string header = std::exchange(unsent_header_, {});
        co_await server_.stream.write(header);
      }
      awaits_greeting_ = true;
      co_return connected ? Step{Next::read_server} : server_lost();
    }
    if (next == Next::read_server) {
      const auto frame = co_await backend::take_login_frame(server_.stream);
      if (std::exchange(awaits_greeting_, false) && frame && !frame->payload.starts_with(wire::marker::error))
        unanswered_greeting_ = frame->payload;
      Step step = frame ? login_.on_server(*frame) : server_lost();
      if (const std::string greeting = login_.take_server_greeting(); !greeting.empty())
        services_.pools.server().greeted(greeting, moves_);
      co_return step;
    }
    if (next == Next::server_tls) {
      const bool secured = co_await server_.stream.start_tls(setup_->server_tls, address_.host);
      co_return secured ? login_.on_secured() : server_lost();
    }
    const bool may_be_plain = co_await backend::account_may_be_plain(server_);
    co_return login_.on_checked(may_be_plain);
  }

  // A server would take a Unix socket or a loopback address to be its own host's, and so give the client the
  // accounts of localhost. Such a client comes from the proxy's host, as the connection itself does.
  void name_origin() {
    const io::Stream& client = client_.stream;
    const bool is_named = !client.is_local() && (!client.is_loopback() || server_.stream.is_loopback());
    unsent_header_ = is_named ? client.proxy_header() : wire::own_proxy_header();
    server_.origin = is_named ? client_address() : "";
  }

  std::string client_address() const {
    const std::string peer = client_.stream.peer();
    return peer.substr(0, peer.rfind(':'));
  }

  // The server may accept other passwords than the configured one, as it does after RETAIN CURRENT PASSWORD.
  io::Task<Step> check_password() {
    const std::string address = client_address();
    const std::shared_ptr<const backend::PoolSetup> setup = pool_->setup();
    bool is_right = login_.has_proved(setup->password(PoolPassword::current));
    std::optional<engine::LoginVerdict> verdict;
    if (!is_right && setup->previous_password && login_.has_proved(*setup->previous_password)) {
      verdict = co_await judge_login(PoolPassword::previous);
      is_right = verdict->accepts();
    }
    const std::optional<cache::Time> turn = pool_->note_attempt(address, is_right);
    if (!turn)
      co_return login_.refuse(host_is_blocked,
                              fmt::format("too many logins from {} have failed; try again later", address));
    if (const auto delay = *turn - cache::Clock::now(); delay.count() > 0) co_await io::sleep(delay);
    if (is_right && !verdict) verdict = co_await judge_login(PoolPassword::current);
    if (verdict) co_return login_.conclude(verdict->reply);
    unproved_pool_ = std::exchange(pool_, nullptr);
    const bool can_ask_server = login_.can_pass_on() && !services_.engine.contact.lost(cache::Clock::now());
    co_return can_ask_server ? login_.pass_on(is_connected_) : login_.deny(address);
  }

  io::Task<engine::LoginVerdict> judge_login(PoolPassword password) {
    backend::ServerConnection server;
    server.capabilities = server_.capabilities;
    backend::Lease lease(pool_, server, connection_kind());
    const engine::LoginCase login{{}, login_.hello().schema, login_.client_has_tls(), password};
    std::optional<engine::LoginVerdict> verdict = login_while_down(lease, login);
    if (!verdict) verdict = co_await lease.judge_login(login);
    if (!verdict->reached && setup_->config.longest_if_down.count() > 0) {
      co_await changes::turns_out_down(services_.engine.contact);
      verdict = login_while_down(lease, login).value_or(*verdict);
    }
    co_return std::move(*verdict);
  }

  std::optional<engine::LoginVerdict> login_while_down(const backend::Lease& lease,
                                                       const engine::LoginCase& login) const {
    if (!services_.engine.contact.lost_within(setup_->config.longest_if_down, cache::Clock::now())) return {};
    return lease.last_good_login(login);
  }

  io::Task<> join_pool() {
    if (is_connected_) co_await backend::quit(server_.stream);
    io::Stream none;
    server_.stream.swap(none);
    server_.origin.clear();
    lease_ = std::make_unique<backend::Lease>(pool_, server_, connection_kind());
  }

  engine::ConnectionKind connection_kind() const {
    const wire::Hello& hello = login_.hello();
    return {hello.capabilities & ~wire::capability::of_login, hello.collation, login_.tls_to_server()};
  }

  Step server_lost() {
    const std::string why =
        server_.stream.is_open() ? "it does not speak MySQL's protocol" : server_.stream.error();
    return login_.refuse(unknown_error,
                         fmt::format("cannot reach the server at {}: {}", address_.text(), why));
  }

  [[noreturn]] void client_lost() const {
    const bool stalled = client_.stream.error() == "timed out";
    throw Disconnect(stalled ? Disconnect::Cause::fault : Disconnect::Cause::ordinary,
                     "the client did not finish its login: " + client_.stream.error());
  }

  Services& services_;
  ClientConnection& client_;
  backend::ServerConnection& server_;
  wire::Login& login_;
  std::unique_ptr<backend::Lease>& lease_;
  std::string& unsent_ok_;
  const SetupPtr setup_;
  const std::uint64_t moves_;
  const policy::Address address_;
  bool is_connected_ = false;  ///< The client had a server connection of its own before this login.
  backend::PoolPtr pool_;
  backend::PoolPtr unproved_pool_;  ///< The account's, if the client's password is not one of the pool's.
  std::shared_ptr<void> watching_;
  bool awaits_greeting_ = false;
  std::string unanswered_greeting_, unsent_header_;
};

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

// MariaDB takes the number of any collation for collation_connection, but not for the other two.
io::Task<> set_unnamed_collation(backend::ServerConnection& server) {
  const std::array<std::string, 2> statements{
      fmt::format("SET collation_connection = {}", server.unnamed_collation),
      "SET character_set_client = @@character_set_connection, character_set_results = "
      "@@character_set_connection"};
  for (const std::string& sql : statements) co_await server.ask(session::own_query(sql, server.capabilities));
}

io::Task<LoginResult> log_in(LoginEnds ends, SetupPtr setup) {
  LoginRunner runner(ends, std::move(setup));
  co_return co_await runner.log_in();
}

io::Task<LoginResult> change_user(LoginEnds ends, bool is_connected, SetupPtr setup) {
  LoginRunner runner(ends, std::move(setup));
  co_return co_await runner.change_user(is_connected);
}

}  // namespace rowstash::proxy
