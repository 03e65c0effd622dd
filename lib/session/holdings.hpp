// What a client has made on its server connection that cannot follow it to another.
#pragma once

#include "session/locks.hpp"
#include "session/temporary_tables.hpp"
#include "session/tie.hpp"
#include "sql/server_facts.hpp"

namespace rowstash::session {

/// A session counts as clean only while each of its statements is known to have left nothing.
class Holdings {
 public:
  static constexpr std::size_t max_named_statements = 64, max_doubted = 64, max_text = 1 << 20;

  TemporaryTables temporary;
  Locks locks;
  std::map<std::string, std::optional<PreparedText>> named;  ///< The statements of SQL's PREPARE.
  bool outlasts_reset = false;                               ///< A role and a resource group do.

  /// A statement that the catalog could not explain when it ran.
  struct Doubted {
    PreparedText source;
    std::uint64_t shape = 0;
    bool is_witnessed = false;  ///< The server has reported no change, or that what it names does not exist.
    std::size_t temporary_created = 0;  ///< How many such tables it was known to make all the same.
  };

  /// `statement` is what the request ran. If `doubted` is set, what is not seen of it is left for later.
  void after(const sql::Analysis& statement, const Request& request, bool succeeded,
             const sql::ServerFacts& facts, std::optional<Doubted> doubted);
  /// Only a reset ends it.
  void tie_for_good(Tie reason) { lasting_ = lasting_ == Tie::none ? reason : lasting_; }
  void tie_until_closed() {
    outlasts_reset = true;
    tie_for_good(Tie::settings);
  }
  Tie tie() const;

  bool has_doubts() const { return !doubted_.empty(); }
  /// Analyses the doubted statements again, under a catalog that has heard of all DDL before them. Gives the
  /// shapes of those that it can now explain.
  std::vector<ShapePtr> resolve_doubts(Shapes& shapes, const sql::ServerFacts& facts);

 private:
  void note_seen(const sql::Analysis& statement, const sql::ServerFacts& facts);
  void note_unseen(const sql::Analysis& statement);

  Tie lasting_ = Tie::none;
  bool made_temporary_ = false;
  std::vector<Doubted> doubted_;
};

}  // namespace rowstash::session
