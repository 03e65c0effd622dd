#include "write_behind/queue_worker.hpp"

#include <spdlog/spdlog.h>

#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {
namespace {

constexpr std::size_t page_size = 200, max_batch_bytes = 8 << 20;  // The last page may pass that.
constexpr std::chrono::seconds worker_lease{2};
constexpr std::chrono::milliseconds working_poll{10}, standby_poll{200};

}  // namespace

/// What a batch has touched.
struct QueueWorker::Touched {
  Touched(std::span<const QueueEntry> entries, const std::set<QueuePosition>& refused) {
    std::set<sql::TableName> tables;
    for (const QueueEntry& entry : entries) {
      const auto change = QueuedWrite::from_fields(entry.position, entry.fields);
      if (!change) continue;
      tables.insert(change->table);
      rows.insert(change->row);
      if (refused.contains(entry.position)) spoilt.emplace(table_id(change->table), change->row);
    }
    writes.tables.assign(tables.begin(), tables.end());
  }

  sql::Writes writes;
  std::set<std::string> rows;
  std::set<std::pair<std::string, std::string>> spoilt;  ///< A table and a row whose hash is wrong.
};

QueueWorker::QueueWorker(mysql::FollowedServer& server, Queue& queue, changes::ChangeLog& log)
    : queue_(queue), log_(log), name_(queue.new_token()), journal_(queue.settings().mysql, server) {
  thread_.spawn(run());
}

io::Task<> QueueWorker::run() {
  ScriptArguments me, claim;
  me.add(name_);
  claim.add(name_).add(worker_lease).add(queue_.settings().interval).count(queue_.settings().batch);
  // After any failure, Redis and the server may disagree although the queue is empty.
  bool in_doubt = true;
  std::string last_failure;
  while (!resigned_) {
    const std::uint64_t awaited = queue_.awaited().value();
    const ScriptReply step = co_await queue_.run(scripts::claim, claim);
    if (step.outcome != ScriptOutcome::done && step.outcome != ScriptOutcome::wait) {
      in_doubt = true;
      co_await io::sleep(standby_poll);
      continue;
    }
    if (step.outcome == ScriptOutcome::wait && !in_doubt) {
      co_await queue_.awaited().reach(awaited + 1, io::Clock::now() + working_poll);
      continue;
    }
    try {
      co_await round();
      in_doubt = false;
      if (!std::exchange(last_failure, {}).empty()) spdlog::info("the write-behind queue is draining again");
    } catch (const std::exception& error) {
      journal_.close();
      in_doubt = true;
      ++counts_.failures;
      if (std::exchange(last_failure, error.what()) != error.what())
        spdlog::warn("the write-behind queue is held up, and will be tried again: {}", error.what());
    }
    if (!in_doubt) continue;
    // The fault may be this proxy's alone.
    co_await queue_.run(scripts::resign, me);
    co_await io::sleep(2 * standby_poll);
  }
  co_await queue_.run(scripts::resign, me);
  stopped_.raise(1);
}

io::Task<> QueueWorker::resign() {
  resigned_ = true;
  co_await stopped_.reach(1, queue_.deadline());
}

io::Task<ScriptReply> QueueWorker::require(const redis::Script& script, const ScriptArguments& words) {
  ScriptReply step = co_await queue_.run(script, words);
  if (step.outcome != ScriptOutcome::done)
    throw std::runtime_error("Redis: " + (step.cause.empty() ? "the queue's keys are gone" : step.cause));
  co_return step;
}

io::Task<std::vector<QueueEntry>> QueueWorker::take(QueuePosition after, QueuePosition last, std::size_t most,
                                                    std::size_t most_bytes) {
  std::vector<QueueEntry> entries;
  for (std::size_t bytes = 0; entries.size() < most && bytes < most_bytes; after = entries.back().position) {
    const std::size_t count = std::min(page_size, most - entries.size());
    redis::Reply page = co_await queue_.range(after, last, count);
    if (page.failed()) throw std::runtime_error("Redis: " + page.text);
    for (redis::Reply& item : page.elements) {
      const std::string& id = item.elements.at(0).text;
      QueueEntry& entry = entries.emplace_back(QueueEntry{integer_in(id.substr(0, id.find('-')))});
      entry.fields.reserve(item.elements.at(1).elements.size());
      for (redis::Reply& field : item.elements.at(1).elements)
        bytes += entry.fields.emplace_back(std::move(field.text)).size();
    }
    if (page.elements.size() < count) break;
  }
  co_return entries;
}

void QueueWorker::report_loss(std::string_view standing) {
  if (standing == "level" || standing == "unfinished") return;
  ++counts_.losses;
  if (standing == "ahead")
    spdlog::error("the server has lost commits, and the write-behind changes in them are gone");
  else
    spdlog::error("Redis has lost {} of its data: write-behind changes that were still queued may be gone",
                  standing == "emptied" ? "all" : "some");
}

io::Task<> QueueWorker::round() {
  const QueuePosition committed = journal_.begin();
  ScriptArguments request;
  request.count(committed);
  const ScriptReply compared = co_await require(scripts::compare, request);
  report_loss(compared.text(0));
  // Unless they are level, this round only brings Redis and the server to one position. Its entries are then
  // those that a worker committed, and may not have told the cache of.
  const bool is_level = compared.text(0) == "level";
  QueuePosition position = std::max(committed, compared.number(1));
  std::vector<QueueEntry> entries;
  if (is_level) {
    entries = co_await take(position, INT64_MAX, queue_.settings().batch, max_batch_bytes);
    if (!entries.empty()) position = entries.back().position;
  } else {
    entries = co_await take(0, position, SIZE_MAX, SIZE_MAX);
  }

  std::set<QueuePosition> refused;
  if (is_level && !entries.empty()) refused = journal_.apply(entries);
  ScriptArguments dead;
  if (!is_level || entries.empty() || !refused.empty()) dead.count(journal_.count_dead());
  Touched touched(entries, refused);
  touched.writes.add(journal_.own_writes());

  if (entries.empty() && position == committed) {
    journal_.roll_back();
  } else {
    const auto ticket = co_await log_.expect(touched.writes);
    std::exception_ptr failure;
    try {
      journal_.commit(position);
    } catch (const mysql::QueryError&) {
      failure = std::current_exception();
    }
    co_await log_.commit(ticket, touched.writes, false, changes::ChangeLog::Ok::after_log);
    if (failure) std::rethrow_exception(failure);
    ++counts_.commits;
    if (is_level) counts_.applied += entries.size() - refused.size();
  }
  if (!refused.empty())
    spdlog::error("the server refused {} write-behind changes: see ROWSTASH QUEUE DEAD", refused.size());

  if (!dead.all().empty()) co_await require(scripts::count_dead, dead);
  ScriptArguments finish;
  finish.count(position).add(queue_.settings().idle).count(is_level ? 0 : 1);
  finish.count(touched.spoilt.size());
  for (const auto& row : touched.spoilt) finish.add(row.first).add(row.second);
  finish.count(touched.rows.size());
  for (const std::string& row : touched.rows) finish.add(row);
  co_await require(scripts::finish, finish);
}

}  // namespace rowstash::write_behind
