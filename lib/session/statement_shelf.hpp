// The statements that a server connection has prepared, and that no client has in hand.
#pragma once

#include "session/prepared.hpp"
#include "session/shelf_quota.hpp"

namespace rowstash::session {

class StatementShelf {
 public:
  static constexpr std::size_t max_statements = 64;

  bool has(std::string_view text) const { return shelved_.contains(text); }
  bool has(const Prepared& statement) const { return find(statement, "") != shelved_.end(); }
  /// One that stands for a statement with a source. `rewritten` is as in HeldStatement.
  std::optional<HeldStatement> take(const Prepared& statement, const std::string& rewritten);
  static bool can_keep(const Prepared& statement, const HeldStatement& held);
  /// Gives the server's id of one that must be closed, if any. Without a `share`, it takes the oldest one's.
  std::optional<std::uint32_t> put(const Prepared& statement, HeldStatement held, ShelfQuota::Share share);
  bool empty() const { return shelved_.empty(); }
  /// Adds the server's ids of all of them, which must be closed.
  void clear(std::vector<std::uint32_t>& to_close);

 private:
  struct Shelved {
    std::string settings, schema;
    HeldStatement held;
    ShelfQuota::Share share;
    std::uint64_t number = 0;  ///< Greater for those that were put here later.
  };

  using ByText = std::multimap<std::string, Shelved, std::less<>>;

  ByText::const_iterator find(const Prepared& statement, const std::string& rewritten) const;

  ByText shelved_;  ///< By the text that the server got.
  std::uint64_t count_ = 0;
};

}  // namespace rowstash::session
