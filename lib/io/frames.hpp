// Memory for coroutines. A relayed command starts and ends a dozen, most too large for malloc's quick path.
#pragma once

#include <array>
#include <cstddef>
#include <new>

namespace rowstash::io {

/// Each thread keeps up to 64 freed frames of each size up to 4 KB, which is 8.3 MB at most.
class Frames {
 public:
  static void* take(std::size_t size) {
    if (!is_kept(size)) return ::operator new(size);
    Shelf& shelf = shelves()[size / step];
    if (shelf.first == nullptr) return ::operator new((size / step + 1) * step);
    --shelf.count;
    void* const frame = shelf.first;
    shelf.first = *static_cast<void**>(frame);
    return frame;
  }

  static void give_back(void* frame, std::size_t size) {
    if (!is_kept(size) || shelves()[size / step].count == most_kept) return ::operator delete(frame);
    Shelf& shelf = shelves()[size / step];
    ++shelf.count;
    *static_cast<void**>(frame) = shelf.first;
    shelf.first = frame;
  }

 private:
  static constexpr std::size_t step = 64, sizes = 64, most_kept = 64;

  struct Shelf {
    ~Shelf() {
      while (first != nullptr) {
        void* const next = *static_cast<void**>(first);
        ::operator delete(first);
        first = next;
      }
      count = most_kept;  // What is freed later in the thread's end is not kept.
    }

    void* first = nullptr;
    std::size_t count = 0;
  };

  static bool is_kept([[maybe_unused]] std::size_t size) {
#ifdef __SANITIZE_ADDRESS__
    return false;  // It would hide a use of a frame that has ended.
#else
    return size < step * sizes;
#endif
  }
  static std::array<Shelf, sizes>& shelves() {
    thread_local std::array<Shelf, sizes> all;
    return all;
  }
};

}  // namespace rowstash::io
