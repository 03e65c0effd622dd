// Accepts the connections of a listening socket.
#pragma once

#include "io/listening.hpp"
#include "io/loop.hpp"

namespace rowstash::io {

class Listener {
 public:
  /// It keeps the socket open, with a descriptor of its own, until stop().
  Listener(Loop& loop, const Handle& socket);
  ~Listener();

  /// Hands each new socket to `accepted`, on the loop's thread. While the process has no descriptor to
  /// spare, new connections are sent `refusal` and closed.
  void start(std::function<void(int descriptor)> accepted, std::string refusal);
  /// Thread-safe.
  void stop();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Sends what fits without waiting, and closes the socket.
void refuse(int descriptor, std::string_view bytes);

}  // namespace rowstash::io
