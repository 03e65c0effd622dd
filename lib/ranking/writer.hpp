// One proxy's writes to a ranking in Redis.
#pragma once

#include <stdexcept>

#include "ranking/sets.hpp"

namespace rowstash::ranking {

/// Another proxy wrote first, or Redis lost something. Writer::state() is what it holds now.
struct Overtaken : std::exception {};

/// It remembers the state that it last saw, and each write expects that one. Its calls block, running the
/// loop, and throw std::runtime_error if Redis fails. One thread uses it.
class Writer {
 public:
  /// A write takes at most this many, so that Redis is never held for long.
  static constexpr std::size_t max_changes = 1000;

  Writer(Sets& sets, io::Loop& loop);

  const std::optional<SetsState>& state() const { return state_; }
  /// Whether another proxy is midway through a build or a long run of changes, and has moved on lately.
  bool is_anothers_turn() const;
  /// Reads the state again.
  void refresh();

  // These throw Overtaken.

  /// Empties the ranking for a build.
  void clear();
  /// Applies at most max_changes, and leaves this state, whose writer and turn are filled in.
  void write(SetsState next, std::span<const MemberChange> changes = {});
  /// Applies the changes from the state's position up to `to`. There must be a state.
  void advance(std::span<const MemberChange> changes, cache::Position to);

 private:
  std::string signed_text(SetsState state);
  /// Notes the state that the ranking has afterwards, which is the reply or its first element.
  redis::Reply call(redis::RedisCommand command);

  Sets& sets_;
  io::Loop& loop_;
  const std::uint64_t id_;
  std::uint64_t turns_ = 0;
  std::string text_;
  std::optional<SetsState> state_;
  io::Time changed_;  ///< When the state was first seen.
};

}  // namespace rowstash::ranking
