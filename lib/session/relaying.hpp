// What a client's command does to both pictures, when the server runs it.
#pragma once

#include "session/session.hpp"

namespace rowstash::session {

/// The request's statement as the server must get it, if it calls functions whose values only the proxy has.
std::optional<std::string> rewritten_text(const Session& session);
/// The request's payload as the server must get it, once the debts are paid. It may be in `scratch`.
std::string_view outgoing(Session& session, std::string& scratch);
/// Whether the request may start a transaction that reads.
bool may_open_snapshot(const Session& session);

/// Gives whether the request may commit the transaction's writes. `distrust_catalog`: DDL may be under way.
bool before_send(Session& session, cache::Moment now, bool distrust_catalog);
/// Gives whether those writes are now committed or undone. If so, publish and forget them.
bool after_reply(Session& session, const wire::Outcome& outcome, cache::Time now, bool distrust_catalog);
/// The request has not been sent, and gets an error: the proxy's, or the server's to a debt.
void after_refusal(Session& session, const wire::Error& error);

/// Ends the doubts that this catalog can end. It has heard of all DDL before the client's statements.
void resolve_doubts(Session& session, Shapes& shapes);

/// The client has been told that the request's statement is prepared.
const Prepared& note_prepared(Session& session, const wire::Outcome& outcome);
void note_assigned(ClientState& client, const sql::Analysis& statement);

}  // namespace rowstash::session
