#include "write_behind/admin.hpp"

#include <fmt/format.h>

#include "write_behind/forms.hpp"
#include "write_behind/preflight.hpp"
#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {
namespace {

shortcut::Report list_letters(Journal& journal) {
  shortcut::Report report{{"id", "refused_at", "error", "change"}};
  for (const DeadLetter& letter : journal.dead_letters()) {
    const auto change = QueuedWrite::from_fields(letter.entry.position, letter.entry.fields);
    report.rows.push_back({fmt::to_string(letter.entry.position), letter.refused_at, letter.error,
                           change ? change->describe() : pack_fields(letter.entry.fields)});
  }
  return report;
}

}  // namespace

QueueAdmin::QueueAdmin(mysql::FollowedServer& server, Queue& queue, Fences& fences, changes::ChangeLog& log,
                       io::Loop& loop, std::string worker)
    : queue_(queue), fences_(fences), log_(log), loop_(loop), server_(server), worker_(std::move(worker)) {}

io::Task<QueueAdmin::Reply> QueueAdmin::run(std::span<const std::string> words) {
  if (words.empty()) co_return co_await show();
  if (words.size() == 1 && words[0] == "FLUSH") co_return co_await flush();
  if (words.size() == 1 && words[0] == "DEAD") {
    const Job job = list_letters;
    co_return co_await with_journal(job);
  }
  if (words.size() == 2 && (words[0] == "RETRY" || words[0] == "DROP")) {
    const auto position = words[1] == "ALL" ? std::nullopt : std::optional(integer_in(words[1]));
    if (position.value_or(1) > 0) co_return co_await retry_or_drop(words[0] == "RETRY", position);
  }
  co_return wire::Error{1064, "42000",
                        "Rowstash: expected ROWSTASH QUEUE [DEAD | FLUSH | RETRY id|ALL | DROP id|ALL]"};
}

io::Task<QueueAdmin::Reply> QueueAdmin::show() {
  const QueueStatus status = co_await inspect(queue_);
  if (status.failure) co_return status.failure->error();
  const auto fsync = co_await queue_.fsync_setting();
  const char* worker = status.worker.empty()      ? "none"
                       : status.worker == worker_ ? "this proxy"
                                                  : "another proxy";
  shortcut::Report report{{"depth", "age_seconds", "dead_letters", "worker", "appendfsync", "fault"}};
  report.rows.push_back({fmt::to_string(status.depth), fmt::format("{:.3f}", status.age),
                         fmt::to_string(status.dead), worker, fsync.value_or("unknown"), status.fault});
  co_return report;
}

io::Task<QueueAdmin::Reply> QueueAdmin::flush() {
  const std::uint64_t holder = ++last_holder_;
  const auto error = co_await fences_.drain(holder, any_row);
  if (error) co_return *error;
  co_await fences_.lift(holder);
  co_return co_await show();
}

io::Task<QueueAdmin::Reply> QueueAdmin::retry_or_drop(bool retries, std::optional<QueuePosition> position) {
  const std::uint64_t holder = ++last_holder_;
  if (retries) {
    const auto error = co_await fences_.drain(holder, any_row);
    if (error) co_return *error;
  }
  const Job job = [retries, position](Journal& journal) {
    const Journal::Tally tally = retries ? journal.retry(position) : journal.drop(position);
    shortcut::Report report{{retries ? "applied" : "dropped", "refused_again", "dead_letters"}};
    report.rows.push_back(
        {fmt::to_string(tally.removed), fmt::to_string(tally.refused), fmt::to_string(journal.count_dead())});
    return report;
  };
  // A letter's table may have gained triggers, or left the configuration.
  const sql::Writes writes{.everything = true};
  const auto ticket = co_await log_.expect(writes);
  Reply reply = co_await with_journal(job);
  co_await log_.commit(ticket, writes, false, changes::ChangeLog::Ok::after_log);
  co_await fences_.lift(holder);
  if (const auto* report = std::get_if<shortcut::Report>(&reply)) {
    ScriptArguments count;
    count.add(report->rows[0].back());
    co_await queue_.run(scripts::count_dead, count);
  }
  co_return reply;
}

io::Task<QueueAdmin::Reply> QueueAdmin::with_journal(Job job) {
  const std::function<Reply()> work = [job = std::move(job), url = queue_.settings().mysql,
                                       &server = server_]() -> Reply {
    try {
      Journal journal(url, server);
      return job(journal);
    } catch (const std::exception& error) {
      return wire::Error{.message = fmt::format("Rowstash: cannot reach the dead letters: {}", error.what())};
    }
  };
  co_return co_await io::ask_loop(loop_, work);
}

}  // namespace rowstash::write_behind
