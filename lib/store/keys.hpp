// The names of an entry's keys in Redis.
#pragma once

#include <string>

#include "policy/config.hpp"

namespace rowstash::store {

/// All hold the id as a hash tag, so a cluster keeps them in one slot.
class Keys {
 public:
  Keys(std::string_view id, policy::Layout layout) : id_(id), layout_(layout) {}

  policy::Layout layout() const { return layout_; }
  /// The SET of row keys, or the packed layout's one string.
  std::string result() const { return name("resultset.", layout_name(), ""); }
  std::string meta() const { return name("meta", "", ""); }
  /// A row's key is this and its number, from 0.
  std::string row_prefix() const { return name("row.", layout_name(), ":"); }
  /// Where a fill of several steps builds its SET, less a number that is that fill's own.
  std::string unfinished_prefix() const { return name("filling.", layout_name(), ":"); }

  std::string_view layout_name() const { return policy::name_of(layout_); }

 private:
  std::string name(std::string_view kind, std::string_view layout, std::string_view end) const {
    constexpr std::size_t longest_name = 128;
    std::string text;
    text.reserve(longest_name);
    text.append("rowstash:v1:").append(kind).append(layout).append(":{").append(id_).append("}").append(end);
    return text;
  }

  std::string id_;
  policy::Layout layout_;
};

}  // namespace rowstash::store
