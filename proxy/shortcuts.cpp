#include "paging/paging.hpp"
#include "proxy/services.hpp"
#include "ranking/ranking.hpp"
#include "write_behind/write_behind.hpp"

namespace rowstash::proxy {

std::vector<std::unique_ptr<shortcut::Shortcut>> make_shortcuts(Services& services) {
  const SetupPtr setup = services.setup();
  const policy::Config& config = setup->config;
  std::vector<std::unique_ptr<shortcut::Shortcut>> shortcuts;
  // No other may answer a read before the changes that were queued ahead of it are applied.
  shortcuts.push_back(write_behind::open(config, services.ledger, services.catalog, *services.log));
  // A ranking outlives the writes that would make a list stale, so it is asked before paging.
  shortcuts.push_back(ranking::open(
      config, {services.ledger, services.memory, services.catalog, *services.log, services.redis.get()}));
  shortcuts.push_back(paging::open(config, services.ledger, services.memory, services.store.get()));
  std::erase(shortcuts, nullptr);
  return shortcuts;
}

}  // namespace rowstash::proxy
