// What the server must be asked before a request can be judged.
#pragma once

#include "session/session.hpp"
#include "wire/own_reply.hpp"

namespace rowstash::session {

enum class Question : std::uint8_t {
  none,
  // Paying the debts for Need::settings, or for Need::own_query, answers these two.
  settings,
  hold,
  // These have a query of their own.
  temporary_table,
  cluster,
};

/// For the understood request. Understand it again after the answer.
Question open_question(const Session& session);
std::string query_for(const Session& session, Question question);
void on_answer(Session& session, Question question, const wire::OwnReply& reply, cache::Time now);

}  // namespace rowstash::session
