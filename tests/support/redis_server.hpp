// A throwaway Redis on loopback.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/process.hpp"

namespace rowstash::test {

struct RedisReply {
  enum class Kind : std::uint8_t { nil, text, integer, array, error };

  Kind kind = Kind::nil;
  std::string text;  ///< Of a string, a status or an error, or an integer's digits.
  long long integer = 0;
  std::vector<RedisReply> elements;

  /// Each element's text.
  std::vector<std::string> texts() const;
};

/// Sends one command on a new connection. An error reply is a value, and a failed connection throws.
RedisReply redis_command(std::uint16_t port, const CommandLine& words, const std::string& password = "");

struct RedisOptions {
  CommandLine flags;     ///< These come last, so they win.
  std::string password;  ///< Of the default user.
  bool tls = false;      ///< Also listens on tls_port(), with server_certificates().
  std::string config;    ///< The text of a configuration file, which a sentinel must have.
};

/// The constructor returns once it answers, and the destructor kills it. It saves a snapshot only when told
/// to, as dump.rdb in the process's folder. ROWSTASH_REDIS_SERVER names another program, such as Valkey.
class RedisServer {
 public:
  explicit RedisServer(RedisOptions options = {});

  /// Starts it again after stop() or kill(), with the same folder and ports.
  void start();
  void stop() { process_.stop(); }
  void kill() { process_.kill(); }
  /// Kills and starts.
  void restart();
  void freeze() const { process_.freeze(); }
  void thaw() const { process_.thaw(); }

  RedisReply command(const CommandLine& words) const {
    return redis_command(port_, words, options_.password);
  }
  /// In order.
  std::vector<std::string> keys(const std::string& pattern = "*") const;

  /// As --redis takes it; rediss:// if it has TLS.
  std::string url() const;
  std::uint16_t port() const { return port_; }
  std::uint16_t tls_port() const { return tls_port_; }
  /// Changes apply from the next start().
  RedisOptions& options() { return options_; }
  const Process& process() const { return process_; }

 private:
  RedisOptions options_;
  std::uint16_t port_, tls_port_;
  Process process_;
};

}  // namespace rowstash::test
