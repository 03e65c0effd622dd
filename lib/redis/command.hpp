// What is sent to Redis, and what comes back.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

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
  /// Whether Redis refused the command with an error that starts with `code`, such as "OOM".
  bool is_error(std::string_view code) const { return kind == Kind::error && text.starts_with(code); }
  /// Whether a cluster refused the command only because its slot is on the way to another node.
  bool is_moving() const { return is_error("TRYAGAIN") || is_error("ASK ") || is_error("MOVED "); }
};

/// A Lua script, sent by its digest and in full when Redis lacks it. It outlives the calls that use it.
class Script {
 public:
  explicit Script(std::string source);

  const std::string& source() const { return source_; }
  const std::string& digest() const { return digest_; }

 private:
  std::string source_, digest_;
};

inline constexpr std::size_t slot_count = 16384;
/// The slot of a cluster that holds a key.
std::uint16_t slot_of(std::string_view key);

/// A command's words, copied as they are added.
class RedisCommand {
 public:
  /// Goes to any master of a cluster, unless route() follows.
  explicit RedisCommand(std::string_view name);
  /// `key` is the next word, and chooses the node of a cluster.
  RedisCommand(std::string_view name, std::string_view key);
  /// With one declared key. The script may use others with the same hash tag.
  RedisCommand(const Script& script, std::string_view key);
  /// For a script that needs all the keys of a hash tag in one place. While their slot is being moved it does
  /// not run, and the reply is_moving().
  static RedisCommand on_whole_slot(const Script& script, std::string_view key);

  RedisCommand& add(std::string_view word);
  RedisCommand& add(std::int64_t number);
  /// Chooses the node that holds `key` without adding a word, for commands such as INFO.
  RedisCommand& route(std::string_view key);

  /// Starts another command, which follows this one on the same connection. Unless the call is unsent or
  /// unknown, its reply is then an array of each command's. If the first command is redirected, all are
  /// sent again, so the later ones must be safe to repeat, as reads and WAIT are.
  RedisCommand& then(std::string_view name);

  /// How many commands it holds.
  std::size_t count() const { return later_commands_.size() + 1; }
  const Script* script() const { return script_; }
  std::optional<std::uint16_t> slot() const;
  /// Appends the commands as the protocol has them. A script goes by its digest unless `with_source`.
  /// With `asking`, each follows an ASKING, which holds for only one command.
  void format(std::string& out, bool with_source = false, bool asking = false) const;

 private:
  std::string words_;
  std::vector<std::size_t> sizes_;
  std::vector<std::size_t> later_commands_;  ///< The index of each one's first word.
  std::optional<std::string> route_;
  const Script* script_ = nullptr;
};

}  // namespace rowstash::redis
