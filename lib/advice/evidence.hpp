// How much of the server's time each change of the configuration would have saved.
#pragma once

#include <array>
#include <map>
#include <string>

#include "advice/diagnosis.hpp"
#include "session/shapes.hpp"

namespace rowstash::advice {

using Seconds = std::chrono::duration<double>;

/// A setting that has a size is tried at this many, the least first.
inline constexpr std::size_t step_count = 6;
inline constexpr std::array<std::chrono::seconds, step_count> ttl_steps = {
    std::chrono::minutes(1), std::chrono::minutes(10), std::chrono::hours(1),
    std::chrono::hours(6),   std::chrono::hours(24),   std::chrono::hours(7 * 24)};
inline constexpr std::array<std::chrono::seconds, step_count> max_stale_steps = {
    std::chrono::seconds(1), std::chrono::seconds(5), std::chrono::seconds(30),
    std::chrono::minutes(1), std::chrono::minutes(5), std::chrono::minutes(10)};
std::size_t memory_step(std::size_t memory, std::size_t step);

/// One change that could be made.
struct Candidate {
  Tuning kind = Tuning::ttl;
  std::size_t rule = 0;     ///< For a setting of a policy: as in policy::Policy.
  std::uint64_t shape = 0;  ///< For max_stale, which is tallied for each shape.
  std::string user;         ///< For a pool.
  std::string_view code;    ///< For Tuning::none: why the reads missed. Empty for all that is no read.

  auto operator<=>(const Candidate&) const = default;
};

struct Gain {
  double trips = 0;  ///< To the server: reads, snapshots or logins.
  Seconds time{0};
};

struct Tally {
  std::array<Gain, step_count> gains;  ///< They are all alike for a setting that has no size.
  session::ShapeNamePtr shape;         ///< For max_stale; for Tuning::none, one that took long.
  double after_own_write = 0;          ///< For max_stale: misses that had to show their connection's write.
  std::string_view remedy;             ///< For Tuning::none, as in Diagnosis, of that shape.
  Seconds longest{0};                  ///< What that shape took.

  void add_gains(const Tally& more);
};

/// Under one configuration. One thread uses it.
class Evidence {
 public:
  /// Past this many, the half that would gain least is forgotten.
  static constexpr std::size_t max_candidates = 512;

  /// The server took `time` over a miss. `memory` is that setting, or row_memory if that is the cure.
  void note_miss(const Diagnosis& diagnosis, const Miss& miss, const session::ShapeNamePtr& shape,
                 std::size_t memory, Seconds time);
  /// It took `time` over a write, or another statement that is no read.
  void note_other(Seconds time) { note_certain({.kind = Tuning::none}, time); }
  /// It took `time` over a trip that the change would have spared at any step: a snapshot that was taken so
  /// that a read could hit, or the login of a user that has no pool.
  void note_certain(const Candidate& candidate, Seconds time);
  /// It took `time` over anything at all but what would have been a hit.
  void note_spent(Seconds time) { spent_ += time; }
  void add(const Evidence& more);

  const std::map<Candidate, Tally>& tallies() const { return tallies_; }
  Seconds spent() const { return spent_; }

 private:
  Tally& tally_of(const Candidate& candidate);

  std::map<Candidate, Tally> tallies_;
  Seconds spent_{0};
};

}  // namespace rowstash::advice
