// Stops filling the results that would never be read again.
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
