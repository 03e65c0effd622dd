// Lets concurrent misses for one result share one read.
#pragma once

#include <functional>
#include <unordered_map>

#include "cache/memory_tier.hpp"

namespace rowstash::engine {

/// Thread-safe.
class SharedRead {
 public:
  /// Wakes those who wait. Null says that there is nothing to share. A later entry replaces an earlier.
  void share(cache::EntryPtr entry);
  /// Null until one is shared. Whoever takes it must have it judged.
  cache::EntryPtr entry() const;
  bool is_done() const;
  /// Calls `wake` at the first share(), on that thread, or at once if that has been.
  void notify(std::function<void()> wake);

 private:
  mutable std::mutex mutex_;
  cache::EntryPtr entry_;
  bool done_ = false;
  std::vector<std::function<void()>> waiters_;
};

using SharedReadPtr = std::shared_ptr<SharedRead>;

/// Thread-safe. A shared read lasts while one connection reads and Redis takes the fill, which bounds them.
class SharedReads {
 public:
  struct Joined {
    SharedReadPtr read;
    bool leads = false;  ///< Then the read ends when the last copy of this pointer goes.
  };
  /// Joins the read of this result, or starts it.
  Joined join(cache::KeyHash hash);
  /// What has been shared so far, for a connection that may not wait.
  cache::EntryPtr peek(cache::KeyHash hash);

 private:
  std::mutex mutex_;
  std::unordered_map<cache::KeyHash, SharedReadPtr> reads_;
};

}  // namespace rowstash::engine
