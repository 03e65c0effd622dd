#include "redis/topology.hpp"

#include <re2/re2.h>

#include "sql/text.hpp"

namespace rowstash::redis {

// "MOVED 3999 10.0.0.7:6381"
std::optional<Redirection> parse_redirection(const Reply& reply, const std::string& asked_host) {
  static const RE2 form(R"((MOVED|ASK) (\d+) (.*):(\d+))");
  std::string verb, host;
  std::uint16_t slot = 0, port = 0;
  if (!reply.failed() || !RE2::FullMatch(reply.text, form, &verb, &slot, &host, &port) || slot >= slot_count)
    return std::nullopt;
  return Redirection{verb == "MOVED", slot, {host.empty() ? asked_host : host, port}};
}

// Each range is [first, last, [host, port, ...], replicas...].
std::vector<SlotRange> parse_slots(const Reply& reply, const std::string& asked_host) {
  std::vector<SlotRange> ranges;
  for (const Reply& range : reply.elements) {
    if (range.elements.size() < 3 || range.elements[2].elements.size() < 2) continue;
    const auto first = static_cast<std::size_t>(range.elements[0].integer);
    const auto last = static_cast<std::size_t>(range.elements[1].integer);
    const std::string& host = range.elements[2].elements[0].text;
    const auto port = static_cast<std::uint16_t>(range.elements[2].elements[1].integer);
    if (first <= last && last < slot_count)
      ranges.push_back({first, last, {host.empty() ? asked_host : host, port}});
  }
  return ranges;
}

std::optional<policy::Address> parse_master(const Reply& reply) {
  if (reply.elements.size() != 2) return std::nullopt;
  const auto port = sql::number_in<std::uint16_t>(reply.elements[1].text);
  if (!port) return std::nullopt;
  return policy::Address{reply.elements[0].text, *port};
}

}  // namespace rowstash::redis
