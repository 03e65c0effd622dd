// --check: tests what the configuration names, and says how to mend each fault.
#pragma once

#include "mysql/connection.hpp"

namespace rowstash::proxy::admin {

/// Prints a line for each finding. False if any would keep the proxy, or a feature that is configured, from
/// working. It opens no port, so it can run beside the proxy.
bool check(const policy::Config& config);

/// Why a connection with the server's default settings gets no hits, and what to change; or empty. Throws
/// mysql::Error if the connection is lost.
std::string caching_fault(mysql::Connection& connection);

}  // namespace rowstash::proxy::admin
