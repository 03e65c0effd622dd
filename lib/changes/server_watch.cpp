#include "changes/server_watch.hpp"

#include <utility>

namespace rowstash::changes {
namespace {

constexpr std::chrono::seconds between_catalog_loads{10};
constexpr std::chrono::milliseconds between_restart_checks{200};

}  // namespace

void ServerWatch::Shared::tell() {
  const std::lock_guard lock(mutex);
  if (changed) changed(run.identity);
}

ServerWatch::ServerWatch(const policy::Config& config, mysql::CatalogKeeper& catalog, ServerRun run,
                         std::function<void(const std::string&)> changed)
    : worker_(config, quick_timeouts) {
  shared_->run = std::move(run);
  shared_->changed = std::move(changed);
  catalog.watch(between_catalog_loads, [shared = shared_] { shared->tell(); });
  // A crash may undo commits, and clients may be back before this connection is: so its loss counts too.
  worker_.start(
      "server-watch", [this](mysql::Connection& connection) { watch(connection); },
      [this](const std::exception&) {
        if (std::exchange(connected_, false)) shared_->tell();
      });
}

ServerWatch::~ServerWatch() {
  const std::lock_guard lock(shared_->mutex);
  shared_->changed = nullptr;
}

void ServerWatch::watch(mysql::Connection& connection) {
  auto run = read_server_run(connection);
  connected_ = true;
  std::unique_lock lock(shared_->mutex);
  std::swap(run, shared_->run);
  const bool differs = run != shared_->run;
  lock.unlock();
  if (differs) shared_->tell();
  while (worker_.rest(std::chrono::steady_clock::now() + between_restart_checks)) connection.query("DO 0");
}

}  // namespace rowstash::changes
