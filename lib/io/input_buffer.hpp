// The bytes that a connection has read and not yet consumed.
#pragma once

#include <algorithm>
#include <boost/asio/buffer.hpp>
#include <cstring>
#include <memory>
#include <string_view>

namespace rowstash::io {

/// Grows while reads fill it or input is left in it, and shrinks once the traffic is light again.
class InputBuffer {
 public:
  std::string_view unread() const { return {bytes_.get() + begin_, end_ - begin_}; }
  void consume(std::size_t count) { begin_ += count; }
  void commit(std::size_t count) {
    end_ += count;
    peak_ = std::max(peak_, end_);
  }

  /// The end stays where it is, since a read may be under way there.
  void shorten(std::string_view part, std::string_view by) {
    char* const first = bytes_.get() + begin_;
    const auto before = static_cast<std::size_t>(part.data() - first);
    const std::size_t saved = part.size() - by.size();
    std::memmove(first + saved, first, before);
    by.copy(first + saved + before, by.size());
    begin_ += saved;
  }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::size_t count =
          boost::asio::buffer_copy(prepare(), boost::asio::buffer(bytes.data(), bytes.size()));
      commit(count);
      bytes.remove_prefix(count);
    }
  }

  boost::asio::mutable_buffer prepare() {
    const std::size_t kept = end_ - begin_;
    std::size_t wanted = capacity_;
    if (capacity_ == 0 || (end_ == capacity_ && (kept > capacity_ / 2 || capacity_ < busy_size)))
      wanted = std::max(idle_size, capacity_ * 2);
    else if (kept == 0 && (capacity_ > busy_size || peak_ < idle_size))
      wanted = idle_size;
    if (wanted != capacity_) {
      auto larger = std::make_unique_for_overwrite<char[]>(wanted);
      std::copy_n(bytes_.get() + begin_, kept, larger.get());
      bytes_ = std::move(larger);
      capacity_ = wanted;
    } else if (begin_ != 0) {
      std::memmove(bytes_.get(), bytes_.get() + begin_, kept);
    }
    begin_ = 0;
    end_ = kept;
    if (kept == 0 && ++rounds_ % rounds_remembered == 0) peak_ = 0;
    return {bytes_.get() + end_, capacity_ - end_};
  }

 private:
  static constexpr std::size_t idle_size = 4 << 10;
  static constexpr std::size_t busy_size = 64 << 10;
  static constexpr unsigned rounds_remembered = 64;

  std::unique_ptr<char[]> bytes_;
  std::size_t capacity_ = 0, begin_ = 0, end_ = 0, peak_ = 0;
  unsigned rounds_ = 0;
};

}  // namespace rowstash::io
