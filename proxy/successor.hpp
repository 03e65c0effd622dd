// Starting the process that is to replace this one, and telling a service manager of it.
#pragma once

#include <string>
#include <vector>

namespace rowstash::proxy {

/// Runs the command with --take-over. A failure is logged.
void start_successor(std::vector<std::string> command);
/// Tells systemd, if that has started the service, that this process is now its main one.
void claim_service();

}  // namespace rowstash::proxy
