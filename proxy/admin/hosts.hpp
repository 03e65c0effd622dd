// ROWSTASH HOSTS, and what health checks say of the hosts.
#pragma once

#include "proxy/services.hpp"

namespace rowstash::proxy::admin {

struct HostFigures : hosts::HostReport {
  std::uint64_t reads = 0, retries = 0;
};
std::vector<HostFigures> host_figures(const Services& services);
std::string_view role_of(const hosts::HostReport& host);

/// As of the last look at it, which is at most a few seconds old.
bool is_server_up(const Services& services);

shortcut::Report hosts_report(const Services& services);

struct Readiness {
  bool is_ready = true;
  std::string text;  ///< Lines that say why not, or what else is worth knowing.
};
/// It logs in to the server, as the service account and as that of each pool.
io::Task<Readiness> find_readiness(Services& services);

}  // namespace rowstash::proxy::admin
