// A Redis client for one server, a Sentinel group or a cluster.
#pragma once

#include "io/loop.hpp"
#include "policy/config.hpp"

namespace rowstash::redis {

struct Reply {
  enum class Kind : std::uint8_t {
    nil,
    integer,
    string,  ///< A status too.
    array,
    error,    ///< Redis refused the command.
    unsent,   ///< Redis is down or too far behind. The command has not run, and never will.
    unknown,  ///< It timed out or the connection was lost. The command may have run, or may yet.
  };

  Kind kind = Kind::unsent;
  std::int64_t integer = 0;
  std::string text;  ///< The string, or the cause of a failure.
  std::vector<Reply> elements;

  bool failed() const { return kind >= Kind::error; }
};

/// A Lua script, sent by its digest and in full when Redis lacks it. It outlives the calls that use it.
class Script {
 public:
  explicit Script(std::string source);
};

/// A command's words, copied as they are added.
class Command {
 public:
  /// `key` is the next word, and chooses the node of a cluster.
  Command(std::string_view name, std::string_view key);
  /// With one declared key. The script may use others with the same hash tag.
  Command(const Script& script, std::string_view key);

  Command& add(std::string_view word);
  Command& add(std::int64_t number);
};

/// Any loop may call it: each gets its own connections, on which its commands are pipelined in order.
/// It outlives those loops.
class Client {
 public:
  Client(const policy::RedisUrl& url, const policy::Tls& tls, policy::Duration timeout);
  ~Client();

  /// Ends within the timeout, and at once while Redis is known to be down.
  io::Task<Reply> call(Command command);
};

}  // namespace rowstash::redis
