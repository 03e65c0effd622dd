#include "support/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "support/eventually.hpp"
#include "support/net.hpp"

namespace rowstash::test {
namespace {

constexpr const char* log_name = "output.log";

/// Runs between fork and exec, so it may only make system calls.
[[noreturn]] void become(char* const* arguments, const char* folder, pid_t parent) {
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent || chdir(folder) != 0) _exit(126);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(open(log_name, O_WRONLY | O_APPEND), STDOUT_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  execvp(arguments[0], arguments);
  dprintf(STDERR_FILENO, "cannot run %s\n", arguments[0]);
  _exit(127);
}

}  // namespace

/// The kernel kills a child when the *thread* that forked it ends, so each has a thread that waits for it.
/// Only the destructor reaps, so `pid` never names another process.
struct Process::Child {
  Child(CommandLine command, const std::string& folder) : name(command.at(0)) {
    std::vector<char*> arguments(command.size() + 1);
    std::transform(command.begin(), command.end(), arguments.begin(), [](auto& word) { return word.data(); });
    watcher = std::thread([&, parent = getpid()] {
      const pid_t forked = fork();
      if (forked == 0) become(arguments.data(), folder.c_str(), parent);
      pid = forked;
      pid.notify_one();
      if (forked > 0) await_end();
    });
    pid.wait(0);
    if (pid > 0) return;
    watcher.join();
    throw std::runtime_error("cannot fork for " + name);
  }

  ~Child() {
    ::kill(pid, SIGKILL);
    watcher.join();
    waitpid(pid, nullptr, 0);
  }

  void await_end() {
    siginfo_t end{};
    while (waitid(P_PID, static_cast<id_t>(pid), &end, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
    }
    status = end.si_code == CLD_EXITED ? end.si_status : 128 + end.si_status;
  }

  std::string name;
  std::atomic<pid_t> pid = 0;
  std::atomic<int> status = -1;
  std::thread watcher;
};

CommandLine operator+(CommandLine first, const CommandLine& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process() {
  folder_.write(log_name, "");
}

Process::~Process() = default;

void Process::start(const CommandLine& command) {
  if (running()) throw std::logic_error(child_->name + " is still running");
  child_ = std::make_unique<Child>(command, folder_.path());
}

void Process::await_port(std::uint16_t port) const {
  if (eventually([&] { return !running() || accepts(port); }, 2 * patience) && running()) return;
  const std::string text = log();
  throw std::runtime_error(child_->name + " did not start:\n" +
                           text.substr(text.size() - std::min<std::size_t>(text.size(), 3000)));
}

void Process::signal(int number) const {
  if (running()) ::kill(child_->pid, number);
}

void Process::freeze() const {
  signal(SIGSTOP);
  // The signal arrives in its own time, and the caller relies on silence from here on.
  siginfo_t change{};
  if (running()) waitid(P_PID, static_cast<id_t>(pid()), &change, WSTOPPED | WEXITED | WNOWAIT);
}

void Process::thaw() const {
  signal(SIGCONT);
}

int Process::wait() {
  if (!child_) throw std::logic_error("no process was started");
  if (!eventually([&] { return !running(); }, 3 * patience)) {
    throw std::runtime_error(child_->name + " did not end:\n" + log());
  }
  return child_->status;
}

int Process::stop() {
  signal(SIGTERM);
  thaw();
  return wait();
}

void Process::kill() {
  signal(SIGKILL);
  if (child_) wait();
}

bool Process::running() const {
  return child_ && child_->status < 0;
}

pid_t Process::pid() const {
  if (!child_) throw std::logic_error("no process was started");
  return child_->pid;
}

std::string Process::log() const {
  return read_file(folder_ / log_name);
}

Outcome run(const CommandLine& command) {
  Process process;
  process.start(command);
  const int status = process.wait();
  return {status, process.log()};
}

std::string output_of(const CommandLine& command) {
  Outcome outcome = run(command);
  if (outcome.status == 0) return std::move(outcome.output);
  throw std::runtime_error(command[0] + " ended with " + std::to_string(outcome.status) + ":\n" +
                           outcome.output);
}

}  // namespace rowstash::test
