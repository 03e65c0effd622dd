#include "changes/server_watch.hpp"

#include <utility>

namespace rowstash::changes {
namespace {

constexpr std::chrono::seconds between_catalog_loads{10};
constexpr std::chrono::milliseconds between_restart_checks{200};

}  // namespace

void ServerWatch::tell() {
  const std::lock_guard lock(mutex_);
  changed_(run_.identity);
}

ServerWatch::ServerWatch(const policy::Config& config, mysql::CatalogKeeper& catalog, ServerRun run,
                         std::function<void(const std::string&)> changed)
    : catalog_(catalog), changed_(std::move(changed)), run_(std::move(run)), thread_(config, quick_timeouts) {
  catalog.watch(between_catalog_loads, [this] { tell(); });
  // A crash may undo commits, and clients may be back before this connection is: so its loss counts too.
  thread_.start(
      "server-watch", [this](mysql::Connection& connection) { watch(connection); },
      [this](const std::exception&) {
        if (std::exchange(connected_, false)) tell();
      });
}

ServerWatch::~ServerWatch() {
  catalog_.watch({}, nullptr);
}

void ServerWatch::watch(mysql::Connection& connection) {
  auto run = read_server_run(connection);
  connected_ = true;
  std::unique_lock lock(mutex_);
  std::swap(run, run_);
  const bool differs = run != run_;
  lock.unlock();
  if (differs) tell();
  while (thread_.rest(std::chrono::steady_clock::now() + between_restart_checks)) connection.query("DO 0");
}

}  // namespace rowstash::changes
