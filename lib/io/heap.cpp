#include "io/heap.hpp"

#include <malloc.h>

#include <fstream>

namespace rowstash::io {
namespace {

std::size_t resident_pages() {
  std::size_t size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident;
}

}  // namespace

// Left alone, both thresholds grow with the largest block that was freed, and each thread then keeps up to 64
// MB.
HeapTrimmer::HeapTrimmer() {
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
}

// A trim holds up the threads that allocate meanwhile. So it waits for growth, or else comes only now and
// then.
void HeapTrimmer::keep_house() {
  constexpr unsigned between_trims = 10;
  if (++calls_ < between_trims && resident_pages() <= trimmed_to_ + trimmed_to_ / 16) return;
  malloc_trim(0);
  trimmed_to_ = resident_pages();
  calls_ = 0;
}

}  // namespace rowstash::io
