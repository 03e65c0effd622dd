// What the server last said to the proxy's own logins as a pooled account, which decides its clients' logins.
#pragma once

#include <map>

#include "cache/ledger.hpp"
#include "engine/lending.hpp"

namespace rowstash::engine {

/// Which of a pool's passwords a client has proved. A server may go on accepting the one from before a
/// reload.
enum class PoolPassword : std::uint8_t { current, previous };

/// All that the server's answer to a login with the right password depends on.
struct LoginCase {
  ConnectionKind kind;
  std::string schema;
  bool client_has_tls = false;
  PoolPassword password = PoolPassword::current;

  auto operator<=>(const LoginCase&) const = default;
};

struct LoginVerdict {
  std::string reply;     ///< The payload of an OK or of an error.
  bool reached = false;  ///< If not, the error is the proxy's own.
  cache::Time asked, answered;
  std::uint64_t catalog_version = 0;  ///< From before it was asked.

  bool accepts() const { return reply.starts_with(wire::marker::ok); }
};

class LoginVerdicts {
 public:
  static constexpr std::size_t max_cases = 1024;
  /// How long each kind of answer holds at most. An OK holds as briefly as a denial while the log lags, as a
  /// change of privileges would go unseen.
  static constexpr std::chrono::milliseconds accepted_for{60'000}, denied_for{1000}, unreached_for{100};

  LoginVerdicts(const cache::Ledger& ledger, std::string_view user);

  /// Null if the server must be asked.
  const LoginVerdict* find(const LoginCase& login, std::uint64_t catalog_version, cache::Time now) const;
  /// The server's own last answer, however old, if that was an OK and the account has not changed since.
  const LoginVerdict* last_accepted(const LoginCase& login) const;
  /// Gives the verdict that now stands.
  const LoginVerdict& note(const LoginCase& login, LoginVerdict verdict);
  /// After a change of the password, or a denial that may hold for every case.
  void forget() { cases_.clear(); }

  /// Whether a change that may concern the account has been noted since a login between these times.
  bool privileges_changed(cache::Time asked, cache::Time answered) const;

 private:
  struct Case {
    LoginVerdict last;
    std::optional<LoginVerdict> accepted;
  };

  const cache::Ledger& ledger_;
  std::array<cache::Tag, 2> tags_;
  std::map<LoginCase, Case> cases_;
};

}  // namespace rowstash::engine
