// Sharing for data that is changed in place while nobody else has it, and copied otherwise.
#pragma once

#include <atomic>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <cstdint>

namespace rowstash::rows {

/// Unlike the count of a shared_ptr, this one orders what another thread did before it let go.
template <typename Self>
class Counted {
 public:
  bool is_shared() const { return owners_.load(std::memory_order_acquire) > 1; }

  friend void intrusive_ptr_add_ref(const Self* self) {
    self->owners_.fetch_add(1, std::memory_order_relaxed);
  }
  friend void intrusive_ptr_release(const Self* self) {
    if (self->owners_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete self;
  }

 private:
  friend Self;
  Counted() = default;
  Counted(const Counted& /*other*/) noexcept {}

  mutable std::atomic<std::uint32_t> owners_ = 0;
};

template <typename T>
using Ref = boost::intrusive_ptr<T>;

}  // namespace rowstash::rows
