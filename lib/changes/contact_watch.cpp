#include "changes/contact_watch.hpp"

#include <errmsg.h>
#include <mysqld_error.h>
#include <spdlog/spdlog.h>

#include "io/loop.hpp"

namespace rowstash::changes {
namespace {

constexpr std::chrono::milliseconds between_questions{100};
// A connection is given up in time to try another before the server counts as down.
constexpr std::chrono::seconds question_timeout = engine::Contact::longest_silence - std::chrono::seconds(1);

}  // namespace

ContactWatch::ContactWatch(mysql::FollowedServer& server, engine::Contact& contact)
    : contact_(contact),
      thread_(server, {{question_timeout, question_timeout, question_timeout}, between_questions}) {
  contact_.on_answer(cache::Clock::now());
  thread_.start(
      "contact-watch", [this](mysql::Connection& connection) { watch(connection); },
      [this](const std::exception& error) { on_failure(error); });
}

ContactWatch::~ContactWatch() {
  thread_.stop();
  contact_.on_answer({});
}

void ContactWatch::watch(mysql::Connection& connection) {
  is_connected_ = true;
  do {
    const cache::Time asked = cache::Clock::now();
    contact_.on_asked(asked);
    connection.ping();
    on_answer(asked);
  } while (thread_.rest(cache::Clock::now() + between_questions));
}

// One lost connection proves nothing, and a server that refuses a login is there.
void ContactWatch::on_failure(const std::exception& error) {
  const cache::Time now = cache::Clock::now();
  if (std::exchange(is_connected_, false)) return;
  const auto* const cause = dynamic_cast<const mysql::QueryError*>(&error);
  const unsigned code = cause != nullptr ? cause->code : 0;
  if ((code < CR_MIN_ERROR || code > CR_MAX_ERROR) && code != ER_SERVER_SHUTDOWN) return on_answer(now);
  contact_.on_unreachable(now);
  if (!std::exchange(said_down_, true))
    spdlog::warn("the server is down, so only what if_down allows is served: {}", error.what());
}

void ContactWatch::on_answer(cache::Time asked) {
  contact_.on_answer(asked);
  if (std::exchange(said_down_, false)) spdlog::info("the server is back");
}

// A server that is shutting down closes its connections one after another, so an early answer does not count.
io::Task<bool> turns_out_down(const engine::Contact& contact) {
  const cache::Time began = cache::Clock::now();
  for (cache::Time now = began; !contact.lost(now); now = cache::Clock::now()) {
    if (contact.answered() > began + between_questions || now > began + 2 * engine::Contact::longest_silence)
      co_return false;
    co_await io::sleep(std::chrono::milliseconds(5));
  }
  co_return true;
}

}  // namespace rowstash::changes
