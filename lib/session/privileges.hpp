// With whom a connection may share entries, given when the server read its privileges.
#pragma once

#include <string>

#include "cache/ledger.hpp"

namespace rowstash::session {

/// The server reads an account's global privileges at login, and those on a schema or of a role when
/// that is chosen. So a connection that is older than a privilege change may still hold the old ones.
class Privileges {
 public:
  /// `epoch` is the ledger's from before the login, and `now` is after it.
  Privileges(const cache::Ledger& ledger, std::uint64_t epoch, cache::Time now);

  /// After a statement that made the server read some of them again.
  void on_reread(cache::Time now);

  /// Appends a part of the key: nothing of note while the connection is as new as the last change; else
  /// what this proxy's connections of its epoch have, or what no other has.
  void put_circle(std::string& key) const;

 private:
  const cache::Ledger* ledger_;
  std::uint64_t epoch_;
  cache::Time read_at_;
  bool mixed_ = false;  ///< It has read them in more than one epoch.
  std::uint64_t own_circle_;
};

}  // namespace rowstash::session
