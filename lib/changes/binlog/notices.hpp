// Changes that the binary log lacks, such as a purge, and the positions that they are given in it.
#pragma once

#include "changes/invalidation.hpp"

namespace rowstash::changes {

/// What a proxy tells all of a change that is in no log.
struct Notice {
  std::string log_id;
  cache::Position end = 0;  ///< Of the log, at some time after the change was made.
  sql::Writes writes;

  std::string encode() const;
  /// Reads as many as there are. Nothing if the bytes are damaged.
  static std::optional<std::vector<Notice>> decode_all(std::string_view bytes);
};

/// Gives each notice a position just past the log's end, so that every stamp from before the change is older.
/// Once that end is visible the position can be a stamp, even if the log never moves again. Every proxy hears
/// of the same notices in the same order, and so gives them the same positions.
class NoticePositions {
 public:
  /// A transaction's first change lies further than this from its start, so no stamp passes one too early.
  static constexpr cache::Position room = 48;

  cache::Position add(cache::Position end) {
    end_ = std::max(end_, end);
    last_ = std::max(last_, end) + 1;
    return last_;
  }

  /// Whether one more at this end of the log could be a stamp.
  bool has_room(cache::Position end) const { return std::max(last_, end) + 1 <= std::max(end_, end) + room; }
  /// The stamp's position, given how much of the log itself is visible.
  cache::Position stamp(cache::Position visible) const {
    return visible >= end_ && last_ <= end_ + room ? std::max(visible, last_) : visible;
  }
  /// For an event that stands outside any transaction, and so may end within that room.
  cache::Position past_stamps(cache::Position position) const {
    return position > end_ && position <= last_ ? last_ + 1 : position;
  }

 private:
  cache::Position end_ = 0, last_ = 0;
};

}  // namespace rowstash::changes
