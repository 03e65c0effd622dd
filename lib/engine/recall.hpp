// Learn, then defer: the first time, a command goes to the server, and after that the proxy gives its reply.
#pragma once

#include <variant>

#include "engine/hits.hpp"
#include "session/debts.hpp"
#include "session/lesson.hpp"

namespace rowstash::engine {

/// The client gets these bytes, and the server nothing for now.
struct Recalled {
  std::string reply;
};

/// The command goes to the server.
struct ToLearn {
  session::Local kind = session::Local::none;
  session::LessonPtr known;  ///< Its effect, if only the moment or `verify` keeps it from being owed.
  cache::Entry entry;        ///< For the lesson.
  std::uint16_t status = 0;  ///< Before it, as is the next.
  std::uint32_t surprises = 0;
};

/// For the understood request. Nothing if its outcome does not follow from the connection's state.
std::variant<std::monostate, Recalled, ToLearn> recall(session::Session& session, ThreadState& thread,
                                                       cache::Time now);

/// After the reply to a ToLearn. Gives whether it can be learnt, once the session knows its settings.
bool is_learnable(session::Session& session, const ToLearn& asked, const wire::Outcome& outcome);
void learn(session::Session& session, SharedState& shared, ToLearn asked, std::string reply,
           const wire::Outcome& outcome);

/// After a login, gives the session the settings that the last such login led to, if that was within max_lag.
void recall_start(session::Session& session, ThreadState& thread, cache::Time now);
/// Confirms a debt, and learns or forgets by what its replies show.
session::Payment on_paid(session::Session& session, ThreadState& thread, const session::Debt& debt,
                         std::span<wire::OwnReply> replies, cache::Moment sent, cache::Time now);

}  // namespace rowstash::engine
