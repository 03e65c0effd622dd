// Starting while no server can be reached.
#pragma once

#include <csignal>

#include "proxy/ports.hpp"
#include "proxy/services.hpp"

namespace rowstash::proxy {

/// Tries to start the services until the server can be reached. Meanwhile clients get an error that names the
/// cause, and the HTTP port says that the proxy is not ready. Null if SIGINT or SIGTERM, which are among the
/// blocked `signals`, comes first. Throws for any fault that waiting would not mend. `ports` are opened if it
/// has to wait, and are null while another process may be serving on them.
std::unique_ptr<Services> start_services(const std::function<policy::Config()>& load, const sigset_t& signals,
                                         std::optional<Ports>* ports);

}  // namespace rowstash::proxy
