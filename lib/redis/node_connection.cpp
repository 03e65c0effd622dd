#include "redis/node_connection.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rowstash::redis {
namespace {

constexpr std::size_t max_calls = 65'536;
/// One command may pass it, so that no command is too large for an empty queue.
constexpr std::size_t max_output = std::size_t{32} << 20;
constexpr std::size_t kept_output_capacity = 256 << 10;
constexpr int turns_of_grace = 4;

}  // namespace

std::shared_ptr<NodeConnection> NodeConnection::open(const std::shared_ptr<Deployment>& deployment,
                                                     const policy::Address& address, Peer peer) {
  auto connection = std::make_shared<NodeConnection>();
  connection->name_ = fmt::format("{}:{}", address.host, address.port);
  io::Loop::current().spawn(watch_deadlines(connection));
  io::Loop::current().spawn(read_replies(connection, deployment, address, peer));
  return connection;
}

io::Task<Reply> NodeConnection::call(const RedisCommand& command, io::Time deadline, bool asking) {
  if (is_closed()) co_return Reply{.text = cause_};
  if (calls_.size() >= max_calls || output_.size() >= max_output)
    co_return Reply{.text = name_ + ": too many commands are waiting"};

  // Waiting to be told that Redis lacks a script would let later commands overtake it.
  const Script* const script = command.script();
  const bool with_source = script != nullptr && std::ranges::find(scripts_, script) == scripts_.end();
  if (with_source) scripts_.push_back(script);
  command.format(output_, with_source, asking);

  Call call{.deadline = deadline, .replies = command.count(), .asking = asking};
  calls_.push_back(&call);
  ++calls_in_output_;
  has_output_.set();
  if (deadline < next_check_) has_earlier_deadline_.set();
  co_await call.done.wait();
  co_return std::move(call.reply);
}

void NodeConnection::close(std::string_view cause) {
  end(State::closed, cause);
}

void NodeConnection::end(State state, std::string_view cause) {
  if (is_closed()) return;
  state_ = state;
  cause_ = fmt::format("{}: {}", name_, cause);
  stream_.close();
  for (; !calls_.empty(); calls_.pop_front()) {
    const bool written = calls_.size() > calls_in_output_;
    calls_.front()->reply = {.kind = written ? Reply::Kind::unknown : Reply::Kind::unsent, .text = cause_};
    calls_.front()->done.set();
  }
  has_output_.set();
  has_earlier_deadline_.set();
}

std::optional<Reply> NodeConnection::next_reply() {
  std::string_view input = stream_.input();
  auto reply = reader_.next(input);
  stream_.consume(stream_.input().size() - input.size());
  if (!reader_.error().empty())
    end(State::peer_down, fmt::format("not a reply of Redis: {}", reader_.error()));
  return reply;
}

/// For logging in, while nothing else uses the stream.
io::Task<Reply> NodeConnection::exchange(const RedisCommand& command) {
  std::string bytes;
  command.format(bytes);
  co_await stream_.write(bytes);
  for (;;) {
    if (auto reply = next_reply()) co_return std::move(*reply);
    const bool more = co_await stream_.fill();
    if (!more) co_return Reply{.text = stream_.error()};
  }
}

io::Task<bool> NodeConnection::connect(const Deployment& deployment, const policy::Address& address,
                                       Peer peer) {
  const policy::RedisUrl& url = deployment.url;
  co_await stream_.connect(address.host, address.port);
  if (stream_.is_open() && deployment.tls) co_await stream_.start_tls(*deployment.tls, address.host);

  std::vector<RedisCommand> steps;
  const policy::Credentials credentials = url.credentials.get();
  if (!credentials.user.empty())
    steps.emplace_back("AUTH").add(credentials.user).add(credentials.password);
  else if (!credentials.password.empty())
    steps.emplace_back("AUTH").add(credentials.password);
  if (url.database != 0 && peer == Peer::server) steps.emplace_back("SELECT").add(url.database);
  for (const RedisCommand& step : steps) {
    const Reply reply = co_await exchange(step);
    // Sentinels often have no password, or another. One that needs it will refuse the next command.
    if (reply.kind != Reply::Kind::error || peer == Peer::sentinel) continue;
    // A server that does not know AUTH repeats its arguments.
    const bool echoes = reply.is_error("ERR unknown command");
    end(State::peer_down, echoes ? "it does not know AUTH or SELECT" : reply.text);
  }
  if (!stream_.is_open()) end(State::peer_down, stream_.error());
  co_return !is_closed();
}

void NodeConnection::deliver(Reply reply) {
  if (calls_.size() == calls_in_output_) return close(reply.failed() ? reply.text : "it spoke unasked");
  Call& call = *calls_.front();
  if (call.asking && call.received++ % 2 == 0) return;
  if (call.replies == 1) {
    call.reply = std::move(reply);
  } else {
    call.reply.kind = Reply::Kind::array;
    call.reply.elements.reserve(call.replies);
    call.reply.elements.push_back(std::move(reply));
    if (call.reply.elements.size() < call.replies) return;
  }
  calls_.pop_front();
  call.done.set();
}

io::Task<> NodeConnection::read_replies(std::shared_ptr<NodeConnection> connection,
                                        std::shared_ptr<Deployment> deployment, policy::Address address,
                                        Peer peer) {
  const bool connected = co_await connection->connect(*deployment, address, peer);
  if (!connected) co_return;
  connection->state_ = State::open;
  io::Loop::current().spawn(write_commands(connection));
  while (!connection->is_closed()) {
    if (auto reply = connection->next_reply()) {
      connection->deliver(std::move(*reply));
      continue;
    }
    const bool more = co_await connection->stream_.fill();
    if (!more) connection->close(connection->stream_.error());
  }
}

// It wakes behind all the work that was ready when the first command came, so one write carries a whole
// turn's.
io::Task<> NodeConnection::write_commands(std::shared_ptr<NodeConnection> connection) {
  std::string writing;
  for (;;) {
    co_await connection->has_output_.wait();
    if (connection->is_closed()) co_return;
    connection->has_output_.reset();
    connection->calls_in_output_ = 0;
    writing.swap(connection->output_);
    const bool written = co_await connection->stream_.write(writing);
    if (!written) connection->close(connection->stream_.error());
    writing.clear();
    if (writing.capacity() > kept_output_capacity) writing.shrink_to_fit();
  }
}

// Under load it wakes about once a timeout, whatever the number of commands.
io::Task<> NodeConnection::watch_deadlines(std::shared_ptr<NodeConnection> connection) {
  while (!connection->is_closed()) {
    connection->next_check_ = connection->earliest_deadline();
    connection->has_earlier_deadline_.reset();
    co_await connection->has_earlier_deadline_.wait(connection->next_check_);
    // If it is this process that was held up, the replies are there to be read.
    for (int turn = 0; turn < turns_of_grace && connection->earliest_deadline() <= io::Clock::now(); ++turn)
      co_await io::yield();
    if (connection->earliest_deadline() <= io::Clock::now()) connection->end(State::peer_down, "timed out");
  }
}

io::Time NodeConnection::earliest_deadline() const {
  io::Time earliest = io::never;
  for (const Call* call : calls_) earliest = std::min(earliest, call->deadline);
  return earliest;
}

}  // namespace rowstash::redis
