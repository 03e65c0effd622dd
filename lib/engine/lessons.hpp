// The server's replies to commands whose outcome follows from the state that they started from.
#pragma once

#include <mutex>
#include <unordered_map>

#include "session/lesson.hpp"

namespace rowstash::engine {

/// Thread-safe. It keeps the lessons that were used since it was last half full.
class Lessons {
 public:
  static constexpr std::size_t max_bytes = 16 << 20;
  /// Of one lesson's reply.
  static constexpr std::size_t max_size = 32 << 10;

  /// Not judged.
  session::LessonPtr find(std::string_view key);
  void learn(session::LessonPtr lesson);
  void forget_all();

 private:
  /// The keys are the lessons' own.
  using Table = std::unordered_map<std::string_view, session::LessonPtr>;
  void keep(session::LessonPtr lesson);

  std::mutex mutex_;
  Table recent_, older_;
  std::size_t recent_bytes_ = 0;
};

}  // namespace rowstash::engine
