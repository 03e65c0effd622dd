// What the kernel knows of a process, and which cores it runs on.
#pragma once

#include <sched.h>
#include <sys/types.h>

#include <chrono>

namespace rowstash::bench {

/// User and system time, of all its threads, those that have ended too.
std::chrono::duration<double> cpu_time(pid_t process);
std::size_t resident_bytes(pid_t process);
/// Raises the limit on open files as far as it may, for children too, and gives it.
std::size_t raise_file_limit();

/// Of the cores that the benchmark may use, the client has the first and all servers share the last.
enum class Core : std::uint8_t { client, servers, any };

/// Moves every thread of a process.
void move_to_core(pid_t process, Core core);

/// Moves this thread while it exists. A process that is started meanwhile stays there.
class OnCore {
 public:
  explicit OnCore(Core core);
  OnCore(const OnCore&) = delete;
  ~OnCore();

 private:
  cpu_set_t before_{};
};

}  // namespace rowstash::bench
