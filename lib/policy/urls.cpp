// No message here repeats any part of a URL: in one that is malformed, any part may be the password.
#include <fmt/format.h>
#include <sys/un.h>

#include <algorithm>
#include <boost/url/authority_view.hpp>
#include <boost/url/pct_string_view.hpp>

#include "policy/values.hpp"
#include "sql/text.hpp"

namespace rowstash::policy {

namespace {

/// Split by hand, since URL parsers take neither several hosts nor an unescaped @, / or # in a password.
struct UrlParts {
  std::string scheme;
  std::string user;
  std::optional<std::string> password;
  std::vector<std::string_view> hosts;
  std::vector<std::string> path;
};

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1))
    parts.push_back(text.substr(0, end));
  parts.push_back(text);
  return parts;
}

std::string unescape(std::string_view text) {
  const auto escaped = boost::urls::make_pct_string_view(text);
  if (!escaped) throw BadValue("the URL has a % that starts no escape; write a % in a password as %25");
  return escaped->decode();
}

UrlParts split_url(std::string_view text, std::string_view form) {
  text = sql::trim(text);
  UrlParts url;
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) throw BadValue(fmt::format("expected a URL, as in {}", form));
  url.scheme = sql::lower(text.substr(0, scheme_end));
  text.remove_prefix(scheme_end + 3);

  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    const std::string_view account = text.substr(0, at);
    const std::size_t colon = account.find(':');
    url.user = unescape(account.substr(0, colon));
    if (colon != std::string_view::npos) url.password = unescape(account.substr(colon + 1));
    text.remove_prefix(at + 1);
  }
  if (text.find_first_of("?#") != std::string_view::npos)
    throw BadValue(
        fmt::format("the URL takes no options after ? or #; write {}, and set TLS under [tls]", form));

  const std::vector<std::string_view> segments = split(text, '/');
  url.hosts = split(segments[0], ',');
  for (const std::string_view segment : std::span(segments).subspan(1))
    if (!segment.empty()) url.path.push_back(unescape(segment));
  return url;
}

Address parse_address(std::string_view text, std::optional<std::uint16_t> usual_port) {
  const auto authority = boost::urls::parse_authority(sql::trim(text));
  if (!authority || authority->has_userinfo())
    throw BadValue("expected HOST:PORT, with a number for the port and an IPv6 address in brackets");
  const std::string host = authority->host_address();
  if (host.empty() || host.starts_with('/')) throw BadValue("the host is missing");
  if (!authority->has_port() && !usual_port) throw BadValue("the port is missing; write HOST:PORT");
  const auto port = authority->has_port() ? sql::number_in<std::uint16_t>(authority->port()) : usual_port;
  if (!port) throw BadValue("the port must be a number up to 65535");
  return {host, *port};
}

}  // namespace

std::string Address::text() const {
  if (is_socket_file()) return host;
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

Address parse_listen_address(std::string_view text) {
  text = sql::trim(text);
  if (text.starts_with(':') || text.starts_with("*:"))
    throw BadValue("the host is missing; write 127.0.0.1:PORT for this machine, or 0.0.0.0:PORT for all");
  if (text.find("://") != std::string_view::npos) throw BadValue("expected HOST:PORT, not a URL");
  if (sql::number_in<unsigned>(text)) return parse_address(fmt::format("127.0.0.1:{}", text), std::nullopt);
  return parse_address(text, std::nullopt);
}

std::vector<Address> parse_listen_addresses(std::string_view text, const std::filesystem::path& folder) {
  std::vector<Address> addresses;
  for (std::string_view one : split(text, ',')) {
    one = sql::trim(one);
    if (one.find('/') == std::string_view::npos || one.find("://") != std::string_view::npos) {
      addresses.push_back(parse_listen_address(one));
      continue;
    }
    if (one.starts_with("unix:")) one.remove_prefix(one.find(':') + 1);
    const std::string path = std::filesystem::absolute(folder / one).lexically_normal();
    if (path.size() >= sizeof(sockaddr_un::sun_path) || path.find('\0') != std::string::npos)
      throw BadValue(fmt::format("a socket's path may have at most {} bytes, and no zero byte",
                                 sizeof(sockaddr_un::sun_path) - 1));
    addresses.push_back({path});
  }
  return addresses;
}

MysqlUrl parse_mysql_url(std::string_view text) {
  constexpr std::string_view form = "mysql://USER:PASSWORD@HOST:PORT";
  constexpr std::size_t most_hosts = 16;
  const UrlParts url = split_url(text, form);
  if (url.scheme != "mysql" && url.scheme != "mariadb") throw BadValue("the URL must start with mysql://");
  if (url.user.empty()) throw BadValue(fmt::format("the URL names no account; write {}", form));
  if (url.hosts.size() > most_hosts)
    throw BadValue(fmt::format("the URL names more than {} hosts", most_hosts));
  if (url.path.size() > 1)
    throw BadValue("only a schema may follow the host; the server is reached over TCP, not a socket file");
  MysqlUrl mysql{parse_address(url.hosts[0], 3306),
                 {url.user, url.password.value_or("")},
                 url.path.empty() ? "" : url.path[0]};
  for (const std::string_view host : std::span(url.hosts).subspan(1)) {
    Address address = parse_address(host, 3306);
    if (std::ranges::count(mysql.addresses(), address) != 0) throw BadValue("the URL names a host twice");
    mysql.other_addresses.push_back(std::move(address));
  }
  return mysql;
}

RedisUrl parse_redis_url(std::string_view text) {
  const UrlParts url = split_url(text, "redis://HOST:PORT");
  RedisUrl redis;
  std::string_view scheme = url.scheme;
  constexpr std::string_view sentinel_suffix = "+sentinel";
  const bool sentinels = scheme.ends_with(sentinel_suffix);
  if (sentinels) scheme.remove_suffix(sentinel_suffix.size());
  redis.tls = scheme == "rediss" || scheme == "valkeys";
  if (!redis.tls && scheme != "redis" && scheme != "valkey")
    throw BadValue("the URL must start with redis://, rediss://, redis+sentinel:// or rediss+sentinel://");

  // As for redis-cli, a single word before the @ is the password.
  redis.credentials = {url.password ? url.user : "", url.password.value_or(url.user)};
  for (const std::string_view host : url.hosts)
    redis.addresses.push_back(parse_address(host, sentinels ? 26379 : 6379));

  std::span<const std::string> path = url.path;
  if (sentinels) {
    if (path.empty()) throw BadValue("the master's name is missing; write redis+sentinel://HOST:PORT/NAME");
    redis.sentinel_master = path[0];
    path = path.subspan(1);
  }
  if (!path.empty()) {
    const auto database = sql::number_in<unsigned>(path[0]);
    if (!database || path.size() > 1) throw BadValue("the URL may end only in a database's number, as in /2");
    redis.database = *database;
  }
  if (!sentinels && redis.addresses.size() > 1 && redis.database != 0)
    throw BadValue("several hosts mean a cluster, which has only database 0");
  return redis;
}

}  // namespace rowstash::policy
