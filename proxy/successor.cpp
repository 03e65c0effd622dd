#include "proxy/successor.hpp"

#include <spawn.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "io/listening.hpp"

namespace rowstash::proxy {

void start_successor(std::vector<std::string> command) {
  if (std::ranges::count(command, "--take-over") == 0) command.emplace_back("--take-over");
  std::vector<char*> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
  // It must not keep this process's connections open.
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t process = 0;
  const int error = posix_spawn(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0)
    spdlog::info("started process {} to take over", process);
  else
    spdlog::error("cannot start {}: {}", command[0], std::strerror(error));
}

void claim_service() {
  const char* const named = std::getenv("NOTIFY_SOCKET");
  if (named == nullptr) return;
  std::string path = named;
  if (path.starts_with('@')) path[0] = '\0';
  const std::string message = "MAINPID=" + std::to_string(getpid());
  ::send(io::connect_to_path(path, SOCK_DGRAM).get(), message.data(), message.size(), MSG_NOSIGNAL);
}

}  // namespace rowstash::proxy
