// What Redis's replies say about where the keys are. No I/O.
#pragma once

#include "policy/config.hpp"
#include "redis/command.hpp"

namespace rowstash::redis {

// A node that does not know its own name gives none, and means the host that was asked.

struct Redirection {
  bool moved = false;  ///< For good. Otherwise the slot is on its way, and only this command goes there.
  std::uint16_t slot = 0;
  policy::Address address;
};

/// From a MOVED or ASK error.
std::optional<Redirection> parse_redirection(const Reply& reply, const std::string& asked_host);

struct SlotRange {
  std::size_t first = 0, last = 0;
  policy::Address master;
};

/// From the reply to CLUSTER SLOTS. Ranges that are malformed are left out.
std::vector<SlotRange> parse_slots(const Reply& reply, const std::string& asked_host);

/// From the reply to SENTINEL GET-MASTER-ADDR-BY-NAME.
std::optional<policy::Address> parse_master(const Reply& reply);

}  // namespace rowstash::redis
