#include "harness/machine.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace rowstash::bench {
namespace {

cpu_set_t core_set(Core core) {
  // The first call comes before any thread is moved.
  static const cpu_set_t allowed = [] {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    return cores;
  }();
  cpu_set_t chosen = allowed;
  for (int i = 0; core != Core::any && CPU_COUNT(&chosen) > 1; ++i)
    CPU_CLR(core == Core::servers ? i : CPU_SETSIZE - 1 - i, &chosen);
  return chosen;
}

}  // namespace

std::chrono::duration<double> cpu_time(pid_t process) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0)
    throw std::runtime_error(fmt::format("there is no process {} to measure", process));
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::size_t resident_bytes(pid_t process) {
  std::size_t mapped = 0, resident = 0;
  if (!(std::ifstream(fmt::format("/proc/{}/statm", process)) >> mapped >> resident))
    throw std::runtime_error(fmt::format("there is no process {} to measure", process));
  return resident * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

std::size_t raise_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur;
}

void move_to_core(pid_t process, Core core) {
  const cpu_set_t chosen = core_set(core);
  for (const auto& thread : std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process)))
    sched_setaffinity(std::stoi(thread.path().filename()), sizeof chosen, &chosen);
}

OnCore::OnCore(Core core) {
  const cpu_set_t chosen = core_set(core);
  sched_getaffinity(0, sizeof before_, &before_);
  sched_setaffinity(0, sizeof chosen, &chosen);
}

OnCore::~OnCore() {
  sched_setaffinity(0, sizeof before_, &before_);
}

}  // namespace rowstash::bench
