// Accepts the connections of a listening socket.
#pragma once

#include "io/listening.hpp"
#include "io/loop.hpp"

namespace rowstash::io {

class Listener {
 public:
  /// Hands each new socket to `accepted`, on the loop's thread. While the process has no descriptor to
  /// spare, new connections are sent `refusal` and closed. It keeps the socket open, with a descriptor of its
  /// own.
  Listener(Loop& loop, const Handle& socket, std::function<void(int descriptor)> accepted,
           std::string refusal);
  Listener(const Listener&) = delete;
  /// Any thread may destroy it. The loop then stops accepting, before any work that is posted later.
  ~Listener();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Sends what fits without waiting, and closes the socket.
void refuse(int descriptor, std::string_view bytes);

}  // namespace rowstash::io
