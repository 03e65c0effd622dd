// The statements that a server connection has prepared, and that no client has in hand.
#pragma once

#include "session/prepared.hpp"

namespace rowstash::session {

class StatementShelf {
 public:
  static constexpr std::size_t max_statements = 64;

  bool has(std::string_view text) const { return shelved_.contains(text); }
  bool has(const Prepared& statement) const { return find(statement, "") != shelved_.end(); }
  /// One that stands for a statement with a source. `rewritten` is as in HeldStatement.
  std::optional<HeldStatement> take(const Prepared& statement, const std::string& rewritten);
  /// Gives the server's id of one that must be closed to make room, if any.
  std::optional<std::uint32_t> put(const Prepared& statement, HeldStatement held);

 private:
  struct Shelved {
    std::string settings, schema;
    HeldStatement held;
    std::uint64_t number = 0;  ///< Greater for those that were put here later.
  };

  using ByText = std::multimap<std::string, Shelved, std::less<>>;

  ByText::const_iterator find(const Prepared& statement, const std::string& rewritten) const;

  ByText shelved_;  ///< By the text that the server got.
  std::uint64_t count_ = 0;
};

}  // namespace rowstash::session
