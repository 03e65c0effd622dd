// How much of the followed server's binary log a replica has applied, as a stamp.
#pragma once

#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "cache/stamp.hpp"

namespace rowstash::engine {

/// MariaDB gives every transaction one, however it is replicated.
struct Gtid {
  std::uint64_t domain = 0, server = 0, number = 0;
  bool operator==(const Gtid&) const = default;
};
/// From a list such as "0-1-100,1-2-7". Nothing if it is not one.
std::optional<std::vector<Gtid>> parse_gtids(std::string_view text);

/// A place in the followed server's log, with no gap before it. MySQL's replicas tell a position, and
/// MariaDB's the last transaction of each domain.
struct LogPlace {
  cache::Position position = 0;
  std::vector<Gtid> gtids;
  bool operator==(const LogPlace&) const = default;
};

/// Ties stamps to places. They are all of one life.
class LogMarks {
 public:
  /// Past this many, every other one of the older half is dropped.
  static constexpr std::size_t most = 4096;

  struct Mark {
    cache::Stamp stamp;
    LogPlace place;  ///< At or after the stamp.
    cache::Time made;
    cache::Time complete_at;  ///< All that was committed before this time is within the stamp.
  };

  /// `known` has the last transaction of each server in each domain.
  void add(Mark mark, std::vector<Gtid> known);
  /// Gives whether the newest mark has this stamp. If so, it was still complete at that time.
  bool renew(cache::Stamp stamp, cache::Time complete_at);
  /// Whether the log had got that far by the newest mark.
  bool includes(const LogPlace& place) const;
  const std::deque<Mark>& all() const { return marks_; }

 private:
  std::deque<Mark> marks_;
  std::vector<Gtid> known_;
};

/// What a replica reports counts only once the log is seen to include it, since it may be of another log.
class ReplicaProgress {
 public:
  /// The replica had answered by `now`. `is_streaming`: its source has accepted its place in the log.
  void on_reading(const LogPlace& place, bool is_streaming, const LogMarks& marks, cache::Time now);
  void on_marks(const LogMarks& marks);

  /// It has all up to the stamp, and all that was committed before the time. The life is zero if nothing is
  /// known.
  cache::Moment applied() const { return applied_; }
  /// How long ago the first change that it lacks was seen in the log. Nothing if its place is not known.
  std::optional<cache::Clock::duration> lag(cache::Time now) const;
  /// It has applied what the followed server never logged.
  bool is_foreign() const { return refuted_.has_value(); }

 private:
  struct Reading {
    LogPlace place;
    cache::Time answered;
  };

  cache::Life life_ = 0;
  bool has_streamed_ = false;  ///< In this life, before which places may have meant something else.
  std::optional<LogPlace> confirmed_, refuted_;
  std::optional<Reading> pending_;
  cache::Moment applied_;
  std::optional<cache::Time> behind_since_;
};

}  // namespace rowstash::engine
