// The least that any server of this protocol can cost: a process whose epoll loop reads each command and
// writes fixed bytes.
#pragma once

#include <sys/types.h>

#include "client/load.hpp"

namespace rowstash::bench {

class Floor {
 public:
  /// Its bytes are the server's answers to the workload's login, its prepare and one of its statements.
  Floor(const Endpoint& server, Workload& workload);
  Floor(const Floor&) = delete;
  ~Floor();

  std::uint16_t port() const { return port_; }
  pid_t pid() const { return pid_; }

 private:
  std::uint16_t port_ = 0;
  pid_t pid_ = 0;
};

}  // namespace rowstash::bench
