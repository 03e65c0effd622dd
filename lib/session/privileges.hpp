// With whom a connection may share entries, given when the server read its privileges.
#pragma once

#include <array>
#include <string>

#include "cache/ledger.hpp"

namespace rowstash::session {

/// The server reads an account's global privileges at login, and those on a schema or of a role when that is
/// chosen. So a connection that is older than a change to its account may still hold the old ones.
class Privileges {
 public:
  /// What makes the server read some of them. Which it reads follows from the occasion alone.
  enum class Occasion : std::uint8_t { login, schema, role, reset, unknown };

  /// The login began at `sent`, and had ended by `answered`.
  Privileges(const cache::Ledger& ledger, cache::Time sent, cache::Time answered);

  /// From CURRENT_USER() and CURRENT_ROLE().
  void set_account(std::string_view account, std::string_view roles, bool roles_are_a_list);
  /// It now has another connection, whose login took place between these times.
  void on_login(cache::Time sent, cache::Time answered);
  void on_reread(Occasion occasion, cache::Time sent, cache::Time answered);

  /// A change to one of these makes the connection's entries stale.
  std::span<const cache::Tag> tags() const { return tags_; }
  /// Appends a part of the key: nothing of note while no change has concerned the account since the login;
  /// else the epoch of each reading, which this proxy's other connections may share.
  void put_peer_group(std::string& key) const;
  /// Appends a part of the key that no other proxy makes.
  void put_proxy(std::string& key) const;
  /// Whether no change has concerned the account since the login, so that reading them again changes nothing.
  bool are_latest() const;

 private:
  struct Reading {
    cache::Time sent, answered;
    std::uint64_t number = 0;  ///< Differs from that of every other reading in this process.
  };

  void find_peer_group() const;

  const cache::Ledger* ledger_;
  std::vector<cache::Tag> tags_;
  std::array<Reading, 5> readings_;             ///< The last for each occasion, or else the login's.
  mutable std::string peer_group_;              ///< Empty if it must be found again.
  mutable std::uint64_t peer_group_epoch_ = 0;  ///< The ledger's count of changes.
};

}  // namespace rowstash::session
