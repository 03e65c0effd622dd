#include "redis/topology.hpp"

#include "sql/text.hpp"

namespace rowstash::redis {

// "MOVED 3999 10.0.0.7:6381"
std::optional<Redirection> parse_redirection(const Reply& reply, const std::string& asked_host) {
  const bool moved = reply.is_error("MOVED ");
  if (!moved && !reply.is_error("ASK ")) return std::nullopt;
  const std::string_view rest = std::string_view(reply.text).substr(reply.text.find(' ') + 1);
  const auto space = rest.find(' ');
  const auto colon = rest.rfind(':');
  if (colon == std::string_view::npos || space > colon) return std::nullopt;
  const auto slot = sql::number_in<std::uint16_t>(rest.substr(0, space));
  const auto port = sql::number_in<std::uint16_t>(rest.substr(colon + 1));
  if (!slot || *slot >= slot_count || !port) return std::nullopt;
  const std::string host(rest.substr(space + 1, colon - space - 1));
  return Redirection{moved, *slot, {host.empty() ? asked_host : host, *port}};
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
