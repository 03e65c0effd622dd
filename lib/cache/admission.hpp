// Stops the fills, probes and calls to Redis that do not pay for themselves.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "cache/stamp.hpp"

namespace rowstash::cache {

/// Whether one statement shape's fills are paying for themselves.
class Credit {
 public:
  bool paying() const { return credit_ > 0; }
  void on_hit() { credit_ = std::min(credit_ + fills_paid_by_a_hit, most); }
  /// Beside a slow read a fill is nearly free, so it is not charged.
  void on_fill(std::chrono::microseconds cost, std::size_t rows) {
    if (cost.count() < static_cast<std::int64_t>(slow_read_us + slow_row_us * rows))
      credit_ = std::max(credit_ - 1, least);
  }
  /// A write has made an entry stale before any hit. Where hits are that rare, its rows are charged.
  void on_wasted(std::size_t rows, std::uint64_t shape_hits, std::uint64_t shape_misses) {
    if (shape_hits < shape_misses / 16)
      credit_ = std::max(credit_ - static_cast<int>(std::min<std::size_t>(rows, 128)), least);
  }

 private:
  static constexpr int most = 2048, least = -256, fills_paid_by_a_hit = 2;
  static constexpr std::size_t slow_read_us = 20'000, slow_row_us = 100;

  int credit_ = most;
};

/// Whether one statement shape's probes have been saving its entries.
class ProbeCredit {
 public:
  /// A shape whose probes are in vain still gets one now and then. `chance` is from 0 up to 1.
  bool allows(double chance) const { return credit_ > 0 || chance < 1.0 / 32; }
  void on_probe(bool saved) { credit_ = std::clamp(credit_ + (saved ? 1 : -2), 0, most); }

 private:
  static constexpr int most = 16;

  int credit_ = most;
};

/// An amount that is spent, and that grows back with time up to its limit.
class Allowance {
 public:
  Allowance(double most, double per_second) : most_(most), per_second_(per_second), left_(most) {}

  /// What is left, as a share of the limit. It is below zero after more than that was spent.
  double share_left(Time now) {
    const std::chrono::duration<double> passed = now - std::min(now, counted_);
    counted_ = std::max(counted_, now);
    add(passed.count() * per_second_);
    return left_ / most_;
  }
  void add(double amount) { left_ = std::min(most_, left_ + amount); }

 private:
  double most_, per_second_, left_;
  Time counted_;
};

/// What one statement shape may spend on Redis, for cheap reads whose results the memory tier holds.
class RedisAllowance {
 public:
  /// Beside a read that took this long, Redis is nearly free.
  static bool is_costly(std::chrono::microseconds cost, std::size_t rows) {
    return static_cast<double>(cost.count()) >= 100 * fill_us(rows);
  }

  /// Half of the allowance is kept for the results that have been hit.
  bool may_fill(bool was_hit, Time now) { return fills_.share_left(now) > (was_hit ? 0 : 0.5); }
  void on_fill(std::size_t rows) { fills_.add(-fill_us(rows)); }
  bool may_read(Time now) { return reads_.share_left(now) > 0; }
  void on_read(bool found, std::size_t rows) {
    reads_.add((found ? 8 : -1) * (1 + static_cast<double>(rows) / 16));
  }

 private:
  static double fill_us(std::size_t rows) { return 30 + 5 * static_cast<double>(rows); }

  Allowance fills_{15'000, 1500};  ///< In microseconds of CPU.
  Allowance reads_{256, 25};       ///< In reads of one row that find nothing.
};

/// Remembers reads that were not filled, so that a shape which is not paying is tried again on exactly
/// those reads that would have hit. One thread uses it, and its size is fixed.
class Sightings {
 public:
  struct Sighting {
    std::uint64_t hash = 0;
    Position position = 0;
    Time when;
  };

  /// Notes this sighting, and gives the one before it if that is still remembered.
  std::optional<Sighting> exchange(const Sighting& now) {
    if (slots_.empty()) slots_.resize(slot_count);
    const Sighting before = std::exchange(slots_[now.hash % slot_count], now);
    return before.hash == now.hash ? std::optional(before) : std::nullopt;
  }

 private:
  static constexpr std::size_t slot_count = 1 << 17;

  std::vector<Sighting> slots_;
};

}  // namespace rowstash::cache
