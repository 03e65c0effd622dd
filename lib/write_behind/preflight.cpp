#include "write_behind/preflight.hpp"

#include <fmt/format.h>

#include "write_behind/journal.hpp"
#include "write_behind/scripts.hpp"

namespace rowstash::write_behind {
namespace {

io::Task<> check_redis(Queue& queue, io::Time deadline, std::vector<std::string>& warnings) {
  QueueStatus status = co_await inspect(queue);
  while (status.failure && status.failure->outcome != ScriptOutcome::foreign && io::Clock::now() < deadline) {
    co_await io::sleep(std::chrono::milliseconds(100));
    status = co_await inspect(queue);
  }
  if (status.failure)
    throw std::runtime_error("it needs Redis 7 or later, and cannot use this one: " + status.failure->cause);
  if (!status.fault.empty()) throw std::runtime_error(status.fault);
  const auto setting = co_await queue.fsync_setting();
  if (setting == "always") co_return;
  warnings.push_back(fmt::format(
      "Redis's appendfsync is {}, so a crash of its machine can lose {} of acknowledged changes; with "
      "appendfsync always it loses none",
      setting.value_or("not known"),
      setting == "everysec" ? "the last two seconds" : "half a minute or more"));
}

}  // namespace

io::Task<QueueStatus> inspect(Queue& queue) {
  const ScriptArguments none;
  const ScriptReply step = co_await queue.run(scripts::inspect, none);
  if (step.outcome != ScriptOutcome::done) co_return QueueStatus{step};
  QueueStatus status{.depth = step.number(0),
                     .dead = step.number(2),
                     .age = static_cast<double>(step.number(1)) / 1e6,
                     .worker = step.text(3)};
  const std::string& policy = step.text(5);
  if (step.text(4) != "1")
    status.fault = "Redis keeps no append-only file, so a restart would lose the queue: set appendonly yes";
  else if (policy != "noeviction" && !policy.starts_with("volatile-"))
    status.fault = fmt::format(
        "Redis's maxmemory-policy is {}, which could evict the queue: use noeviction or a volatile one",
        policy);
  co_return status;
}

std::vector<std::string> preflight(mysql::FollowedServer& server, Queue& queue,
                                   const sql::CatalogPtr& catalog, io::Time deadline) {
  std::vector<std::string> warnings;
  io::Loop().block_on(check_redis(queue, deadline, warnings));
  Journal journal(queue.settings().mysql, server);
  if (journal.variable("innodb_flush_log_at_trx_commit") % 2 != 1)
    warnings.emplace_back(
        "innodb_flush_log_at_trx_commit is not 1, so a crash of the server can lose changes that have left "
        "the "
        "queue");
  if (journal.variable("auto_increment_increment") != 1)
    warnings.emplace_back("auto_increment_increment is not 1, so inserts that need a key go to the server");
  for (const sql::TableName& listed : queue.settings().tables) {
    const std::string name = sql::quote_name(listed);
    const sql::Table* known = catalog->table(listed.schema, listed.name);
    if (known == nullptr) {
      warnings.push_back(fmt::format("the table {} does not exist", name));
      continue;
    }
    const ListedTable table(*catalog, *known);
    if (!table.key.empty()) journal.check_grants(table.name, table.fields[table.key.front()].name);
    if (!table.update_obstacle.empty())
      warnings.push_back(fmt::format("updates of {} go to the server: {}", name, table.update_obstacle));
    if (!table.insert_obstacle.empty())
      warnings.push_back(fmt::format("inserts into {} go to the server: {}", name, table.insert_obstacle));
  }
  return warnings;
}

}  // namespace rowstash::write_behind
