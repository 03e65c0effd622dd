#include "write_behind/background.hpp"

#include <spdlog/spdlog.h>

namespace rowstash::write_behind {
namespace {

constexpr std::chrono::milliseconds watch_interval{250};

/// Making the journal's tables is DDL, and nothing is queued while there is no catalog.
io::Task<> renew_catalog(mysql::CatalogKeeper& catalog, changes::ChangeLog& log, io::Time deadline) {
  const sql::Writes ddl{.everything = true, .definitions = true};
  const auto ticket = co_await log.expect(ddl);
  co_await log.commit(ticket, ddl, false);
  while (!catalog.current().catalog && io::Clock::now() < deadline)
    co_await io::sleep(std::chrono::milliseconds(5));
}

std::string queue_name(const policy::Config& config, mysql::CatalogKeeper& catalog, changes::ChangeLog& log) {
  const policy::WriteBehind settings = config.write_behind.value_or(policy::WriteBehind{});
  Journal journal(settings.mysql, config.tls);
  if (journal.make_tables())
    io::Loop().block_on(renew_catalog(catalog, log, io::Clock::now() + settings.max_wait));
  return journal.queue_name();
}

Queue& checked(const policy::Config& config, Queue& queue) {
  for (const std::string& warning : preflight(config, queue, queue.deadline()))
    spdlog::warn("write-behind: {}", warning);
  return queue;
}

}  // namespace

Background::Background(const policy::Config& config, mysql::CatalogKeeper& catalog, changes::ChangeLog& log)
    : queue(config, queue_name(config, catalog, log)),
      loader(config, catalog, checked(config, queue)),
      worker(config, queue, log),
      admin(config, queue, fences, log, loader.loop(), worker.name()) {
  if (queue.settings().preload) io::Loop().block_on(preload());
  watcher_.spawn(watch());
  watcher_.spawn(follow_definitions());
}

io::Task<std::optional<wire::Error>> Background::drain() {
  std::vector<Claim> claims;
  for (const sql::TableName& table : queue.settings().tables) claims.push_back({table_id(table)});
  Fences::Passage passage = co_await fences.pass(UINT64_MAX, std::move(claims), queue.deadline());
  co_return std::move(passage.error);
}

io::Task<> Background::preload() {
  co_await drain();
  const ListedTablesPtr definitions = loader.definitions();
  for (const ListedTablePtr& table : definitions->tables) {
    const std::size_t count = co_await loader.preload(table);
    spdlog::info("write-behind: preloaded {} rows of {}", count, mysql::quote_name(table->name));
  }
}

io::Task<> Background::leave() {
  const auto error = co_await drain();
  if (error) spdlog::warn("write-behind: changes may be left in the queue, for the next proxy to apply");
  co_await worker.resign();
}

QueueStatus Background::status() const {
  const std::lock_guard lock(mutex_);
  return status_;
}

io::Task<> Background::watch() {
  for (;;) {
    co_await io::sleep(watch_interval);
    co_await fences.renew();
    QueueStatus status = co_await inspect(queue);
    if (status.failure) continue;
    if (is_fit_.exchange(status.fault.empty()) && !status.fault.empty())
      spdlog::error("write-behind sends every write to the server for now: {}", status.fault);
    const std::lock_guard lock(mutex_);
    status_ = std::move(status);
  }
}

io::Task<> Background::follow_definitions() {
  for (;;) {
    co_await io::sleep(watch_interval);
    co_await loader.current_definitions();
  }
}

}  // namespace rowstash::write_behind
