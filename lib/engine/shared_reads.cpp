#include "engine/shared_reads.hpp"

#include <utility>

namespace rowstash::engine {

void SharedRead::share(cache::EntryPtr entry) {
  std::unique_lock lock(mutex_);
  if (entry) entry_ = std::move(entry);
  done_ = true;
  const auto waiters = std::exchange(waiters_, {});
  lock.unlock();
  for (const auto& wake : waiters) wake();
}

cache::EntryPtr SharedRead::entry() const {
  const std::lock_guard lock(mutex_);
  return entry_;
}

bool SharedRead::is_done() const {
  const std::lock_guard lock(mutex_);
  return done_;
}

void SharedRead::notify(std::function<void()> wake) {
  std::unique_lock lock(mutex_);
  if (!done_) return waiters_.push_back(std::move(wake));
  lock.unlock();
  wake();
}

SharedReads::Joined SharedReads::join(cache::KeyHash hash) {
  std::unique_lock lock(mutex_);
  auto& slot = reads_[hash];
  if (slot) return {slot};
  slot = std::make_shared<SharedRead>();
  SharedRead* const started = slot.get();
  lock.unlock();
  const auto end = [this, hash](SharedRead* read) {
    read->share(nullptr);
    const std::lock_guard ending(mutex_);
    reads_.erase(hash);
  };
  return {SharedReadPtr(started, end), true};
}

cache::EntryPtr SharedReads::peek(cache::KeyHash hash) {
  const std::lock_guard lock(mutex_);
  const auto found = reads_.find(hash);
  return found == reads_.end() ? nullptr : found->second->entry();
}

}  // namespace rowstash::engine
