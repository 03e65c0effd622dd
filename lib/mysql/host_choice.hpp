// Which of several hosts to use. It does no I/O.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace rowstash::mysql {

enum class HostState : std::uint8_t {
  down,    ///< It has not answered for a while, or never has.
  silent,  ///< It has just failed to answer.
  read_only,
  writable,
};

/// The only writable host. With none or several, the current one for as long as it answers.
inline std::size_t choose_host(std::span<const HostState> hosts, std::size_t current) {
  const auto first = [&](HostState state) {
    return static_cast<std::size_t>(std::ranges::find(hosts, state) - hosts.begin());
  };
  const auto writable = std::ranges::count(hosts, HostState::writable);
  if (writable == 1 || (writable > 1 && hosts[current] <= HostState::silent))
    return first(HostState::writable);
  // A replica can serve reads until it is promoted, but is not worth a move for a moment's silence.
  const bool falls_back = hosts[current] == HostState::down && first(HostState::read_only) < hosts.size();
  return falls_back ? first(HostState::read_only) : current;
}

}  // namespace rowstash::mysql
