#include "write_behind/background.hpp"

#include <spdlog/spdlog.h>

namespace rowstash::write_behind {
namespace {

constexpr std::chrono::milliseconds watch_interval{250};
constexpr std::chrono::minutes max_catalog_wait{5};

/// Making the journal's tables is DDL, which no log but the binary one would hear of.
io::Task<> report_ddl(changes::ChangeLog& log) {
  const sql::Writes ddl{.everything = true, .definitions = true};
  const auto ticket = co_await log.expect(ddl);
  co_await log.commit(ticket, ddl, false, changes::ChangeLog::Ok::after_log);
}

std::string queue_name(const policy::Config& config, mysql::FollowedServer& server, changes::ChangeLog& log) {
  const policy::WriteBehind settings = config.write_behind.value_or(policy::WriteBehind{});
  Journal journal(settings.mysql, server);
  if (journal.make_tables()) io::Loop().block_on(report_ddl(log));
  return journal.queue_name();
}

sql::CatalogPtr await_catalog(const mysql::CatalogKeeper& keeper) {
  const io::Time deadline = io::Clock::now() + max_catalog_wait;
  for (; io::Clock::now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(5)))
    if (sql::CatalogPtr catalog = keeper.current().catalog) return catalog;
  throw std::runtime_error("the tables' definitions have not been read from the server");
}

Queue& checked(Queue& queue, mysql::CatalogKeeper& keeper) {
  for (const std::string& warning :
       preflight(keeper.server(), queue, await_catalog(keeper), queue.deadline()))
    spdlog::warn("write-behind: {}", warning);
  return queue;
}

}  // namespace

Background::Background(const policy::Config& config, mysql::CatalogKeeper& catalog, changes::ChangeLog& log)
    : catalogs(catalog),
      queue(config, queue_name(config, catalog.server(), log)),
      loader(config, catalog.server(), checked(queue, catalog)),
      worker(catalog.server(), queue, log),
      admin(catalog.server(), queue, fences, log, loader.loop(), worker.name()) {
  tables(await_catalog(catalog));
  if (queue.settings().preload) io::Loop().block_on(preload());
  watcher_.spawn(watch());
  watcher_.spawn(starts.watch(watch_interval));
}

io::Task<> Background::preload() {
  co_await fences.drain();
  const ListedTablesPtr listed = tables(nullptr);
  for (const ListedTablePtr& table : listed->tables) {
    const std::size_t count = co_await loader.preload(table);
    spdlog::info("write-behind: preloaded {} rows of {}", count, sql::quote_name(table->name));
  }
}

io::Task<> Background::leave() {
  const auto error = co_await fences.drain();
  if (error) spdlog::warn("write-behind: changes may be left in the queue, for the next proxy to apply");
  co_await worker.resign();
}

ListedTablesPtr Background::tables(const sql::CatalogPtr& catalog) const {
  const std::lock_guard lock(mutex_);
  if (catalog && (!tables_ || tables_->catalog != catalog))
    tables_ = std::make_shared<const ListedTables>(catalog, queue.settings().tables);
  return tables_;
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
    if (is_fit() && !status.fault.empty())
      spdlog::error("write-behind sends every write to the server for now: {}", status.fault);
    const std::lock_guard lock(mutex_);
    status_ = std::move(status);
  }
}

}  // namespace rowstash::write_behind
