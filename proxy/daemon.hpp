// The running proxy: its threads, its ports and its signals.
#pragma once

#include <functional>

#include "policy/config.hpp"

namespace rowstash::proxy {

struct Launch {
  std::function<policy::Config()> load;  ///< Reads the configuration, again at each SIGHUP.
  bool take_over = false;                ///< The ports of a running process.
  std::vector<std::string> command;      ///< That SIGUSR2 runs.
};

/// Serves until SIGTERM, SIGINT or a successor comes, and then drains. Throws an error that names the cause
/// if the proxy cannot start.
void run_daemon(const Launch& launch);

}  // namespace rowstash::proxy
