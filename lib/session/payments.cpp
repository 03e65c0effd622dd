// What the replies to a debt's commands confirm.
#include "session/debts.hpp"

namespace rowstash::session {
namespace {

using Own = Transaction::Own;
using Replies = std::span<wire::OwnReply>;

wire::Error error_in(const wire::OwnReply& reply) {
  // An error that comes among rows is known only by its code.
  if (reply.outcome.error == wire::interrupted().code) return wire::interrupted();
  return reply.error.value_or(
      wire::Error{.message = "Rowstash: the server did not answer a query of the proxy's own"});
}

/// By KILL QUERY, or by the client's own limit on a statement's time. Either is meant for the request.
bool was_interrupted(const wire::OwnReply& reply) {
  constexpr std::array<std::uint16_t, 3> codes = {1317, 1969, 3024};
  return std::ranges::find(codes, reply.outcome.error) != codes.end();
}

Payment failed(const wire::OwnReply& reply) {
  return {was_interrupted(reply) ? Payment::Kind::failed : Payment::Kind::refused, error_in(reply)};
}

/// The client goes on under the connection's settings, which may not be those that it was told of.
void adopt_servers(Session& session) {
  ClientState& client = session.client;
  const SettingsPtr before = client.settings, found = session.server.settings;
  if (client.basis == Basis::changed) {
    client.assigned |= before->values.differing(found->values);
  } else if (before->server && before->state != found->state) {
    ++session.surprises;
    session.request.blind = session.request.blind || found->dialect != before->dialect;
    client.prepared.follow_settings(*before, found);
    client.defaults_from = session.server.defaults_from;
  }
  const bool is_start = !client.start && !client.was_reset &&
                        (session.login.is_pooled ? !before->server : session.server.is_untouched);
  if (is_start) {
    client.start = found;
    session.login.began.time = std::min(session.login.began.time, session.server.defaults_from);
  }
  adopt(session, found);
}

Payment on_probe(Session& session, const wire::OwnReply& reply) {
  constexpr unsigned commands_between_failed_probes = 100;
  ClientState& client = session.client;
  if (was_interrupted(reply)) return failed(reply);
  Probe::Found found;
  if (reply.result)
    found = session.probe().parse(*reply.result, session.login.capabilities, session.login.origin);
  if (!found.settings) {
    session.probe_pause = commands_between_failed_probes;
    if (client.basis == Basis::adopting) client.basis = Basis::changed;
    // Only a new session can be given settings without knowing what it has.
    const bool can_go_on = client.basis == Basis::changed || session.server.is_untouched;
    return can_go_on ? Payment() : Payment{Payment::Kind::refused, error_in(reply)};
  }
  client.diagnostics.on_probe(found.found_rows);
  if (ShelfQuota* const quota = session.request.arrival.shelf_quota)
    quota->on_server_limit(found.max_statements);
  // Connections that are alike share one copy.
  for (const SettingsPtr& known : {client.settings, client.start})
    if (known && known->state == found.settings->state) found.settings = known;
  confirm_settings(session.server, found.settings);
  if (client.basis == Basis::adopting || client.basis == Basis::changed) adopt_servers(session);
  if (client.basis != Basis::trusted && client.basis != Basis::overdue) return {};

  const bool is_as_told = std::exchange(client.start, found.settings) == found.settings;
  client.basis = is_as_told ? Basis::known : Basis::defaults;
  return {is_as_told ? Payment::Kind::as_told : Payment::Kind::otherwise};
}

Payment on_settings(Session& session, const Debt& debt, Replies replies, cache::Moment sent,
                    cache::Time now) {
  ClientState& client = session.client;
  ServerState& server = session.server;
  const bool was_known = server.settings != nullptr;
  if (!replies.empty()) {
    server.settings.reset();
    server.is_untouched = false;
  }
  if (std::ranges::find(debt.commands, wire::Command::init_db, wire::command_of) != debt.commands.end()) {
    client.privileges.on_reread(Privileges::Occasion::schema, sent.time, now);
    if (!client.privileges.are_latest()) ++session.surprises;
  }
  const auto failure = std::ranges::find_if(replies, [](const auto& one) { return one.outcome.error != 0; });
  if (failure != replies.end()) {
    if (was_interrupted(*failure) || client.basis != Basis::known) return failed(*failure);
    // Only the statement is lost, if it is its own earlier schema that has gone.
    if (debt.settings && debt.settings != client.settings) return {Payment::Kind::failed, error_in(*failure)};
    // The account may have no right to set a variable whose default has changed, or the server no such value.
    client.basis = Basis::defaults;
    return {};
  }
  if (debt.settings) {
    confirm_settings(server, debt.settings);
  } else if (!was_known) {
    ++session.surprises;
    client.basis = Basis::changed;
  } else {
    client.basis = Basis::adopting;
    if (server.settings) adopt_servers(session);
  }
  return {};
}

Payment on_prepared(Session& session, const Debt& debt, const wire::OwnReply& reply, cache::Time now) {
  if (makes_room_to_prepare(session, reply.outcome.error, now)) return {};
  if (reply.outcome.error != 0) return {Payment::Kind::failed, error_in(reply)};
  session.server.statements[session.request.prepared->id] = {.id = reply.outcome.statement_id,
                                                             .rewritten = debt.rewritten};
  return {};
}

/// A sequence that has been dropped has no last value.
Payment on_last_values(Session& session, Replies replies) {
  ServerState& server = session.server;
  if (const auto cut = std::ranges::find_if(replies, was_interrupted); cut != replies.end())
    return failed(*cut);
  auto reply = replies.begin();
  for (const sql::TableName& name : std::exchange(server.unread, {})) {
    LastValues::note(name, reply->result ? first_row(*reply->result).at(0) : "", session.client.last_values,
                     server.last_values);
    ++reply;
  }
  return {};
}

Payment on_hold_tested(Transaction& transaction, Replies replies) {
  constexpr std::uint16_t no_such_savepoint = 1305;
  if (replies.front().outcome.error != 0 && was_interrupted(replies.front())) return failed(replies.front());
  if (was_interrupted(replies.back())) return failed(replies.back());
  if (transaction.hold() == Transaction::Hold::possible)
    transaction.on_hold_tested(replies.front().outcome.error != 0 ||
                               replies.back().outcome.error != no_such_savepoint);
  return {};
}

/// What a debt's command does to the transaction.
Own effect_of(const Session& session, const Debt& debt, std::size_t command) {
  switch (debt.kind) {
    case Debt::Kind::begin:
      return Own::begin;
    case Debt::Kind::snapshot:
      return session.client.begin || !session.server.transaction.is_held() ? Own::begin : Own::read;
    case Debt::Kind::savepoint:
      return Own::savepoint;
    case Debt::Kind::rollback:
      return Own::finish;
    case Debt::Kind::types:
      return Own::read;
    case Debt::Kind::last_values:
      return command == session.server.unread.size() ? Own::finish : Own::nothing;
    default:
      return Own::nothing;
  }
}

/// For a debt whose commands have all succeeded.
void on_paid(Session& session, const Debt& debt, Replies replies, cache::Moment sent, cache::Time now) {
  ClientState& client = session.client;
  ServerState& server = session.server;
  if (debt.kind == Debt::Kind::closes) {
    server.to_close.erase(server.to_close.begin(), server.to_close.begin() + std::ssize(replies));
  } else if (debt.kind == Debt::Kind::reset) {
    reset_server(server, replies.front().outcome.status.value_or(0), session.login.server.flavor, sent.time);
    client.privileges.on_reread(Privileges::Occasion::reset, sent.time, now);
  } else if (debt.kind == Debt::Kind::witness) {
    server.witness = debt.witness;
  } else if (debt.kind == Debt::Kind::text_swap) {
    server.swapped_text = {debt.settings, server.settings};
  } else if (debt.kind == Debt::Kind::text_swap_back) {
    server.swapped_text.reset();
  } else if (debt.kind == Debt::Kind::insert_id) {
    client.insert_id.on_paid(server.insert_id);
  } else if (debt.kind == Debt::Kind::begin || debt.kind == Debt::Kind::snapshot) {
    client.begin.reset();
  } else if (debt.kind == Debt::Kind::warnings) {
    client.diagnostics.on_server_listed(std::move(*replies.front().result));
  } else if (debt.kind == Debt::Kind::counts) {
    const std::vector<std::string> cells = first_row(*replies.front().result);
    client.diagnostics.on_probe(count_in(cells.at(0)));
    client.insert_id.on_fetched(count_in(cells.at(1)), server.insert_id);
  }
}

}  // namespace

Payment confirm(Session& session, const Debt& debt, Replies replies, cache::Moment sent, cache::Time now) {
  using Kind = Debt::Kind;
  OwedDiagnostics& diagnostics = session.client.diagnostics;
  const bool keeps_counts =
      debt.kind == Kind::closes || debt.kind == Kind::prepare || debt.kind == Kind::diagnostics;
  if (!keeps_counts && !replies.empty()) diagnostics.take_over_counts();
  for (std::size_t i = 0; i < replies.size() && debt.kind != Kind::closes; ++i)
    after_own_command(session, effect_of(session, debt, i), replies[i].outcome, sent,
                      debt.kind == Kind::snapshot ? std::optional(now) : std::nullopt);
  switch (debt.kind) {
    case Kind::probe:
      return on_probe(session, replies.front());
    case Kind::settings:
      return on_settings(session, debt, replies, sent, now);
    case Kind::prepare:
      return on_prepared(session, debt, replies.front(), now);
    case Kind::last_values:
      return on_last_values(session, replies);
    case Kind::hold_test:
      return on_hold_tested(session.server.transaction, replies);
    default:
      break;
  }
  // These three are answered by the request's own error, if there is anything wrong with them.
  const bool may_fail = debt.kind == Kind::types || debt.kind == Kind::diagnostics ||
                        (debt.kind == Kind::snapshot && !session.client.begin);
  const bool wants_rows = debt.kind == Kind::warnings || debt.kind == Kind::counts;
  for (std::size_t i = 0; i < replies.size(); ++i) {
    const wire::OwnReply& reply = replies[i];
    // The error that it puts back may itself be that of a KILL.
    if (debt.kind == Kind::diagnostics && debt.commands[i].find("SIGNAL") != std::string::npos) continue;
    // An XA transaction that is idle or has failed refuses such reads.
    if (debt.kind == Kind::diagnostics && reply.outcome.error != 0) diagnostics.take_over_counts();
    if (wants_rows ? reply.result.has_value()
                   : reply.outcome.error == 0 || (may_fail && !was_interrupted(reply)))
      continue;
    if (debt.kind == Kind::diagnostics) diagnostics.on_not_settled();
    if (debt.kind == Kind::insert_id) session.server.insert_id.reset();
    // It may be on, and turning it off does no harm.
    if (debt.kind == Kind::witness && debt.witness) session.server.witness = debt.witness;
    if (debt.kind == Kind::reset) session.server.settings.reset();
    if (debt.kind == Kind::text_swap) session.server.swapped_text = {nullptr, session.server.settings};
    return failed(reply);
  }
  on_paid(session, debt, replies, sent, now);
  return {};
}

bool makes_room_to_prepare(Session& session, std::uint16_t error, cache::Time now) {
  constexpr std::uint16_t too_many_statements = 1461;
  ServerState& server = session.server;
  ShelfQuota* const quota = session.request.arrival.shelf_quota;
  if (error != too_many_statements || quota == nullptr) return false;
  quota->on_refused(now);
  server.shelf.clear(server.to_close);
  return !server.to_close.empty();
}

void after_own_command(Session& session, Own command, const wire::Outcome& outcome, cache::Moment sent,
                       std::optional<cache::Time> pinned) {
  ServerState& server = session.server;
  Transaction& transaction = server.transaction;
  const bool knew_status = transaction.knows_status();
  std::vector<std::string>& savepoints = session.client.savepoints;
  const bool had_savepoints = transaction.savepoints() == savepoints.size();
  server.used = sent.time;
  transaction.after_own(command, outcome, sent, pinned);
  if (outcome.error != 0 || outcome.warnings != 0)
    session.client.diagnostics.on_own_warning(server.has_warnings);
  // After a read or a failure, those that the server has are part of a transaction that cannot move. The
  // others are still owed.
  if (transaction.is_held() && transaction.savepoints() == 0) {
    if (had_savepoints)
      savepoints.clear();
    else if (command == Own::savepoint && outcome.error == 0)
      savepoints.erase(savepoints.begin());
  }
  // The client's last reply was an error, which has no flags, and nothing is owed in such a state.
  if (!knew_status && transaction.knows_status() && !session.client.begin)
    session.client.status = transaction.status();
}

}  // namespace rowstash::session
