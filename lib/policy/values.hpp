// Durations, sizes, addresses and URLs as people write them.
#pragma once

#include <filesystem>
#include <span>

#include "policy/config.hpp"

namespace rowstash::policy {

/// Says what is wrong with a value, but not where it stands. It holds no password.
struct BadValue : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// "250ms", "5 min", "1h30m" or "0", up to a year. Any other number needs its unit.
std::optional<Duration> parse_duration(std::string_view text);
/// In the largest unit that spells it exactly.
std::string format_duration(Duration duration);
/// "256MB", "1.5 GiB" or "0", in powers of 1024. A number without a unit counts bytes, from 1024 up.
std::optional<std::size_t> parse_size(std::string_view text);

inline constexpr std::size_t most_listen_addresses = 16;

/// These throw BadValue.
Address parse_listen_address(std::string_view text);
/// Several, with commas between. One with a slash is a Unix socket, and may be relative to `folder`.
std::vector<Address> parse_listen_addresses(std::string_view text, const std::filesystem::path& folder);
MysqlUrl parse_mysql_url(std::string_view text);
RedisUrl parse_redis_url(std::string_view text);

/// The name that takes the fewest edits to make from `given`, whatever the case. `names` is not empty.
std::string_view nearest(std::string_view given, std::span<const std::string_view> names);

}  // namespace rowstash::policy
