// What a client owes its server connection: the difference between the two pictures, as commands.
#pragma once

#include "session/session.hpp"
#include "wire/own_reply.hpp"

namespace rowstash::session {

/// What the server connection is about to be used for.
enum class Need : std::uint8_t {
  settings,   ///< The client's settings must be known, and the connection must have them.
  own_query,  ///< It must have them, and the client's transaction.
  snapshot,   ///< And a snapshot, as the request's read would have taken it.
  request,    ///< And whatever the request names or asks about.
  parting,    ///< For another client. So all that only the server has must be read.
};

/// A few commands that are sent together, and whose replies the client does not get. No command depends on
/// the success of one that is sent with it, unless the failure of either leaves the same thing unknown.
struct Debt {
  enum class Kind : std::uint8_t {
    closes,
    reset,
    probe,
    settings,
    witness,
    insert_id,
    prepare,
    begin,
    savepoint,
    rollback,
    snapshot,
    types,
    text_swap,
    text_swap_back,
    diagnostics,
    warnings,
    counts,
    last_values,
    hold_test,
  };

  Kind kind = Kind::closes;
  std::vector<std::string> commands;  ///< Their payloads.
  /// The settings that they lead to. Null if only a probe can tell.
  SettingsPtr settings;
  std::shared_ptr<const Witness> witness;  ///< That they turn on. Null if they turn it off.
  std::string rewritten;                   ///< The text that is prepared, if that is not the source.
};

/// Nothing once the connection is fit for the need. Only confirm() lessens what is owed.
std::optional<Debt> next_debt(Session& session, Need need);

struct Payment {
  enum class Kind : std::uint8_t {
    as_told,
    otherwise,  ///< What was learnt must be forgotten.
    failed,     ///< The request gets the error, and is not sent.
    refused,    ///< The same, and the client's connection must end, as it was told what is not so.
  };
  Kind kind = Kind::as_told;
  wire::Error error;
};
/// Takes the replies to a debt's commands, which were sent at that moment.
Payment confirm(Session& session, const Debt& debt, std::span<wire::OwnReply> replies, cache::Moment sent,
                cache::Time now);

/// After a prepare has failed with this error: whether to pay what is then owed and send it again. That is so
/// if the server had no room, and the connection keeps statements that it can close.
bool makes_room_to_prepare(Session& session, std::uint16_t error, cache::Time now);

/// After any command of the proxy's own. It changes what the server has confirmed, and not what was told.
void after_own_command(Session& session, Transaction::Own command, const wire::Outcome& outcome,
                       cache::Moment sent, std::optional<cache::Time> pinned = {});
/// Whether the server should be asked if it is inside BEGIN, as its flags may not show that.
bool is_hold_in_doubt(const Transaction& transaction);

}  // namespace rowstash::session
