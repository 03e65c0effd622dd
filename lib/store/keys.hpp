// The names of an entry's keys in Redis.
#pragma once

#include <fmt/core.h>

#include "policy/policy.hpp"

namespace rowstash::store {

/// All hold the id as a hash tag, so a cluster keeps them in one slot.
class Keys {
 public:
  Keys(std::string_view id, policy::Layout layout) : id_(id), layout_(layout) {}

  policy::Layout layout() const { return layout_; }
  /// The SET of row keys, or the packed layout's one string.
  std::string result() const { return fmt::format("rowstash:v1:resultset.{}:{{{}}}", layout_name(), id_); }
  std::string meta() const { return fmt::format("rowstash:v1:meta:{{{}}}", id_); }
  /// A row's key is this and its number, from 0.
  std::string row_prefix() const { return fmt::format("rowstash:v1:row.{}:{{{}}}:", layout_name(), id_); }
  /// Where a fill of several steps builds its SET, less a number that is that fill's own.
  std::string unfinished_prefix() const {
    return fmt::format("rowstash:v1:filling.{}:{{{}}}:", layout_name(), id_);
  }

  std::string_view layout_name() const { return policy::name_of(layout_); }

 private:
  std::string id_;
  policy::Layout layout_;
};

}  // namespace rowstash::store
