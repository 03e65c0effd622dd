// One connection to one Redis process, on which calls are pipelined.
#pragma once

#include <deque>

#include "io/event.hpp"
#include "io/stream.hpp"
#include "redis/command.hpp"
#include "redis/deployment.hpp"
#include "redis/reply_reader.hpp"

namespace rowstash::redis {

/// Belongs to the loop that opened it. It connects once: a closed connection is replaced, never reopened.
class NodeConnection {
 public:
  enum class Peer : std::uint8_t { server, sentinel };

  /// Calls may be made at once. They are held back until the login has succeeded.
  static std::shared_ptr<NodeConnection> open(const std::shared_ptr<Deployment>& deployment,
                                              const policy::Address& address, Peer peer);

  /// A call that misses its deadline closes the connection, since those behind it could do no better.
  io::Task<Reply> call(const RedisCommand& command, io::Time deadline, bool asking = false);
  /// Makes the next call of each script carry its source.
  void forget_scripts() { scripts_.clear(); }

  /// Fails every call that is waiting.
  void close(std::string_view cause);
  bool is_closed() const { return state_ >= State::closed; }
  /// Whether it closed because it could not connect or log in, or got no answer in time.
  bool found_peer_down() const { return state_ == State::peer_down; }
  bool is_idle() const { return calls_.empty(); }

 private:
  enum class State : std::uint8_t { opening, open, closed, peer_down };

  /// Lives in its caller's frame.
  struct Call {
    io::Time deadline;
    std::size_t replies;
    bool asking;  ///< Every other reply is to an ASKING.
    std::size_t received = 0;
    Reply reply;
    io::Event done;
  };

  static io::Task<> read_replies(std::shared_ptr<NodeConnection> connection,
                                 std::shared_ptr<Deployment> deployment, policy::Address address, Peer peer);
  static io::Task<> write_commands(std::shared_ptr<NodeConnection> connection);
  static io::Task<> watch_deadlines(std::shared_ptr<NodeConnection> connection);

  io::Task<bool> connect(const Deployment& deployment, const policy::Address& address, Peer peer);
  io::Task<Reply> exchange(const RedisCommand& command);
  std::optional<Reply> next_reply();
  void deliver(Reply reply);
  io::Time earliest_deadline() const;
  void end(State state, std::string_view cause);

  State state_ = State::opening;
  std::string name_, cause_;
  io::Stream stream_;
  ReplyReader reader_;
  std::deque<Call*> calls_;
  std::string output_;
  std::size_t calls_in_output_ = 0;     ///< The last ones of `calls_`, of which nothing has been written.
  std::vector<const Script*> scripts_;  ///< Those whose source this connection has carried.
  io::Event has_output_, has_earlier_deadline_;
  io::Time next_check_ = io::never;
};

}  // namespace rowstash::redis
