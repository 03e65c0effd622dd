// Gives memory that is no longer used back to the system, which glibc's heap does not do by itself.
#pragma once

#include <cstddef>

namespace rowstash::io {

class HeapTrimmer {
 public:
  /// Make it before any thread starts, as it sets how the heap treats large blocks.
  HeapTrimmer();

  /// Call it about once a second, on a thread that serves no client.
  void keep_house();

 private:
  std::size_t trimmed_to_ = 0;  ///< In pages.
  unsigned calls_ = 0;
};

}  // namespace rowstash::io
