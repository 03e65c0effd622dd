#include "proxy/kill_switches.hpp"

#include <random>

namespace rowstash::proxy {

KillSwitches::Switch::Switch(KillSwitches& all, std::uint32_t id, io::Stream& client)
    : all_(all), id_(id), client_(client) {
  const std::lock_guard lock(all_.mutex_);
  all_.switches_[id_] = this;
}

KillSwitches::Switch::~Switch() {
  const std::lock_guard lock(all_.mutex_);
  const auto listed = all_.switches_.find(id_);
  if (listed != all_.switches_.end() && listed->second == this) all_.switches_.erase(listed);
}

void KillSwitches::Switch::set_pool(backend::PoolPtr pool) {
  const std::lock_guard lock(all_.mutex_);
  pool_.swap(pool);
}

// From a random start, a KILL that reaches the wrong proxy is unlikely to find a client there.
KillSwitches::KillSwitches() : last_id_(std::random_device()()) {}

std::uint32_t KillSwitches::new_id() {
  constexpr std::uint32_t own_ids = 0x8000'0000 - first_own_id;
  const std::lock_guard lock(mutex_);
  for (;;) {
    const std::uint32_t id = first_own_id + ++last_id_ % own_ids;
    if (!switches_.contains(id)) return id;
  }
}

std::optional<KillSwitches::Target> KillSwitches::aim(std::uint32_t id, std::uint64_t moves) {
  const std::lock_guard lock(mutex_);
  const auto listed = switches_.find(id);
  if (listed == switches_.end()) return std::nullopt;
  Switch& victim = *listed->second;
  ++under_way_;
  const std::uint64_t held = victim.held_.fetch_or(Switch::aimed_at);
  const bool is_in_reach = held >> 33 == moves && !victim.is_shielded_.load();
  return Target{is_in_reach ? static_cast<std::uint32_t>(held) : 0,
                victim.pool_,
                {this, [](KillSwitches* all) { --all->under_way_; }}};
}

void KillSwitches::interrupt(std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  auto listed = switches_.find(id);
  if (listed == switches_.end())
    listed = std::ranges::find_if(switches_, [id](const auto& one) {
      return static_cast<std::uint32_t>(one.second->held_.load()) == id;
    });
  if (listed != switches_.end() && id != 0) listed->second->gate_.raise(listed->second->gate_.value() + 1);
}

void KillSwitches::disconnect(std::uint32_t id) {
  interrupt(id);
  const std::lock_guard lock(mutex_);
  const auto listed = switches_.find(id);
  if (listed == switches_.end()) return;
  listed->second->loop_.post([this, id] {
    const std::lock_guard again(mutex_);
    const auto still = switches_.find(id);
    if (still != switches_.end() && &still->second->loop_ == &io::Loop::current())
      still->second->client_.close("killed");
  });
}

}  // namespace rowstash::proxy
