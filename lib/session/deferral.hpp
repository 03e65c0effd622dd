// Which commands the proxy may answer from a lesson, and what the client has then been told.
#pragma once

#include "session/lesson.hpp"
#include "session/session.hpp"

namespace rowstash::session {

/// The kind of the understood request, whatever state its connection is in.
Local local_kind(const Request& request);
/// The same, if its outcome follows from the connection's state.
Local local_now(const Session& session);
/// Whether the reply to a change of schema carries the count of the last statement's warnings.
bool repeats_warning_count(const Session& session);
/// That state and the request.
void lesson_key(const Session& session, Local kind, std::string& out);
/// Whether the server can be told of the request later, or never.
bool can_owe(const Session& session, Local kind, const Lesson& lesson);

/// The client gets the lesson's reply.
void on_recalled(Session& session, Local kind, const Lesson& lesson, cache::Time now);
/// The server has run the request after all, so both pictures have the lesson's settings.
void on_relayed_as_learnt(Session& session, const Lesson& lesson);
/// A client takes the settings that another's login led to. Without a pool, that holds until then.
void on_start_recalled(Session& session, const Lesson& lesson, cache::Time trusted_until);

}  // namespace rowstash::session
