#include "engine/refusals.hpp"

#include <fmt/format.h>

#include "policy/config.hpp"
#include "session/deferral.hpp"
#include "session/sharing.hpp"
#include "session/understanding.hpp"

namespace rowstash::engine {

bool can_move_on(const session::Session& session) {
  const session::Tie tie = session::tie_of(session);
  return (!binds(tie) || tie == session::Tie::transaction) && session.client.basis != session::Basis::changed;
}

bool can_stay_for_hits(const session::Session& session, const ServerLoss& loss,
                       const policy::Config& config) {
  return config.longest_if_down.count() > 0 && !loss.in_transaction &&
         !session.server.transaction.is_held() && !session.client.holdings.locks.any();
}

bool may_retry_in_outage(const session::Session& session, bool had_transaction,
                         const policy::Config& config) {
  const session::Request& request = session.request;
  return config.longest_if_down.count() > 0 && !had_transaction && !request.arrival.contact_lost &&
         (request.may_be_cached() || session::local_kind(request) != session::Local::none);
}

std::optional<wire::Error> Refusals::on_lost(session::Session& session, const ServerLoss& loss) {
  const session::Transaction& transaction = session.server.transaction;
  const bool had_one =
      transaction.is_open() || transaction.has_pending_setting() ||
      (transaction.is_held() && !transaction.has_autocommit() && transaction.savepoints() == 0);
  const bool loses_transaction = loss.in_transaction || had_one;
  const sql::Analysis* statement = loss.in_command ? &session.request.shape->analysis : nullptr;
  if (loses_transaction) session::lose_transaction(session.client);
  session::lose_server(session);

  const bool may_have_committed =
      statement != nullptr &&
      (!loss.in_transaction || statement->writes.immediate || statement->has(sql::ends_transaction));
  if (may_have_committed)
    owed_ = {.message = fmt::format(
                 "Rowstash: lost the server ({}); the statement may or may not have taken effect", loss.why)};
  else if (loses_transaction)
    owed_ = {
        1213, "40001",
        fmt::format(
            "Rowstash: lost the server ({}), which rolled the transaction back; try restarting transaction",
            loss.why)};
  return loss.in_command ? std::exchange(owed_, std::nullopt) : std::nullopt;
}

std::optional<wire::Error> Refusals::take(session::Session& session, session::Shapes& shapes) {
  const session::Request& request = session.request;
  const bool executes = request.is_statement() || request.command == wire::Command::bulk_execute;
  if (request.command == wire::Command::reset_connection) owed_.reset();
  if (owed_ && executes) {
    session::understand(session, shapes);
    std::optional<wire::Error> error = std::exchange(owed_, std::nullopt);
    if (request.shape->analysis.kind != sql::Kind::finish || !request.starts_with("rollback")) return error;
  }
  if (request.prepared != nullptr && request.prepared->failure) {
    // More long data is dropped, and the error waits for the execute.
    if (request.command == wire::Command::long_data) return request.prepared->failure;
    if (executes) return std::exchange(request.prepared->failure, std::nullopt);
    request.prepared->failure.reset();
  }
  if (!session.login.is_pooled || request.runs() ||
      session.client.prepared.all().size() < max_pooled_statements)
    return std::nullopt;
  return wire::Error{1461, "42000",
                     fmt::format("Rowstash: a pool's client can have at most {} prepared statements",
                                 max_pooled_statements)};
}

}  // namespace rowstash::engine
