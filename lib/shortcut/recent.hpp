// A small table of what was last used.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

namespace rowstash::shortcut {

/// Thread-safe. It keeps the `most` keys that were used last, and at most as many again.
template <typename Value>
class Recent {
 public:
  explicit Recent(std::size_t most) : most_(most) {}

  /// A default value if there is none.
  Value get(const std::string& key) const {
    const std::lock_guard lock(mutex_);
    const Value* value = find(key);
    return value != nullptr ? *value : Value{};
  }

  /// Calls `change` under the lock, with the key's value or a new one.
  template <typename Change>
  void update(const std::string& key, Change&& change) {
    const std::lock_guard lock(mutex_);
    Value* value = find(key);
    change(value != nullptr ? *value : insert(key, Value{}));
  }

 private:
  Value* find(const std::string& key) const {
    if (const auto found = young_.find(key); found != young_.end()) return &found->second;
    auto node = old_.extract(key);
    return node ? &insert(key, std::move(node.mapped())) : nullptr;
  }

  Value& insert(const std::string& key, Value value) const {
    if (young_.size() >= most_) {
      old_.swap(young_);
      young_.clear();
    }
    return young_[key] = std::move(value);
  }

  const std::size_t most_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::string, Value> young_, old_;
};

}  // namespace rowstash::shortcut
