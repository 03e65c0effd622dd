// What the server answered to a command, and the state that the command led to.
#pragma once

#include "cache/entry.hpp"
#include "session/settings.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::session {

struct Lesson {
  /// For the judge. Its key holds the command and the state that it started from, and it has no result.
  cache::Entry entry;
  std::string reply;  ///< As it came.
  wire::Outcome outcome;
  SettingsPtr settings;  ///< After a login, a reset, a SET or a change of schema.
};

using LessonPtr = std::shared_ptr<const Lesson>;

}  // namespace rowstash::session
