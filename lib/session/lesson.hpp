// What the server answered to a command, and the state that the command led to.
#pragma once

#include "cache/entry.hpp"
#include "session/settings.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::session {

struct Lesson {
  static constexpr std::size_t max_reply = 32 << 10;

  /// For the judge. Its key holds the command and the state that it started from, and it has no result.
  cache::Entry entry;
  std::string reply;  ///< As it came.
  wire::Outcome outcome;
  SettingsPtr settings;  ///< After a login, a reset, a SET or a change of schema.

  std::size_t bytes() const {
    constexpr std::size_t records = 1536;
    return records + 2 * entry.key.size() + reply.size() + (settings ? settings->values.text().size() : 0);
  }
};

using LessonPtr = std::shared_ptr<const Lesson>;

}  // namespace rowstash::session
