// Sockets that listen, before any loop accepts on them.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

namespace rowstash::io {

/// Owns a file descriptor, or none.
class Handle {
 public:
  Handle() = default;
  explicit Handle(int descriptor) : descriptor_(descriptor) {}
  Handle(Handle&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Handle();

  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_ = -1;
};

/// These throw std::system_error.
Handle listen_on_port(const std::string& host, std::uint16_t port);
/// Anyone who can reach the file may connect. A socket that a dead process left there is replaced. A path
/// that starts with a zero byte is an abstract name, with no file.
Handle listen_on_path(const std::string& path);

/// None if nothing listens there. Its calls block.
Handle connect_to_path(const std::string& path, int type);

}  // namespace rowstash::io
