// The queue in Redis: running its scripts, and waiting for it.
#pragma once

#include <fmt/format.h>

#include <iterator>

#include "io/event.hpp"
#include "redis/client.hpp"
#include "wire/packets.hpp"
#include "write_behind/listed_table.hpp"

namespace rowstash::write_behind {

enum class ScriptOutcome : std::uint8_t {
  done,
  wait,     ///< For a position to be applied.
  load,     ///< The row, under a ticket.
  seed,     ///< The key counter.
  again,    ///< Something has been put right, or was found missing.
  fenced,   ///< A statement on the server, or another worker, is in the way.
  direct,   ///< Only the server can tell what would happen.
  full,     ///< The queue is.
  unready,  ///< Redis has none of the queue's keys, and the worker has yet to make them.
  late,     ///< The script came after its deadline, or while a cluster was moving the queue's keys.
  foreign,  ///< The queue is in another version of the format.
  failed,   ///< Redis did not run it.
  unknown,  ///< Redis did not answer.
};

/// A script's answer.
struct ScriptReply {
  ScriptOutcome outcome = ScriptOutcome::failed;
  std::vector<redis::Reply> values;
  std::string cause;  ///< From `late` on.
  io::Time too_late;  ///< A script that has not run by then never will.

  /// From a verdict's name, and then values from index `first` on.
  static ScriptReply of(std::vector<redis::Reply> answer, std::size_t first);
  std::int64_t number(std::size_t index) const { return values.at(index).integer; }
  const std::string& text(std::size_t index) const { return values.at(index).text; }
  /// For a client whose statement has had no effect, because of this.
  wire::Error error() const;
};

/// How long a statement may wait.
struct WaitLimit {
  io::Time deadline;
  io::Interrupt kill_switch;

  bool is_reached() const { return io::Clock::now() >= deadline || kill_switch.fired(); }
};

/// A script's arguments.
class ScriptArguments {
 public:
  ScriptArguments() { words_.reserve(32); }

  ScriptArguments& add(std::string_view word) {
    words_.emplace_back(word);
    return *this;
  }
  ScriptArguments& add(ScriptArguments more) {
    std::move(more.words_.begin(), more.words_.end(), std::back_inserter(words_));
    return *this;
  }
  ScriptArguments& count(wire::Integer number) {
    words_.push_back(fmt::to_string(number));
    return *this;
  }
  ScriptArguments& add(io::Clock::duration time) { return count(time / std::chrono::microseconds(1)); }
  const std::vector<std::string>& all() const { return words_; }

 private:
  std::vector<std::string> words_;
};

/// Thread-safe. It outlives the loops that call it.
class Queue {
 public:
  /// `name` tells this queue from others in the same Redis.
  Queue(const policy::Config& config, const std::string& name);

  const policy::WriteBehind& settings() const { return settings_; }
  io::Time deadline() const { return io::Clock::now() + settings_.max_wait; }
  /// One that no proxy has made before.
  std::string new_token();
  /// The arguments that a script about a table starts with.
  ScriptArguments about(const ListedTable& table);

  io::Task<ScriptReply> run(const redis::Script& script, const ScriptArguments& words);
  /// Hurries the worker. Gives an error unless all changes up to `position` are applied within the limit.
  io::Task<std::optional<wire::Error>> await(QueuePosition position, WaitLimit limit);
  /// As last heard of.
  QueuePosition applied() const { return static_cast<QueuePosition>(applied_.value()); }
  /// The highest position that a statement in this proxy has waited for.
  io::Gate& awaited() { return awaited_; }

  /// Up to `most` entries of the stream that are after one position and not after another.
  io::Task<redis::Reply> range(QueuePosition after, QueuePosition last, std::size_t most);
  /// Redis's appendfsync setting, or nothing if it will not say.
  io::Task<std::optional<std::string>> fsync_setting();

 private:
  ScriptReply read(redis::Reply reply);

  const policy::WriteBehind settings_;
  const std::string key_prefix_, state_key_, token_prefix_;
  redis::Client redis_;
  std::atomic<std::uint64_t> tokens_ = 0;
  /// Redis's clock less ours, in microseconds, and never more than the truth.
  std::atomic<std::int64_t> clock_offset_ = 0;
  io::Gate applied_, awaited_;
};

/// 128 random bits, in hex.
std::string random_name();

}  // namespace rowstash::write_behind
