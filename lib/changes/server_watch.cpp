#include "changes/server_watch.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "changes/invalidation.hpp"

namespace rowstash::changes {
namespace {

constexpr std::chrono::seconds between_catalog_loads{10};
constexpr std::chrono::milliseconds between_restart_checks{400};

}  // namespace

void ServerWatch::tell(const sql::Writes& writes) {
  const std::lock_guard lock(mutex_);
  changed_(run_.server, writes);
}

ServerWatch::ServerWatch(const LogServices& services, ServerRun run, Changed changed)
    : ledger_(services.ledger),
      catalog_(services.catalog),
      changed_(std::move(changed)),
      run_(std::move(run)),
      thread_(catalog_.server()) {
  catalog_.watch(between_catalog_loads, [this](const sql::Writes& writes) { tell(writes); });
  catalog_.server().on_move([this] {
    thread_.interrupt();
    tell(Invalidation::unknown().writes);
  });
  // A crash may undo commits, and clients may be back before this connection is: so its loss stops hits.
  thread_.start(
      "server-watch", [this](mysql::Connection& connection) { watch(connection); },
      [this](const std::exception&) {
        if (!std::exchange(is_lost_, true)) ledger_.pause_hits(cache::HitPause::contact);
      });
}

ServerWatch::~ServerWatch() {
  catalog_.server().on_move(nullptr);
  catalog_.watch({}, nullptr);
}

void ServerWatch::watch(mysql::Connection& connection) {
  auto run = read_server_run(connection);
  std::unique_lock lock(mutex_);
  std::swap(run, run_);
  const bool differs = run != run_;
  lock.unlock();
  if (differs || is_lost_) tell(Invalidation::unknown().writes);
  if (std::exchange(is_lost_, false)) ledger_.resume_hits(cache::HitPause::contact);
  // Asking MariaDB whether it is a node of a cluster shows as well that it is still there.
  const bool may_be_node = connection.facts()->has_variable("wsrep_on");
  do {
    set_refusal(read_refusal(connection));
    if (!may_be_node) connection.query("DO 0");
  } while (thread_.rest(std::chrono::steady_clock::now() + between_restart_checks));
}

void ServerWatch::set_refusal(const std::string& refusal) {
  if (std::exchange(refusing_, !refusal.empty()) == !refusal.empty()) return;
  if (refusing_) {
    ledger_.pause_hits(cache::HitPause::contact);
    spdlog::warn("no hits while {}", refusal);
    return;
  }
  // It has caught up with what the other nodes did meanwhile.
  tell(Invalidation::unknown().writes);
  ledger_.resume_hits(cache::HitPause::contact);
}

}  // namespace rowstash::changes
