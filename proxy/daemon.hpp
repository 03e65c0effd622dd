// The running proxy: its threads, its ports and its signals.
#pragma once

#include <functional>

#include "policy/config.hpp"

namespace rowstash::proxy {

/// Serves until SIGTERM, SIGINT or a successor comes, and then drains. Throws an error that names the cause
/// if the proxy cannot start. `load` reads the configuration, again at each SIGHUP, and SIGUSR2 runs
/// `command`.
void run_daemon(const std::function<policy::Config()>& load, bool take_over,
                const std::vector<std::string>& command);

}  // namespace rowstash::proxy
