#include "advice/evidence.hpp"

#include <algorithm>
#include <vector>

namespace rowstash::advice {
namespace {

/// A result that is read again after `age`, and is now kept for `lifetime`, misses once in lifetime / age
/// reads.
double chance_within(Seconds age, Seconds lifetime, Seconds present_lifetime) {
  return lifetime > present_lifetime ? std::max(1 - age / lifetime, 0.0) : 0;
}

/// That the miss would have been a hit, with the setting at that step.
double chance_of_hit(Tuning cure, const Miss& miss, std::size_t memory, std::size_t step) {
  const Seconds age = miss.clues.age.value_or(cache::Clock::duration());
  if (cure == Tuning::ttl) return chance_within(age, ttl_steps[step], miss.policy.ttl);
  if (cure == Tuning::max_stale) return chance_within(age, max_stale_steps[step], miss.policy.max_stale);
  if (cure == Tuning::row_memory) return miss.clues.row_bytes <= memory_step(memory, step) ? 1 : 0;
  return cure != Tuning::memory || miss.clues.bytes_since <= memory_step(memory, step) ? 1 : 0;
}

void take_example(Tally& tally, const Tally& other) {
  if (!other.shape || other.longest < tally.longest) return;
  tally.shape = other.shape;
  tally.remedy = other.remedy;
  tally.longest = other.longest;
}

}  // namespace

std::size_t memory_step(std::size_t memory, std::size_t step) {
  constexpr std::size_t megabyte = 1 << 20;
  return std::max<std::size_t>((2 * memory + megabyte - 1) / megabyte, 16) * megabyte << step;
}

void Evidence::note_miss(const Diagnosis& diagnosis, const Miss& miss, const session::ShapeNamePtr& shape,
                         std::size_t memory, Seconds time) {
  if (miss.clues.after_own_write) {
    Tally& tally = tally_of({Tuning::max_stale, miss.policy.rule, shape->id});
    tally.shape = shape;
    ++tally.after_own_write;
  }
  if (!diagnosis.cure) {
    const Candidate candidate{.kind = Tuning::none, .code = miss.code};
    note_certain(candidate, time);
    take_example(tally_of(candidate), {.shape = shape, .remedy = diagnosis.remedy, .longest = time});
    return;
  }
  const Tuning cure = *diagnosis.cure;
  const bool is_of_policy = cure == Tuning::ttl || cure == Tuning::relaxed || cure == Tuning::max_stale;
  Tally& tally =
      tally_of({cure, is_of_policy ? miss.policy.rule : 0, cure == Tuning::max_stale ? shape->id : 0});
  tally.shape = shape;
  for (std::size_t step = 0; step < step_count; ++step) {
    const double chance = chance_of_hit(cure, miss, memory, step);
    tally.gains[step].trips += chance;
    tally.gains[step].time += chance * time;
  }
}

void Evidence::note_certain(const Candidate& candidate, Seconds time) {
  for (Gain& gain : tally_of(candidate).gains) gain = {gain.trips + 1, gain.time + time};
}

void Evidence::add(const Evidence& more) {
  spent_ += more.spent_;
  for (const auto& [candidate, other] : more.tallies_) {
    Tally& tally = tally_of(candidate);
    take_example(tally, other);
    tally.after_own_write += other.after_own_write;
    tally.add_gains(other);
  }
}

void Tally::add_gains(const Tally& more) {
  for (std::size_t step = 0; step < step_count; ++step) {
    gains[step].trips += more.gains[step].trips;
    gains[step].time += more.gains[step].time;
  }
}

Tally& Evidence::tally_of(const Candidate& candidate) {
  if (tallies_.size() >= max_candidates && !tallies_.contains(candidate)) {
    std::vector<Seconds> times;
    times.reserve(tallies_.size());
    for (const auto& [other, tally] : tallies_) times.push_back(tally.gains.back().time);
    const auto median = times.begin() + max_candidates / 2;
    std::ranges::nth_element(times, median);
    std::erase_if(tallies_, [&](const auto& one) { return one.second.gains.back().time <= *median; });
  }
  return tallies_[candidate];
}

}  // namespace rowstash::advice
