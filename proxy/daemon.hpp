// The running proxy: its threads, its port and its signals.
#pragma once

#include <functional>

#include "policy/config.hpp"

namespace rowstash::proxy {

/// Serves until SIGTERM or SIGINT, and then drains. `load` reads the configuration, again at each SIGHUP.
/// Throws an error that names the cause if the proxy cannot start.
void run_daemon(const std::function<policy::Config()>& load);

}  // namespace rowstash::proxy
