// Every setting, as a value.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "policy/address.hpp"
#include "policy/credentials.hpp"
#include "policy/policy.hpp"
#include "sql/catalog.hpp"

namespace re2 {
class RE2;
}

namespace rowstash::policy {

/// Its message names the file, the line and the cause, and holds no password.
struct ConfigError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class ClientTls : std::uint8_t { off, offered, required };
enum class ServerTls : std::uint8_t { off, follow, required };

struct MysqlUrl {
  Address address;
  SharedCredentials credentials;
  std::string schema;
  std::vector<Address> other_addresses;  ///< With these, whichever host is writable is the server.
  bool proxy_protocol = false;           ///< Each connection to these hosts starts with a PROXY header.

  std::vector<Address> addresses() const {
    std::vector<Address> all{address};
    all.insert(all.end(), other_addresses.begin(), other_addresses.end());
    return all;
  }
  bool operator==(const MysqlUrl&) const = default;
};

struct RedisUrl {
  std::vector<Address> addresses;  ///< The server, some nodes of a cluster, or the sentinels.
  std::string sentinel_master;     ///< Empty unless the addresses are sentinels.
  SharedCredentials credentials;
  unsigned database = 0;
  bool tls = false;
  bool operator==(const RedisUrl&) const = default;
};

struct Tls {
  ClientTls clients = ClientTls::offered;
  std::string certificate, key;  ///< Files. Without them a certificate is generated.
  ServerTls server = ServerTls::follow;
  std::string server_ca;  ///< A file. Without it the server's certificate is not checked.
  bool server_check_host = false;
  std::string redis_ca;  ///< A file. Without it the system's authorities are trusted.
};

/// Every condition that is not empty must hold. Names are patterns, with * and ?.
struct Rule {
  std::vector<sql::TableName> tables;
  std::vector<std::string> users, schemas;
  std::shared_ptr<const re2::RE2> match;
  std::vector<std::uint64_t> shapes;  ///< As shape_id() gives them.
  Policy policy;                      ///< Filled in from the defaults.
};

struct Cache {
  Policy defaults;
  Hash hash = Hash::sha256;
  std::size_t memory = std::size_t{256} << 20;
  std::size_t history = std::size_t{64} << 20;
  std::size_t row_memory = std::size_t{128} << 20;
  std::size_t max_result = std::size_t{4} << 20;
  Duration max_lag{1000};
  Duration max_wait{10'000};  ///< For another connection's read of the same result.
  double verify = 0;
  std::size_t max_page_rows = 10'000;

  /// Every read goes to the server, and what would have hit is only counted.
  bool is_trial() const { return verify >= 1; }
};

struct Ranking {
  sql::TableName table;
  std::string score, group;
  bool operator==(const Ranking&) const = default;
};

struct WriteBehind {
  MysqlUrl mysql;
  std::vector<sql::TableName> tables;
  bool preload = false;               ///< Rows are loaded at start, not on first use.
  std::size_t max_queue = 1'000'000;  ///< Changes that may wait for the server.
  Duration idle{60'000};              ///< How long a row's hash is used and kept.
  Duration interval{100};     ///< How long a change may wait to be merged, while nothing waits for it.
  std::size_t batch = 5000;   ///< The most changes in one commit.
  Duration max_wait{10'000};  ///< For the queue or for Redis, before a statement gets an error.
  std::string password_file;
  bool operator==(const WriteBehind&) const = default;
};

struct PoolSettings {
  std::string user;
  std::optional<std::string> password;  ///< Set in a loaded configuration, from the file if one is named.
  std::string password_file;
  std::size_t size = 20;      ///< Server connections.
  Duration max_wait{10'000};  ///< For a free one.
};

struct Config {
  MysqlUrl mysql;
  std::optional<RedisUrl> redis;
  std::string mysql_password_file, redis_password_file;  ///< What they hold is in the loaded URLs.
  bool proxy_protocol = false;
  std::vector<Address> listen{{"127.0.0.1", 3307}};  ///< Never empty.
  std::optional<Address> http;
  unsigned threads = 0;  ///< Zero: one for each core that the process may use.
  std::size_t max_connections = 10'000;
  Duration login_timeout{10'000};
  Duration redis_timeout{250};
  Duration drain_delay{0};
  Duration drain_timeout{10'000};
  Duration slow_log{1000};  ///< Zero turns it off.
  std::string log_level = "info";
  std::vector<std::string> admins;  ///< "user" or "user@host", as CURRENT_USER() gives it.
  Tls tls;
  Cache cache;
  std::vector<Rule> rules;
  bool has_max_stale = false;   ///< Under [cache] or in any rule.
  bool has_replicas = false;    ///< Likewise.
  Duration longest_if_down{0};  ///< Likewise.
  std::vector<PoolSettings> pools;
  std::vector<Ranking> rankings;
  std::optional<WriteBehind> write_behind;
};

/// Settings from flags and the environment, by name and as text. They win over the file's.
using Overrides = std::vector<std::pair<std::string, std::string>>;

/// `file` may be empty. Throws ConfigError.
Config load(const std::string& file, const Overrides& overrides);

/// For a proxy that follows the binary log: raises each TTL that is not set to an hour.
void lengthen_default_ttl(Config& config);

/// For a reload: copies what cannot change while running into `loaded`, and names the settings that differed.
std::vector<std::string> keep_fixed_settings(const Config& running, Config& loaded);

/// For a reload: gives the running URLs, and so all their copies, the credentials in `loaded`. A URL that has
/// changed in more than that keeps its own. Names the settings whose credentials differed.
std::vector<std::string> renew_credentials(const Config& running, const Config& loaded);

/// As the file spells it.
std::string in_quotes(const std::string& text);

}  // namespace rowstash::policy
