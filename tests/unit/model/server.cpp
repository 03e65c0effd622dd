#include "server.hpp"

#include "backend/logins.hpp"
#include "wire/commands.hpp"
#include "wire/password_proof.hpp"

namespace rowstash::test {
namespace {

using Connection = FakeServer::Connection;

constexpr std::string_view write_prefix = "UPDATE t SET v = v + ";

std::string framed(std::string_view payload, std::uint8_t sequence = 1) {
  std::string frame;
  wire::put_frame(frame, sequence, payload);
  return frame;
}

std::string ok_on(const Connection& connection, std::uint8_t sequence = 1) {
  return framed(wire::encode_ok({.status = connection.status()}), sequence);
}

std::string refusal_on(const Connection& connection) {
  const wire::Error error{FakeServer::not_supported, "42000", "the model's server cannot do that"};
  return framed(wire::encode_error(error, connection.hello.capabilities));
}

std::string rows_on(const Connection& connection, const wire::ResultSet& result) {
  std::string reply;
  for (wire::ReplyWriter writer(result, connection.hello.capabilities, connection.status());
       writer.write(reply, 1 << 20);) {
  }
  return reply;
}

std::string settings_on(const Connection& connection) {
  // There are few different answers, and making one takes longer than all else that a login does.
  static std::map<FakeVariables, wire::ResultSet> answers;
  FakeVariables variables = connection.variables;
  variables["autocommit"] = connection.autocommit ? "1" : "0";
  if (!answers.contains(variables)) answers[variables] = probe_answer(variables);
  return rows_on(connection, answers[variables]);
}

void follow_autocommit(Connection& connection, std::string_view set) {
  const std::size_t name = set.rfind("autocommit");
  if (name == std::string_view::npos) return;
  const std::string_view value = set.substr(set.find_first_not_of(" '", set.find('=', name) + 1));
  const bool was_on =
      std::exchange(connection.autocommit, !value.starts_with('0') && !value.starts_with("OFF"));
  if (was_on || !connection.autocommit) return;
  connection.in_transaction = false;
  connection.snapshot.reset();
}

}  // namespace

std::uint16_t Connection::status() const {
  return (autocommit ? wire::status::autocommit : 0) | (in_transaction ? wire::status::in_transaction : 0);
}

// A reset keeps the account and the schema.
void Connection::reset() {
  variables = usual_variables();
  variables["CURRENT_USER()"] = hello.user + "@%";
  variables["DATABASE()"] = hello.schema;
  autocommit = true;
  in_transaction = false;
  snapshot.reset();
}

FakeServer::FakeServer(World& world) : world_(world) {
  Scheduler::current().listeners[World::server_port] = [this](int descriptor) {
    loop_.spawn(serve(descriptor, std::nullopt));
  };
  for (std::size_t i = 0; i < World::replica_count; ++i)
    Scheduler::current().listeners[World::server_port + 1 + i] = [this, i](int descriptor) {
      loop_.spawn(serve(descriptor, i));
    };
}

std::string FakeServer::attributes_of(std::size_t client) {
  std::string pair, attributes;
  wire::put_lenenc_string(pair, "client");
  wire::put_lenenc_string(pair, std::string(1, static_cast<char>(client)));
  wire::put_lenenc_string(attributes, pair);
  return attributes;
}

std::string FakeServer::write_of(std::size_t client) {
  return std::string(write_prefix) + std::to_string(client) + " WHERE id = 1";
}

std::string FakeServer::greeting() {
  const std::string nonce(wire::nonce_size, 'n');
  std::string payload = std::string("\x0A") + "10.11.6-MariaDB" + '\0';
  wire::put_fixed(payload, ++last_id_, 4);
  payload += nonce.substr(0, 8) + '\0';
  wire::put_fixed(payload, capabilities, 2);
  wire::put_fixed(payload, 45, 1);  // utf8mb4
  wire::put_fixed(payload, wire::status::autocommit, 2);
  wire::put_fixed(payload, capabilities >> 16, 2);
  wire::put_fixed(payload, nonce.size() + 1, 1);
  payload += std::string(10, '\0') + nonce.substr(8) + '\0' + std::string(wire::native_password) + '\0';
  return framed(payload, 0);
}

// Any password will do.
void FakeServer::log_in(const ConnectionPtr& connection, wire::Hello hello) {
  *connection = {std::move(hello)};
  connection->reset();
  if (connection->hello.user == World::pooled_user) return;
  connection->grants = world_.states.back().grants;
  connection->client = static_cast<std::size_t>(connection->hello.attributes.back());
  clients[*connection->client].connection = connection;
}

io::Task<> FakeServer::serve(int descriptor, std::optional<std::size_t> replica) {
  io::Stream stream(descriptor);
  const auto connection = std::make_shared<Connection>();
  std::string reply = greeting();
  for (bool is_logged_in = false;; is_logged_in = true) {
    co_await stream.write(reply);
    const std::optional<wire::Frame> frame = co_await backend::take_login_frame(stream);
    if (!frame || (is_logged_in && wire::command_of(frame->payload) == wire::Command::quit)) co_return;
    const std::string_view command = frame->payload;
    co_await world_.pause();
    if (!is_logged_in) {
      if (stream.peer_left()) co_return;
      log_in(connection, wire::parse_hello(command).value());
      connection->replica = replica;
      reply = ok_on(*connection, 2);
    } else if (replica && world_.below(12) == 0) {
      ++world_.seen["replicas that left"];
      co_return;
    } else if (command.substr(1).starts_with(write_prefix) &&
               connection->status() == wire::status::autocommit) {
      Client& writer = clients[std::stoul(std::string(command.substr(1 + write_prefix.size())))];
      const bool goes_on = co_await write(stream, writer);
      if (!goes_on) co_return;
      reply = ok_on(*connection);
      continue;
    } else {
      reply = run(connection, command);
    }
    co_await world_.pause();
  }
}

io::Task<bool> FakeServer::write(io::Stream& stream, Client& writer) {
  const std::size_t written = world_.commit_row();
  do co_await world_.pause();
  while (world_.visible < written);
  if (stream.peer_left()) co_return false;
  writer.written = written;
  writer.was_dropped = world_.below(10) == 0;
  co_return !writer.was_dropped;
}

std::string FakeServer::run(const ConnectionPtr& connection, std::string_view command) {
  const wire::Capabilities agreed = connection->hello.capabilities;
  switch (wire::command_of(command)) {
    case wire::Command::query:
      return run_query(connection, command.substr(1));
    case wire::Command::change_user:
      log_in(connection, wire::parse_change_user(command, agreed).value());
      return ok_on(*connection);
    case wire::Command::init_db:
      connection->variables["DATABASE()"] = connection->hello.schema = command.substr(1);
      return ok_on(*connection);
    case wire::Command::reset_connection:
      connection->reset();
      return ok_on(*connection);
    case wire::Command::ping:
      return ok_on(*connection);
    default:
      return refusal_on(*connection);
  }
}

std::string FakeServer::run_query(const ConnectionPtr& connection, std::string_view sql) {
  const auto says = [&sql](std::string_view words) { return sql.find(words) != std::string_view::npos; };
  const auto begins = [&sql](std::string_view word) { return sql.starts_with(word); };
  if (says("rowstash probe") && says("CONCAT_WS(")) return settings_on(*connection);
  if (begins("/*")) sql.remove_prefix(sql.find_first_not_of(' ', sql.find("*/") + 2));
  if (begins("SELECT /* rowstash probe */")) return probe(*connection, sql);

  const bool starts = begins("BEGIN") || begins("START"), ends = begins("COMMIT") || begins("ROLLBACK");
  if (starts || ends) {
    connection->in_transaction = starts;
    connection->snapshot.reset();
  }
  if (begins("SET")) follow_autocommit(*connection, sql);
  if (says("FROM") && !connection->autocommit) connection->in_transaction = true;
  if (connection->in_transaction && !connection->snapshot && (says("SNAPSHOT") || says("FROM")))
    connection->snapshot = world_.visible;
  if (connection->in_transaction && !connection->client) last_pooled_transaction = connection;

  if (const auto question = Question::parse(sql)) return read(*connection, *question);
  if (says("MASTER_POS_WAIT")) return rows_on(*connection, one_row({std::to_string(world_.visible)}));
  // No client asks for these values, which the proxy keeps with an entry or takes from a pool's connection.
  if (says("LAST_INSERT_ID(0)")) return rows_on(*connection, one_row({"9", "0", "0"}));
  if (says("FOUND_ROWS()")) return rows_on(*connection, one_row({"9"}));
  if (begins("SELECT")) return rows_on(*connection, one_row({"1"}));
  return starts || ends || begins("SET") || begins("DO") ? ok_on(*connection) : refusal_on(*connection);
}

// A second look asks which link the near side of the join has. Now and then the server refuses to say.
std::string FakeServer::probe(const Connection& connection, std::string_view sql) {
  constexpr std::string_view condition = "`id` = ";
  const std::size_t at = sql.find(condition);
  if (at == std::string_view::npos || sql.find("`link`") > at || world_.below(10) == 0)
    return refusal_on(connection);
  ++world_.seen["answered probes"];
  const std::size_t id = std::stoul(std::string(sql.substr(at + condition.size())));
  // The answer may rest on a commit that the proxy has yet to follow.
  if (world_.below(2) == 0) world_.move_link(id);
  const TableState& state = world_.states[connection.snapshot.value_or(world_.visible)];
  std::vector<std::vector<std::string>> links;
  if (const auto& row = state.by_id.at(id)) links.push_back({std::to_string(row->link)});
  const std::vector<std::string_view> names{"link"};
  return rows_on(connection, wire::text_result(names, links, fake_capabilities));
}

// The proxy may have chosen the TTL at any time since the client sent the read. It is not known for whom a
// pool's connection reads.
std::string FakeServer::read(const Connection& connection, const Question& question) const {
  policy::Duration ttl{};
  const std::size_t first = connection.client ? clients.at(*connection.client).first_policy : 0;
  for (const policy::Policy& policy : std::span(world_.policies).subspan(first))
    ttl = std::max(ttl, policy.ttl);
  const Answer answer{question, connection.grants, world_.now, ttl};
  const std::size_t state = connection.replica ? world_.applied.at(*connection.replica)
                                               : connection.snapshot.value_or(world_.visible);
  return rows_on(connection, answer.from(world_.states[state]));
}

}  // namespace rowstash::test
