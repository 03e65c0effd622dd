// What each client may hold, as far as the statements tell, and so which steps can run without waiting.
#pragma once

#include <array>
#include <map>

#include "step.hpp"
#include "support/database.hpp"

namespace rowstash::test {

/// It errs towards holding too much: what a statement may take counts even if the statement fails.
struct Holding {
  struct Statement {
    Effects effects = 0;
    bool ties = false;  ///< It has had a cursor or long data.
    bool has_double_quotes = false;
  };

  bool connected = false, autocommit = true, began_without_autocommit = false, has_used_xa = false;
  bool began_without_schema = false, has_half_counted = false, has_inserted_untied = false;
  bool has_new_character_set = false;  ///< It has read no table since.
  bool has_chosen_altered_schema = false;
  bool has_called_in_vain = false;      ///< That puts its temporary tables in doubt.
  bool has_rolled_back_partly = false;  ///< In its present transaction.
  bool has_savepoint = false, has_ended_savepoint_otherwise = false;  ///< Than by COMMIT, ROLLBACK or BEGIN.
  bool has_found_rows = true;  ///< It has read a table since its change of user.
  Effects held = 0;            ///< The effects that last and have not been undone.
  unsigned own_names = 0;
  std::map<std::size_t, Statement> statements;

  bool may_be_tied() const;
};

class Holdings {
 public:
  /// A `pool_size` of zero means no pool.
  Holdings(Flavor flavor, std::size_t pool_size, bool autocommit)
      : flavor_(flavor), pool_size_(pool_size), global_autocommit_(autocommit) {}

  const Holding& of(std::size_t client) const { return clients_.at(client); }
  /// Whether the other clients may hold all of the pool's connections.
  bool is_shut_out(std::size_t client) const;
  /// Whether the step makes sense now, and is sure to wait for no other client.
  bool allows(const Step& step) const;
  void note(const Step& step, unsigned error);
  /// Whether no client has rolled back to a savepoint. After a hit, the server frees more locks there.
  bool locks_must_match() const;

 private:
  Effects effects_of(const Step& step) const;
  std::size_t others_tied(std::size_t client) const;

  Flavor flavor_;
  std::size_t pool_size_;
  bool has_altered_schema_ = false;
  bool global_autocommit_;
  std::array<Holding, client_count> clients_;
};

}  // namespace rowstash::test
