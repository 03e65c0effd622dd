// Child processes that never outlive the test.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "support/files.hpp"

namespace rowstash::test {

/// A program, looked for on PATH, and its arguments. Start with {"env", "NAME=value"} to set a variable.
using CommandLine = std::vector<std::string>;

CommandLine operator+(CommandLine first, const CommandLine& second);

/// A child that runs in a folder of its own, with both outputs in one log. It is killed by the destructor,
/// and by the kernel if this program dies. Any thread may use it, one at a time. Failures throw.
class Process {
 public:
  Process();
  ~Process();

  /// May be called again once the child has ended. The folder stays, and the log goes on.
  void start(const CommandLine& command);
  /// Throws, with the end of the log, if the child ends or runs out of `patience` first.
  void await_port(std::uint16_t port) const;

  void signal(int number) const;
  void freeze() const;
  void thaw() const;
  /// Waits for the end. Gives the exit code, or 128 plus the signal's number.
  int wait();
  /// SIGTERM, then wait().
  int stop();
  /// SIGKILL, then wait(). Does nothing if no child runs.
  void kill();

  bool running() const;
  pid_t pid() const;
  std::string log() const;
  const TempFolder& folder() const { return folder_; }

 private:
  struct Child;

  TempFolder folder_;
  std::unique_ptr<Child> child_;
};

struct Outcome {
  int status = 0;
  std::string output;  ///< Both outputs.
};

/// Runs a command to its end.
Outcome run(const CommandLine& command);
/// The same, but a status other than 0 throws, with the output.
std::string output_of(const CommandLine& command);

}  // namespace rowstash::test
