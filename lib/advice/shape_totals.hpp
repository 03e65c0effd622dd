// How each statement shape has fared, over all threads and schemas.
#pragma once

#include <unordered_map>

#include "session/shapes.hpp"

namespace rowstash::advice {

struct ShapeTotal {
  struct Reason {
    std::string_view code;
    std::string remedy;  ///< The one that fits most of these misses.
    double share = 0;    ///< Of the shape's misses.
  };

  std::uint64_t id = 0;
  std::string statement;  ///< Without its literals, and cut short if it is long.
  session::ShapeCounts counts;
  /// The commonest first. A statement that is no read has one, with no share.
  std::vector<Reason> reasons;
};

struct Top {
  std::vector<ShapeTotal> saved, spent;  ///< The greatest first.
};

class ShapeTotals {
 public:
  void add(const session::Shape& shape);
  void add(const ShapeTotals& more);

  /// At most `most` in each list. What `verify` kept a shape from saving counts as saved.
  Top top(std::size_t most) const;

 private:
  struct Sum {
    std::string statement;
    session::ShapeCounts counts;
    sql::Refusal refusal;
  };
  using TimeOf = std::chrono::microseconds (*)(const session::ShapeCounts&);

  void add(std::uint64_t id, std::string_view statement, const session::ShapeCounts& counts,
           const sql::Refusal& refusal);
  std::vector<ShapeTotal> greatest(TimeOf time_of, std::size_t most) const;

  std::unordered_map<std::uint64_t, Sum> sums_;
};

/// Its first `longest` bytes, and a mark if there are more.
std::string cut_short(std::string_view text, std::size_t longest);

}  // namespace rowstash::advice
