#include "generator.hpp"

namespace rowstash::test {

Generator::Generator(std::uint64_t seed, Flavor flavor)
    : dice_(seed),
      flavor_(flavor),
      seed_(seed),
      length_(50 + dice_.below(150)),
      clients_(dice_.among<std::size_t>({2, 3, 3, client_count, client_count})),
      mixes_drivers_(dice_.percent(15)),
      driver_{.tracks = dice_.percent(50), .omits_eof = dice_.percent(50)},
      preamble_(dice_.percent(30) ? Forms() : dice_.among(preambles())),
      reads_(some_of(cacheable_reads(), 30)),
      preparable_(some_of(preparable_statements(), 35)) {
  choose_plans();
}

Forms Generator::some_of(const Forms& forms, std::size_t percent) {
  Forms chosen;
  while (chosen.empty())
    for (const Form& form : forms)
      if (form.only.value_or(flavor_) == flavor_ && dice_.percent(percent)) chosen.push_back(form);
  return chosen;
}

void Generator::choose_plans() {
  const auto one_of = [this](const Forms& forms, Action action = Action::query) {
    return [this, forms, action] { add(dice_.among(forms), action); };
  };
  offer(24, one_of(reads_));
  offer(8, one_of(plain_writes()));
  offer(1, [this] { add(Action::compare_locks); });
  offer(1, [this] { add(Action::ping, effect::tableless); });
  offer(1, [this] { add_departure(); });

  // Plain rounds leave room for what needs many like steps, and rich ones make different kinds of state meet.
  const std::size_t richness = dice_.among<std::size_t>({10, 50, 100, 100, 200});
  const auto draws = [&](std::size_t percent) { return dice_.below(10'000) < percent * richness; };
  for (const Topic& topic : topics())
    if (draws(20)) offer(4 * topic.weight, one_of(some_of(topic.forms, 70)));

  if (draws(50)) offer(8, one_of(some_of(diagnostic_reads(), 50)));
  if (draws(35)) offer(12, [this] { add_statement_use(holdings_->of(client_)); });
  if (draws(35)) offer(3, [this] { add_atomic_block(); });
  if (dice_.percent(50)) offer(3, [this] { add_writing_transaction(); });
  if (draws(8)) offer(2, [this] { add_xa_transaction(); });
  if (draws(25)) offer(4, [this] { add(Action::init_db, effect::tableless).text = filled("$s"); });
  if (draws(25)) offer(2, [this] { add_login(dice_.percent(50) ? Action::reset : Action::change_user); });
  if (draws(8)) offer(2, [this] { add(Action::deadlock); });
  if (draws(8)) offer(2, one_of(global_changes(), Action::set_global));
  if (draws(3)) offer(8, one_of(definition_changes()));
  if (dice_.percent(30)) cursor_slot_ = 0;
  if (dice_.percent(25)) interrupted_percent_ = 12;
  if (dice_.percent(25)) offer(16, [this] { add_racing_kill(); });
  if (dice_.percent(4)) pauses_left_ = 1;
}

std::string Generator::value_of(char placeholder) {
  switch (placeholder) {
    case 'c':
      return std::to_string(client_ + 1);
    case 'r':
      return std::to_string(10 * (client_ + 1) + dice_.roll(2));
    case 'a': {
      const std::size_t owner = dice_.roll(clients_);
      return std::to_string(10 * owner + dice_.roll(2));
    }
    case 'n':
      return std::to_string(dice_.roll(3));
    case 'u':
      return std::to_string(dice_.roll(1'000'000));
    case 's':
      return dice_.word({"one", "two"});
    case 'i':
      return flavor_ == Flavor::mysql ? "transaction_isolation" : "tx_isolation";
    default:
      return '\'' + std::to_string(seed_) + '-' + std::to_string(xa_count_) + '\'';
  }
}

std::string Generator::filled(std::string text) {
  for (std::size_t at = text.find('$'); at != std::string::npos; at = text.find('$', at))
    text.replace(at, 2, value_of(text[at + 1]));
  return text;
}

Step& Generator::add(Action action, Effects effects) {
  return planned_[client_].emplace_back(
      Step{.action = action, .client = client_, .form = name_of(action), .effects = effects});
}

Step& Generator::add(const Form& form, Action action) {
  Step& step = add(action, form.effects);
  step.text = filled(action == Action::execute ? form.parameter : form.sql);
  step.form = action == Action::query ? form.sql : step.form + ' ' + form.sql;
  return step;
}

void Generator::add_login(Action action) {
  Step& step = add(action);
  if (action != Action::reset) {
    step.text = dice_.percent(3) ? "" : dice_.word({"one", "one", "two"});
    // These are latin1_swedish_ci, and a collation of utf8mb4 whose number needs two bytes.
    if (mixes_drivers_ && dice_.percent(30)) step.collation = 8;
    if (action == Action::change_user && dice_.percent(20))
      step.collation = flavor_ == Flavor::mysql ? 309 : 1070;
  }
  if (action == Action::connect) {
    step.tracks = mixes_drivers_ ? dice_.percent(50) : driver_.tracks;
    step.omits_eof = mixes_drivers_ ? dice_.percent(50) : driver_.omits_eof;
  }
  for (const Form& form : mixes_drivers_ ? dice_.among(preambles()) : preamble_) add(form);
}

/// Undoes one of the things that may tie the client, so that the others get their turn.
void Generator::add_release(const Holding& holding) {
  const auto holds = [&](Effects effects) { return (holding.held & effects) != 0; };
  if (holds(effect::ties_until_reset) || dice_.percent(5)) {
    if (dice_.percent(40)) return add_departure();
    add_login(dice_.percent(70) ? Action::reset : Action::change_user);
  } else if (holds(effect::locks_tables)) {
    add({"UNLOCK TABLES", effect::unlocks_tables});
  } else if (holds(effect::makes_temporary)) {
    add({"DROP TEMPORARY TABLE IF EXISTS one.scratch, one.k, one.merged", effect::drops_temporaries});
  } else if (holds(effect::takes_shared_name)) {
    add({"SELECT RELEASE_ALL_LOCKS()", effect::frees_all_names});
  } else if (holding.own_names > 0) {
    add({"SELECT RELEASE_LOCK('own$c')", effect::frees_own_name});
  } else {
    for (const auto& [slot, statement] : holding.statements)
      if (statement.ties) add(Action::close).slot = slot;
    add({dice_.word({"COMMIT", "COMMIT", "ROLLBACK"}), effect::ends});
  }
  if (dice_.percent(15)) add(Action::compare_locks);
}

void Generator::add_work() {
  for (std::size_t left = dice_.below(3); left > 0; --left)
    add(dice_.among(dice_.percent(50) ? reads_ : plain_writes()));
}

/// As Django sends it. An inner block is a savepoint.
void Generator::add_atomic_block() {
  add({"SET autocommit=0", effect::tableless | effect::autocommit_off});
  add_work();
  if (dice_.percent(50)) {
    add({"SAVEPOINT inner_block"});
    add_work();
    if (dice_.percent(30)) add({"ROLLBACK TO SAVEPOINT inner_block", effect::rolls_back_partly});
    add({"RELEASE SAVEPOINT inner_block"});
  }
  add({dice_.word({"COMMIT", "COMMIT", "ROLLBACK"}), effect::ends});
  add({"SET autocommit=1", effect::tableless | effect::autocommit_on});
}

void Generator::add_writing_transaction() {
  const Form read = dice_.among(reads_);
  add(read);
  add({"BEGIN", effect::begins});
  add(dice_.percent(25) ? Form{"SELECT v FROM t WHERE id = $r FOR UPDATE"} : dice_.among(plain_writes()));
  add(read);
  add_work();
  add({dice_.word({"COMMIT", "COMMIT", "ROLLBACK"}), effect::ends});
}

void Generator::add_xa_transaction() {
  ++xa_count_;
  add({"XA START $x", effect::begins});
  add_work();
  if (dice_.percent(25)) add(Action::deadlock);
  if (dice_.percent(40)) add(dice_.among(diagnostic_reads()));
  add({"XA END $x"});
  if (dice_.percent(25)) add(dice_.among(reads_));
  // Both phases are one query, since a prepared transaction would outlive a client that left in between.
  // After an error, only one statement by itself shows the proxy that the transaction is over.
  if (dice_.percent(33)) {
    add({"XA PREPARE $x; XA COMMIT $x", effect::several_replies});
    add({"ROLLBACK", effect::ends});
  } else {
    add({dice_.word({"XA COMMIT $x ONE PHASE", "XA ROLLBACK $x"}), effect::ends | effect::several_replies});
  }
}

void Generator::add_statement_use(const Holding& holding) {
  const std::size_t slot = dice_.below(3);
  Form& form = prepared_[client_][slot];
  if (!holding.statements.contains(slot)) {
    form = dice_.among(preparable_);
    add(form, Action::prepare).slot = slot;
    if (dice_.percent(30)) return;
  }
  Step& execute = add(form, Action::execute);
  execute.slot = slot;
  execute.omits_types = dice_.percent(50);
  // MySQL 8.4 never answers an execute without a cursor of a statement that has had one.
  execute.cursor = form.sql.starts_with("SELECT") && slot == cursor_slot_;
  execute.long_data = form.sql.starts_with("INSERT") && dice_.percent(25);
  for (std::size_t left = execute.cursor ? dice_.below(3) : 0; left > 0; --left) {
    add(Action::fetch).slot = slot;
    if (dice_.percent(30)) add(dice_.among(reads_));
  }
  if (dice_.percent(4)) add(Action::reset_statement).slot = slot;
  if (dice_.percent(25)) add(Action::close).slot = slot;
}

void Generator::add_racing_kill() {
  Step& step = add({dice_.word(
      {"SELECT SQL_NO_CACHE v FROM t WHERE id = $r", "SELECT v FROM t WHERE id = $r AND v <> -$u"})});
  step.mishap = Mishap::racing_kill_query;
  step.killer = dice_.below(clients_);
  step.held_packet = dice_.percent(60) ? 0 : dice_.roll(dice_.roll(3));
}

void Generator::add_departure() {
  if (dice_.percent(50)) {
    add(Action::quit);
    return;
  }
  if (dice_.percent(75))
    add(dice_.among(traceless_statements()));
  else
    add(dice_.percent(50) ? Action::reset : Action::change_user);
  cut_off(planned_[client_].back());
}

void Generator::cut_off(Step& step) {
  // A driver learns the id to kill only once it has logged in, and MySQL can miss a KILL while it starts a
  // session afresh.
  const bool can_be_killed = step.action != Action::connect && step.action != Action::change_user;
  step.mishap = can_be_killed && dice_.percent(33) ? Mishap::kill
                : dice_.percent(50)                ? Mishap::fin
                                                   : Mishap::rst;
  step.held_packet =
      dice_.below(1 + dice_.roll(5)) + (step.action == Action::reset && step.mishap == Mishap::kill ? 1 : 0);
}

void Generator::maybe_interrupt(Step& step) {
  if (step.mishap != Mishap::none || !dice_.percent(interrupted_percent_)) return;
  const bool is_traceless = step.action == Action::connect || step.action == Action::prepare ||
                            step.action == Action::fetch || step.form.starts_with("execute SELECT");
  if (is_traceless && dice_.percent(30)) return cut_off(step);

  // A statement that has done a part of its work when it fails has no twin that is sure to stop there too.
  if ((step.effects & (effect::several_replies | effect::ddl)) != 0 || step.cursor || step.long_data) return;
  // Nor has a search, whose snapshot is taken before the server is asked about its scores.
  if (step.form.find("MATCH") != std::string::npos) return;
  if (step.action == Action::query || step.action == Action::init_db || step.action == Action::prepare ||
      step.action == Action::execute) {
    step.mishap = Mishap::kill_query;
    step.held_packet = dice_.roll(dice_.roll(6));
  }
}

Step Generator::next(const Holdings& holdings) {
  holdings_ = &holdings;
  if (pauses_left_ > 0 && dice_.below(length_ / 2) == 0) {
    --pauses_left_;
    return {.action = Action::pause};
  }
  for (std::size_t tries = 0;; ++tries) {
    if (dice_.percent(45)) client_ = dice_.below(clients_);
    const Holding& holding = holdings.of(client_);
    // Clients that may each be tied shut one another out of a pool, until one of them leaves.
    if (tries > 10'000 && holding.may_be_tied()) return {.action = Action::quit, .client = client_};
    const bool shut_out = holdings.is_shut_out(client_);
    if (shut_out && !dice_.percent(15)) continue;

    std::deque<Step>& planned = planned_[client_];
    if (!holding.connected && (planned.empty() || planned.front().action != Action::connect)) {
      planned.clear();
      add_login(Action::connect);
    }
    if (planned.empty() && holding.may_be_tied() && dice_.percent(22)) add_release(holding);
    if (planned.empty()) dice_.among(plans_)();

    Step step = planned.front();
    maybe_interrupt(step);
    const bool allowed = holdings.allows(step);
    if (allowed || !shut_out || planned.front().mishap != Mishap::none) planned.pop_front();
    if (allowed) return step;
  }
}

}  // namespace rowstash::test
