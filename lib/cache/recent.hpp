// A small table of what was last used.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>
#include <utility>

namespace rowstash::cache {

/// Thread-safe. It keeps the values that were used last, up to a weight of `most`, and at most as much again.
template <typename Value>
class Recent {
 public:
  using Weigh = std::size_t (*)(const Value&);

  explicit Recent(
      std::size_t most, Weigh weigh = [](const Value&) { return std::size_t{1}; })
      : most_(most), weigh_(weigh) {}

  /// A default value if there is none.
  Value get(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    const Value* value = find(key);
    return value != nullptr ? *value : Value{};
  }

  /// Calls `change` under the lock, with the key's value or a new one. That leaves its weight alone.
  template <typename Change>
  void update(const std::string& key, Change&& change) {
    const std::lock_guard lock(mutex_);
    Value* value = find(key);
    change(value != nullptr ? *value : insert(key, Value{}));
  }

  void put(const std::string& key, Value value) {
    const std::lock_guard lock(mutex_);
    if (const auto replaced = young_.extract(key)) weight_ -= weigh_(replaced.mapped());
    old_.erase(key);
    insert(key, std::move(value));
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    young_.clear();
    old_.clear();
    weight_ = 0;
  }

 private:
  Value* find(const std::string& key) const {
    if (const auto found = young_.find(key); found != young_.end()) return &found->second;
    auto node = old_.extract(key);
    return node ? &insert(key, std::move(node.mapped())) : nullptr;
  }

  Value& insert(const std::string& key, Value value) const {
    if (weight_ + weigh_(value) > most_) {
      old_ = std::exchange(young_, {});
      weight_ = 0;
    }
    weight_ += weigh_(value);
    return young_[key] = std::move(value);
  }

  const std::size_t most_;
  const Weigh weigh_;
  mutable std::size_t weight_ = 0;  ///< Of the young ones.
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, Value> young_, old_;
};

}  // namespace rowstash::cache
