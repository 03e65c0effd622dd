// How each statement shape has fared, over all threads, schemas and lengths of its lists.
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

  session::ShapeNamePtr name;
  session::ShapeCounts counts;
  session::Timings timings;

  /// The commonest first. A statement that is no read has one, with no share.
  std::vector<Reason> reasons() const;
  /// What `verify` sent to the server is a forecast of savings in trial mode, and is otherwise spent.
  std::chrono::microseconds saved(bool is_trial) const {
    return is_trial ? counts.saved + counts.would_save : counts.saved;
  }
  std::chrono::microseconds spent(bool is_trial) const {
    return is_trial ? counts.spent : counts.spent + counts.would_save;
  }
};

struct Top {
  std::vector<ShapeTotal> saved, spent;  ///< The greatest first.
};

class ShapeTotals {
 public:
  static constexpr std::size_t most_kept = 1024, most_bytes_kept = 4 << 20;

  void add(const session::Shape& shape);
  /// The same, but past most_kept shapes or most_bytes_kept of text, the half that matters least is dropped.
  void add_bounded(const session::Shape& shape);
  void add(const ShapeTotals& more);
  /// Leaves what has happened since these were `earlier`. The timings stay whole.
  void subtract(const ShapeTotals& earlier);
  /// Leaves so many shapes, with the most time saved and spent, whose texts fit in `most_bytes`.
  void trim(std::size_t most, std::size_t most_bytes);

  /// At most `most` in each list.
  Top top(std::size_t most, bool is_trial) const;
  /// Null if there is none.
  const ShapeTotal* find(std::uint64_t id) const;

 private:
  void add(const session::ShapeNamePtr& name, const session::ShapeCounts& counts,
           const session::Timings& timings);
  template <typename TimeOf>
  std::vector<const ShapeTotal*> in_order(TimeOf time_of) const;

  std::unordered_map<std::uint64_t, ShapeTotal> totals_;
  std::size_t bytes_ = 0;  ///< Of their text.
};

}  // namespace rowstash::advice
