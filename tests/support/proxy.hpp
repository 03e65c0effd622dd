// A Rowstash process on loopback.
#pragma once

#include <cstdint>
#include <string>

#include "support/database.hpp"
#include "support/net.hpp"

namespace rowstash::test {

/// ROWSTASH_BINARY, or else the build's own.
std::string proxy_binary();

struct ProxyOptions {
  std::string redis;   ///< A URL, or empty for none.
  std::string config;  ///< TOML.
  CommandLine flags;
  bool http = true;      ///< metric() and get() need it.
  unsigned threads = 2;  ///< Zero leaves it to the configuration.
  CommandLine launcher;  ///< Goes before the program, as {"prlimit", "--nofile=64"} would.
  std::string program = proxy_binary();
};

/// The constructor returns once the port is open, and throws with the log if it never is. The destructor
/// kills the process, and prints its log if it crashed or a sanitizer spoke, which fails the test in CTest.
class Proxy {
 public:
  explicit Proxy(const Database& database, ProxyOptions options = {});
  explicit Proxy(std::string mysql_url, ProxyOptions options = {});
  ~Proxy();

  /// Starts it again after stop() or kill(), on the same ports.
  void start();
  /// SIGTERM. Gives the exit status.
  int stop() { return process_.stop(); }
  void kill() { process_.kill(); }
  void signal(int number) const { process_.signal(number); }
  /// Replaces the configuration file and gives its path. Rowstash reads it at the next SIGHUP or start.
  std::string write_config(const std::string& toml) const;

  Client connect(const Login& login = {}) const { return Client(port_, login); }
  HttpReply get(const std::string& target) const { return http_get(http_port_, target); }
  /// The sum of the samples called `name` whose labels contain `labels`, such as `tier="redis"`.
  /// Throws if no sample has that name.
  double metric(const std::string& name, const std::string& labels = "") const;

  std::string log() const { return process_.log(); }
  /// Waits for `text` to be in the log.
  [[nodiscard]] bool logs(const std::string& text) const;

  std::uint16_t port() const { return port_; }
  std::uint16_t http_port() const { return http_port_; }
  Process& process() { return process_; }
  const Process& process() const { return process_; }

 private:
  std::string mysql_url_;
  ProxyOptions options_;
  std::uint16_t port_ = free_port(), http_port_ = free_port();
  Process process_;
};

}  // namespace rowstash::test
