#include "player.hpp"

#include <mysql.h>
#include <poll.h>

#include <algorithm>
#include <sstream>

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;

constexpr unsigned deadlock_error = 1213, interrupted_error = 1317;

/// Names the first word in which two lines differ, such as "status" or "error 1105 for row".
std::string difference_between(const std::string& direct, const std::string& proxied) {
  const auto kind = [](const std::string& line) {
    return line.substr(0, line.find(' ', line.starts_with("error") ? 6 : 0));
  };
  if (kind(direct) != kind(proxied)) return kind(proxied) + " for " + kind(direct);
  if (kind(direct) != "end") return kind(direct);
  std::istringstream left(direct), right(proxied);
  std::string word, other;
  while (left >> word && right >> other && word == other && !word.starts_with("more=")) continue;
  return word.substr(0, word.find('='));
}

std::string lines_from(const Reply& reply, std::vector<std::string>::const_iterator line) {
  std::string text;
  for (; line != reply.lines.end(); ++line) text += *line + " | ";
  return printable(text + reply.message);
}

/// Starts a query, so that others can act before finish_query().
void start_query(Client& client, const std::string& sql) {
  if (mysql_send_query(client.handle(), sql.data(), sql.size()) != 0)
    throw std::runtime_error("cannot send " + sql);
}

/// For statements without rows. Gives the error's code, or 0.
unsigned finish_query(Client& client) {
  if (mysql_read_query_result(client.handle()) == 0)
    while (mysql_next_result(client.handle()) == 0) continue;
  return mysql_errno(client.handle());
}

}  // namespace

Player::Player(Stage& stage, Tally& tally)
    : stage_(stage),
      tally_(tally),
      holdings_(stage.setup().flavor, stage.setup().pool_size, stage.setup().autocommit) {
  stage_.restore_rows();
}

std::optional<Mismatch> Player::play(const Step& step) {
  ++tally_.steps;
  error_ = 0;
  changed_definitions_ = changed_definitions_ || (step.effects & effect::ddl) != 0;
  std::optional<Mismatch> mismatch = dispatch(step);
  holdings_.note(step, error_);
  return mismatch;
}

std::optional<Mismatch> Player::dispatch(const Step& step) {
  if (step.action == Action::connect)
    for (const std::size_t side : {0, 1})
      clients_[step.client][side].emplace(stage_.sides()[side].port, step);
  if (step.disconnects()) return disconnect(step);
  if (step.mishap == Mishap::kill_query) return interrupt(step);
  if (step.mishap == Mishap::racing_kill_query) return race(step);
  switch (step.action) {
    case Action::set_global:
      changed_globals_ = true;
      for (Side& side : stage_.sides()) side.keeper.query(step.text);
      return std::nullopt;
    case Action::pause:
      // This outlasts the time for which a client keeps a pool's connection for the sake of its diagnostics.
      std::this_thread::sleep_for(260ms);
      return std::nullopt;
    case Action::compare_locks:
      return compare_locks();
    case Action::deadlock:
      return deadlock(step);

    default:
      return exchange(step);
  }
}

std::optional<Mismatch> Player::exchange(const Step& step) {
  auto& [direct, proxied] = clients_[step.client];
  proxied->send(step);
  direct->send(step);
  const Reply expected = direct->receive(step);
  return compare(expected, proxied->receive(step));
}

std::optional<Mismatch> Player::compare(const Reply& direct, const Reply& proxied) {
  error_ = direct.error;
  tally_.errors += error_ != 0 ? 1 : 0;
  tally_.deadlocks += direct.error == deadlock_error ? 1 : 0;
  if (direct.lost) return Mismatch{"the test lost its direct connection", direct.lines.back(), ""};
  const auto [left, right] = std::ranges::mismatch(direct.lines, proxied.lines);
  if (left == direct.lines.end() && right == proxied.lines.end()) return std::nullopt;
  return Mismatch{difference_between(left == direct.lines.end() ? "nothing" : *left,
                                     right == proxied.lines.end() ? "nothing" : *right),
                  lines_from(direct, left), lines_from(proxied, right)};
}

/// The rival is the observer, which needs no connection of the pool. It has changed more rows, so the server
/// rolls back the client whichever of the two asks last. Outside a transaction, both just get their rows.
std::optional<Mismatch> Player::deadlock(const Step& step) {
  const std::string own = std::to_string(step.client + 1),
                    update = "UPDATE one.duel SET v = v + 1 WHERE id = ";
  if (auto mismatch = exchange({.client = step.client, .text = update + own}); mismatch || error_ != 0)
    return mismatch;

  bool rival_has_row = true;
  for (Side& side : stage_.sides()) {
    side.observer.query_all("BEGIN; UPDATE one.ballast SET v = v + 1");
    rival_has_row =
        side.observer.error_of("SELECT v FROM one.duel WHERE id = -" + own + " FOR UPDATE NOWAIT") == 0 &&
        rival_has_row;
  }
  for (Side& side : stage_.sides())
    start_query(side.observer, rival_has_row ? update + own + "; ROLLBACK" : "ROLLBACK");
  std::optional<Mismatch> mismatch = exchange({.client = step.client, .text = update + '-' + own});
  // A client that has failed otherwise may still hold the row that the rival waits for.
  if (mismatch)
    for (std::optional<Connection>& connection : clients_[step.client]) connection.reset();
  for (Side& side : stage_.sides())
    if (finish_query(side.observer) != 0) side.observer.query("ROLLBACK");
  return mismatch;
}

/// Returns when the proxy waits for the held packet or for the pool, or has answered without getting that
/// far.
void Player::send_until_it_waits(const Step& step) {
  Connection& proxied = *clients_[step.client][1];
  stage_.gate().hold(step.held_packet);
  proxied.send(step);
  const auto deadline = std::chrono::steady_clock::now() + 10s;
  while (step.held_packet > 0 && !proxied.is_readable(100us) && std::chrono::steady_clock::now() < deadline) {
    if (stage_.gate().is_holding()) {
      ++tally_.mishaps_at_gate;
      break;
    }
    if (holdings_.is_shut_out(step.client) && stage_.metric("rowstash_pool_waiters") > 0) {
      ++tally_.mishaps_at_pool;
      break;
    }
  }
  stage_.gate().stop_counting();
}

/// Sends a KILL on the proxied side, and then opens the gate.
std::optional<Mismatch> Player::kill(const std::string& sql, bool interrupts) {
  Client& keeper = stage_.sides()[1].keeper;
  start_query(keeper, sql);
  // A proxy may keep a KILL waiting until its own commands have been answered.
  pollfd answer{static_cast<int>(mysql_get_socket(keeper.handle())), POLLIN, 0};
  poll(&answer, 1, 1000);
  stage_.gate().open(interrupts);
  if (finish_query(keeper) == 0) return std::nullopt;
  return Mismatch{"reply to KILL", "OK", mysql_error(keeper.handle())};
}

/// The statement may rightly be interrupted or complete. The direct side follows the proxied one.
std::optional<Mismatch> Player::interrupt(const Step& step) {
  auto& [direct, proxied] = clients_[step.client];
  send_until_it_waits(step);
  if (auto mismatch = kill("KILL QUERY " + std::to_string(proxied->id()), step.held_packet % 3 != 0))
    return mismatch;
  const Reply reply = proxied->receive(step);
  const bool interrupted = reply.error == interrupted_error;
  tally_.interruptions += interrupted ? 1 : 0;
  // A read is also interrupted if the KILL comes while the proxy asks for its warnings or FOUND_ROWS().
  const bool is_read = step.form.starts_with("SELECT") || step.form.starts_with("execute SELECT");
  // The gate may have held a packet of another client's, and let this statement run.
  has_given_up_ = interrupted && !is_read && stage_.gate().saw_real_interrupt();
  if (has_given_up_) return std::nullopt;
  if (interrupted && is_read &&
      stage_.gate().has_passed(step.action == Action::execute ? "\x17" : '\x03' + step.text)) {
    direct->send(step);
    direct->receive(step);
  }
  const Step twin = interrupted ? Step{.text = interrupted_statement} : step;
  direct->send(twin);
  return compare(direct->receive(twin), reply);
}

/// The read may have been interrupted anywhere. Then both sides send it afresh, which replaces its
/// diagnostics.
std::optional<Mismatch> Player::race(const Step& step) {
  auto& [direct, proxied] = clients_[step.client];
  auto& [direct_killer, proxied_killer] = clients_[step.killer];
  const auto kill_of = [](const Connection& victim) {
    return Step{.text = "KILL QUERY " + std::to_string(victim.id())};
  };
  direct_killer->send(kill_of(*direct));
  const Reply expected = direct_killer->receive({});

  const RedisServer* slow_redis = step.held_packet == 0 ? stage_.redis() : nullptr;
  if (slow_redis != nullptr) {
    slow_redis->process().freeze();
    proxied->send(step);
    proxied->is_readable(1ms);
  }
  if (step.held_packet > 0) send_until_it_waits(step);
  proxied_killer->send(kill_of(*proxied));
  if (step.held_packet == 0 && slow_redis == nullptr) proxied->send(step);
  stage_.gate().open();
  const Reply killed = proxied_killer->receive({});
  if (slow_redis != nullptr) slow_redis->process().thaw();
  if (auto mismatch = compare(expected, killed)) return mismatch;

  const Reply reply = proxied->receive(step);
  if (reply.error == interrupted_error) {
    ++tally_.interruptions;
    return exchange(step);
  }
  direct->send(step);
  return compare(direct->receive(step), reply);
}

/// The step's command leaves no trace once its client has gone, so the direct side just closes.
std::optional<Mismatch> Player::disconnect(const Step& step) {
  auto& [direct, proxied] = clients_[step.client];
  send_until_it_waits(step);
  if (step.mishap == Mishap::kill) {
    if (auto mismatch = kill("KILL " + std::to_string(proxied->id()), false)) return mismatch;
    // A change of user goes on only when the client has answered what it was asked.
    proxied->receive(step);
    if (!proxied->ends()) return Mismatch{"end after KILL", "closed", "open"};
  }
  if (step.mishap == Mishap::rst) proxied->reset_at_close();
  proxied.reset();
  // The proxy gets a moment to notice while it is still waiting. It has to cope with either order.
  if (stage_.gate().is_holding()) std::this_thread::sleep_for(1ms);
  stage_.gate().open();

  const std::uint32_t id = direct->id();
  direct->send({.action = Action::quit});
  direct.reset();
  if (!holdings_.of(step.client).may_be_tied() && step.action == Action::quit) return std::nullopt;
  stage_.await_end(id);
  return compare_locks();
}

std::optional<Mismatch> Player::compare_locks() {
  return holdings_.locks_must_match() ? stage_.compare_locks() : std::nullopt;
}

std::optional<Mismatch> Player::finish() {
  if (auto mismatch = compare_locks()) return mismatch;
  for (std::size_t client = 0; client < client_count; ++client) {
    if (!holdings_.of(client).connected) continue;
    if (auto mismatch = disconnect({.action = Action::quit, .client = client})) return mismatch;
  }
  if (auto mismatch = stage_.compare_data()) return mismatch;
  if (changed_globals_) stage_.restore_globals();
  if (changed_definitions_) stage_.restore_definitions();
  return std::nullopt;
}

}  // namespace rowstash::test
