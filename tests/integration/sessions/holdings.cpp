#include "holdings.hpp"

#include <algorithm>

namespace rowstash::test {
namespace {

constexpr Effects tying_effects = effect::begins | effect::shapes_next_transaction | effect::locks_tables |
                                  effect::takes_shared_name | effect::makes_temporary |
                                  effect::ties_until_reset | effect::outlasts_reset;

constexpr Effects of_transaction = effect::begins | effect::appends | effect::rolls_back_partly;

void note_success(Holding& client, Effects effects) {
  const auto has = [effects](Effects wanted) { return (effects & wanted) != 0; };
  if (has(effect::ends)) client.held &= ~(of_transaction | effect::shapes_next_transaction);
  if (has(effect::autocommit_on) && !client.autocommit) client.held &= ~of_transaction;
  if (has(effect::autocommit_on | effect::autocommit_off)) client.autocommit = has(effect::autocommit_on);
  if (has(effect::unlocks_tables)) client.held &= ~effect::locks_tables;
  if (has(effect::drops_temporaries) && !client.has_called_in_vain) client.held &= ~effect::makes_temporary;
  if (has(effect::frees_own_name) && client.own_names > 0) --client.own_names;
  if (has(effect::frees_all_names)) {
    client.held &= ~effect::takes_shared_name;
    client.own_names = 0;
  }
}

bool mentions(const Step& step, std::string_view text) {
  return step.form.find(text) != std::string::npos;
}

void note_text(Holding& client, const Step& step, unsigned error) {
  constexpr unsigned no_schema = 1046, no_such_table = 1146;
  if (mentions(step, "NAMES") || mentions(step, "CHARACTER") || mentions(step, "SET character_set"))
    client.has_new_character_set = true;
  else if (step.action == Action::query && mentions(step, " FROM "))
    client.has_new_character_set = false;
  // The server may prepare such a text again, and then read it otherwise.
  if (client.has_new_character_set || mentions(step, "sql_mode"))
    for (auto& [slot, statement] : client.statements)
      statement.effects |= statement.has_double_quotes ? effect::ties_until_reset : 0;
  // Preparing it is enough. Using a table that may not exist is only harmless if the server says so.
  const bool may_not_exist = mentions(step, "UPDATE one.") || mentions(step, "INTO one.scratch") ||
                             mentions(step, "FROM one.scratch") || mentions(step, "FROM nowhere");
  if (mentions(step, "SET @a = ?") || (may_not_exist && error != 0 && error != no_such_table))
    client.held |= effect::ties_until_reset;
  // A function that is not found may be one that makes a temporary table.
  if (error == no_schema && mentions(step, "looked_up(")) client.held |= effect::ties_until_reset;
  // Only the server's error shows that a statement on unknown objects has done nothing.
  if (step.mishap != Mishap::none &&
      (client.began_without_schema || mentions(step, "one.") || mentions(step, "nowhere")))
    client.held |= effect::ties_until_reset;
  // The open transaction keeps its own, and passes them on if SET autocommit ends it.
  if ((client.held & effect::begins) != 0 &&
      (mentions(step, "SET SESSION TRANSACTION") || mentions(step, "SET SESSION $i")))
    client.held |= effect::shapes_next_transaction;
  if (step.form.starts_with("XA ")) client.has_used_xa = true;
  if (error != 0 && (mentions(step, "CALL") || mentions(step, "SELECT"))) client.has_called_in_vain = true;
  if (error == 0 && step.action == Action::query && step.form.starts_with("SELECT v FROM")) {
    client.has_found_rows = true;
    client.has_half_counted = false;
  }
  if (((error != 0 && client.has_used_xa) || step.form.starts_with("SET")) && mentions(step, "SELECT"))
    client.has_half_counted = true;
  if (mentions(step, "INSERT") && (client.held & effect::ties_until_reset) == 0)
    client.has_inserted_untied = true;
  if (mentions(step, "ROLLBACK TO")) client.has_rolled_back_partly = true;
  if (step.form == "COMMIT" || step.form == "ROLLBACK" || step.form == "BEGIN")
    client.has_savepoint = client.has_rolled_back_partly = false;
  else if (client.has_savepoint && !mentions(step, "SAVEPOINT"))
    client.has_ended_savepoint_otherwise = true;
  if (step.form.starts_with("SAVEPOINT")) client.has_savepoint = true;
}

}  // namespace

bool Holdings::locks_must_match() const {
  return std::ranges::none_of(clients_, &Holding::has_rolled_back_partly);
}

bool Holding::may_be_tied() const {
  return (held & tying_effects) != 0 || own_names > 0 ||
         std::ranges::any_of(statements, [](const auto& each) { return each.second.ties; });
}

std::size_t Holdings::others_tied(std::size_t client) const {
  return static_cast<std::size_t>(std::ranges::count_if(clients_, &Holding::may_be_tied)) -
         (of(client).may_be_tied() ? 1 : 0);
}

bool Holdings::is_shut_out(std::size_t client) const {
  return pool_size_ != 0 && others_tied(client) >= pool_size_;
}

Effects Holdings::effects_of(const Step& step) const {
  return step.action == Action::execute   ? of(step.client).statements.at(step.slot).effects
         : step.action == Action::prepare ? 0
                                          : step.effects;
}

bool Holdings::allows(const Step& step) const {
  // The flags of such a MySQL session show autocommit until it is set, and no later session can be made to.
  if (step.action == Action::set_global && (step.effects & effect::autocommit_on) != 0 && pool_size_ != 0)
    return flavor_ != Flavor::mysql || std::ranges::none_of(clients_, &Holding::began_without_autocommit);
  if (!step.has_client()) return true;
  const Holding& client = of(step.client);
  if (client.connected == (step.action == Action::connect)) return false;
  if (step.action >= Action::prepare && step.action <= Action::close &&
      client.statements.contains(step.slot) == (step.action == Action::prepare))
    return false;

  const Effects effects = effects_of(step);
  // MySQL lets a role outlast even a change of user, where a pool gives a new session.
  if (step.action == Action::change_user && (client.held & effect::outlasts_reset) != 0) return false;
  // MySQL itself keeps failing after a reset of an XA transaction that has failed, where a hit or a pool does
  // not.
  if ((step.action == Action::reset || step.action == Action::change_user) && client.has_used_xa &&
      (client.held & effect::begins) != 0 && flavor_ == Flavor::mysql)
    return false;
  // A KILL QUERY that lands on the proxy's reading of the list leaves its own error there.
  if (step.mishap == Mishap::kill_query && pool_size_ != 0 &&
      (mentions(step, "WARNINGS") || mentions(step, "ERRORS") || mentions(step, "warning_count")))
    return false;
  // A real server has ended a transaction whose end it reports as interrupted, and the gate's stand-in has
  // not.
  if (step.mishap == Mishap::kill_query && client.has_savepoint && flavor_ == Flavor::mariadb &&
      (effects & (effect::ends | effect::begins)) != 0)
    return false;
  // Under LOCK TABLES the execute has failed. No driver fetches then, and an owed prepare would fail again.
  if (step.action == Action::fetch && (client.held & effect::locks_tables) != 0) return false;
  // The server keeps it through a change of user, where a pool gives a new session.
  if (mentions(step, "FOUND_ROWS") && !client.has_found_rows && pool_size_ != 0) return false;
  // What a read leaves that a failed XA transaction refuses depends on how far it got. MySQL shows what the
  // subquery of a SET has found only after a later INSERT, where its manual leaves the value undefined.
  if (mentions(step, "FOUND_ROWS") && client.has_half_counted) return false;
  // The manual says that behind a pool sql_auto_is_null finds only what was inserted while it was on.
  if (mentions(step, "id IS NULL") && client.has_inserted_untied && pool_size_ != 0) return false;
  // MariaDB keeps an altered schema's old collation for a session that chooses it again, and a pool does not.
  if (mentions(step, "@@collation_database") && client.has_chosen_altered_schema && pool_size_ != 0 &&
      flavor_ == Flavor::mariadb)
    return false;
  // The manual's limits say that MariaDB may log such a transaction.
  if (mentions(step, "last_gtid") && client.has_ended_savepoint_otherwise) return false;
  // The manual's limits say that a list of warnings keeps the character set that it was read in.
  if (client.has_new_character_set &&
      (step.form.starts_with("SHOW WARNINGS") || step.form.starts_with("SHOW ERRORS")))
    return false;
  // Under SERIALIZABLE a plain read locks its rows.
  if ((effects & effect::reads_others) != 0 && (client.held & effect::serializable) != 0) return false;
  if ((effects & effect::ddl) != 0 && others_tied(step.client) > 0) return false;
  // On MySQL, an insert that is undone inside a transaction leaves a lock on the gap where it was.
  const auto locks_last_gap = [&](const Holding& other) {
    return &other != &client && (other.held & effect::rolls_back_partly) != 0;
  };
  if ((effects & effect::appends) != 0 && std::ranges::any_of(clients_, locks_last_gap)) return false;
  // How far an interrupted read has got cannot be told, and inside a transaction that would show.
  if (step.mishap == Mishap::racing_kill_query)
    return client.autocommit && !client.may_be_tied() && !is_shut_out(step.client) &&
           step.killer != step.client && of(step.killer).connected && of(step.killer).autocommit;
  if (!is_shut_out(step.client) || step.action == Action::quit) return true;
  // A mishap ends the wait for the pool. Should the step run after all, it must tie nobody.
  return step.disconnects() ||
         (step.mishap == Mishap::kill_query && step.action == Action::query && client.autocommit &&
          (effects & ~(effect::reads_others | effect::appends)) == 0);
}

void Holdings::note(const Step& step, unsigned error) {
  const bool failed = error != 0;
  if (step.action == Action::set_global &&
      (step.effects & (effect::autocommit_on | effect::autocommit_off)) != 0)
    global_autocommit_ = (step.effects & effect::autocommit_on) != 0;
  if (!step.has_client()) return;

  Holding& client = clients_.at(step.client);
  if (step.disconnects()) {
    client = {};
    return;
  }
  if (step.action == Action::connect || step.action == Action::change_user || step.action == Action::reset) {
    if (!failed)
      client = {.connected = true,
                .autocommit = global_autocommit_,
                .began_without_autocommit = !global_autocommit_,
                .began_without_schema =
                    step.action == Action::reset ? client.began_without_schema : step.text.empty(),
                .has_ended_savepoint_otherwise = client.has_ended_savepoint_otherwise,
                .has_found_rows =
                    step.action == Action::connect || (client.has_found_rows && step.action == Action::reset),
                .held = client.held & effect::outlasts_reset};
    return;
  }
  const Effects effects = effects_of(step);
  note_text(client, step, error);
  has_altered_schema_ = has_altered_schema_ || mentions(step, "ALTER DATABASE");
  if (has_altered_schema_ && (step.action == Action::init_db || step.form.starts_with("USE")))
    client.has_chosen_altered_schema = true;
  client.held |= effects & (tying_effects | effect::serializable);
  if (!client.autocommit && (failed || (effects & effect::tableless) == 0)) client.held |= effect::begins;
  if ((client.held & effect::begins) != 0) client.held |= effects & effect::appends;
  if ((client.held & effect::appends) != 0 && (failed || (effects & effect::rolls_back_partly) != 0))
    client.held |= effect::rolls_back_partly;
  if ((effects & effect::takes_own_name) != 0) ++client.own_names;
  if (step.cursor || step.long_data) client.statements.at(step.slot).ties = true;
  if (failed) return;
  // DATABASE() ties a statement that is prepared where no schema is chosen.
  if (step.action == Action::prepare)
    client.statements[step.slot] = {step.effects, step.form.find("DATABASE()") != std::string::npos,
                                    step.form.find('"') != std::string::npos};
  if (step.action == Action::close) client.statements.erase(step.slot);
  note_success(client, effects);
}

}  // namespace rowstash::test
