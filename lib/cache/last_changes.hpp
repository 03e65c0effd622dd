// The last position at which each of many tags changed, in a fixed table that tells the tags apart.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "cache/stamp.hpp"

namespace rowstash::cache {

/// A full bucket forgets the tag that changed longest ago, and then takes every tag that it lacks to have
/// changed at that position. So an answer may be too late, but is never too early. It is thread-safe, and a
/// read takes no lock.
class LastChanges {
 public:
  /// `buckets` is a power of two, and each is one cache line.
  explicit LastChanges(std::size_t buckets) : buckets_(buckets) {}

  Position of(Tag tag) const {
    const Bucket& bucket = buckets_[index_of(tag)];
    for (const Place& place : bucket.places)
      if (place.tag.load() == tag) return place.position.load();
    return bucket.forgotten.load();
  }
  /// The memory that of() reads.
  const void* place_of(Tag tag) const { return &buckets_[index_of(tag)]; }

  void raise(Tag tag, Position position);
  /// What is read meanwhile means nothing.
  void clear();

 private:
  struct Place {
    std::atomic<Tag> tag = 0;
    std::atomic<Position> position = 0;
  };
  struct alignas(64) Bucket {
    std::array<Place, 3> places;
    std::atomic<Position> forgotten = 0;
  };

  std::size_t index_of(Tag tag) const { return tag >> table_shift & (buckets_.size() - 1); }

  std::vector<Bucket> buckets_;
  alignas(64) std::mutex writing_;
};

}  // namespace rowstash::cache
