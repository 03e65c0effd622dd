// How long the server's acceptance of one statement vouches for others of its shape and context.
#pragma once

#include "shortcut/shortcut.hpp"

namespace rowstash::shortcut {

/// Take it before the statement is sent.
struct Permit {
  cache::Stamp stamp;
  std::uint64_t privilege_epoch = 0, catalog_version = 0;

  static Permit take(const OfferedStatement& statement, const cache::Ledger& ledger) {
    return {ledger.stamp(), ledger.privilege_epoch(), statement.catalog_version};
  }

  // A stamp trails the latest change for a moment, which the counts do not.

  bool has_same_privileges(const OfferedStatement& statement, const cache::Ledger& ledger) const {
    return privilege_epoch == ledger.privilege_epoch() || is_untouched(statement.account_tags, ledger);
  }
  /// For a cacheable read.
  bool has_same_definitions(const OfferedStatement& statement, const cache::Ledger& ledger) const {
    return catalog_version == statement.catalog_version ||
           is_untouched(statement.request.shape->definition_tags, ledger);
  }

 private:
  bool is_untouched(std::span<const cache::Tag> tags, const cache::Ledger& ledger) const {
    return !tags.empty() && ledger.definitions_unchanged(stamp, tags) && ledger.fresh(stamp, {});
  }
};

}  // namespace rowstash::shortcut
