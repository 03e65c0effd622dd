// Stands between a proxy and its server, and can stop the app's traffic at a chosen packet.
#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace rowstash::test {

/// Fails as a statement does that KILL QUERY has reached, and leaves the same diagnostics.
inline constexpr const char* interrupted_statement =
    "SIGNAL SQLSTATE '70100' SET MYSQL_ERRNO = 1317, MESSAGE_TEXT = 'Query execution was interrupted'";

class Gate {
 public:
  explicit Gate(std::uint16_t server_port);
  ~Gate();

  /// Holds back the `count`th packet from now that is sent as "app", and all behind it on its connection.
  /// Until then each packet waits for the reply to the one before, so that the server is idle when one is
  /// held.
  void hold(std::size_t count);
  bool is_holding() const;
  /// Whether a command that starts with these bytes was passed on between hold() and the packet that is held.
  bool has_passed(std::string_view start) const;
  /// Whether, since hold(), a KILL QUERY has ended a statement that the server was running.
  bool saw_real_interrupt() const;
  /// The last commands that were passed on, a line each.
  std::string last_commands() const;
  /// Keeps what is held, and holds nothing more.
  void stop_counting();
  /// Lets all pass. If the server was sent a KILL for the held connection and `interrupts` is set, a held
  /// query fails as if it had been running then. No timing could make that happen reliably to a short
  /// statement.
  void open(bool interrupts = false);

  std::uint16_t port() const { return port_; }

 private:
  struct Link;

  void run();
  bool pass_requests(Link& link);
  bool pass_reply(Link& link);
  void wake() const;

  std::uint16_t server_port_, port_;
  int listener_, wakeup_;
  mutable std::mutex mutex_;
  std::list<Link> links_;
  std::size_t countdown_ = 0;
  bool saw_real_interrupt_ = false;
  std::vector<std::string> counted_;
  std::list<std::string> last_commands_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace rowstash::test
