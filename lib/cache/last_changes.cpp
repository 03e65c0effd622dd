#include "cache/last_changes.hpp"

#include <algorithm>

namespace rowstash::cache {

// A place's position never falls, and its tag changes last. So a reader that races this finds no position
// that is too early.
void LastChanges::raise(Tag tag, Position position) {
  const std::lock_guard lock(writing_);
  Bucket& bucket = buckets_[index_of(tag)];
  Place* oldest = bucket.places.data();
  for (Place& place : bucket.places) {
    if (place.tag.load() == tag) return raise_to(place.position, position);
    if (place.position.load() < oldest->position.load()) oldest = &place;
  }
  raise_to(bucket.forgotten, oldest->position.load());
  raise_to(oldest->position, std::max(position, bucket.forgotten.load()));
  oldest->tag = tag;
}

void LastChanges::clear() {
  const std::lock_guard lock(writing_);
  for (Bucket& bucket : buckets_) {
    for (Place& place : bucket.places) {
      place.tag.store(0, std::memory_order_relaxed);
      place.position.store(0, std::memory_order_relaxed);
    }
    bucket.forgotten.store(0, std::memory_order_relaxed);
  }
}

}  // namespace rowstash::cache
