#include "backend/pools.hpp"

#include "backend/lease.hpp"

namespace rowstash::backend {

Pools::Pools(PoolServer server) : server_(std::move(server)) {
  server_.greeted = [this](const std::string& payload, std::uint64_t moves) {
    const std::lock_guard lock(mutex_);
    if (moves < greeted_at_move_) return;
    greeting_ = payload;
    greeted_at_move_ = moves;
  };
}

void Pools::configure(const policy::Config& config, const io::TlsContext& server_tls) {
  const std::lock_guard lock(mutex_);
  removed_.insert(removed_.end(), pools_.begin(), pools_.end());
  pools_.clear();
  for (const policy::PoolSettings& settings : config.pools) {
    PoolSetup setup{settings, server_tls, config.login_timeout, config.proxy_protocol};
    const auto known = std::ranges::find(removed_, settings.user, &Pool::user);
    if (known == removed_.end()) {
      pools_.push_back(std::make_shared<Pool>(server_, std::move(setup)));
    } else {
      (*known)->configure(std::move(setup));
      pools_.push_back(*known);
      removed_.erase(known);
    }
  }
}

PoolPtr Pools::find(std::string_view user) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(pools_, user, &Pool::user);
  return found == pools_.end() ? nullptr : *found;
}

std::vector<PoolPtr> Pools::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<PoolPtr> all = pools_;
  all.insert(all.end(), removed_.begin(), removed_.end());
  return all;
}

std::vector<PoolUsage> Pools::usage() const {
  std::vector<PoolUsage> usage;
  for (const PoolPtr& pool : all()) usage.push_back(pool->usage());
  return usage;
}

// A server counts connections that leave after the greeting against their host, so this logs in.
io::Task<std::string> Pools::greeting(wire::Login::Use server_tls) {
  PoolPtr pool;
  {
    const std::lock_guard lock(mutex_);
    if (pools_.empty()) co_return std::string();
    if (!greeting_.empty() && greeted_at_move_ == server_.moves()) co_return greeting_;
    pool = pools_.front();
  }
  ServerConnection server;
  Lease lease(pool, server, {.capabilities = wire::capability::protocol_41, .tls = server_tls});
  const engine::LoginCase plain;
  const engine::LoginVerdict verdict = co_await lease.judge_login(plain, false);
  const std::lock_guard lock(mutex_);
  co_return greeting_.empty() ? verdict.reply : greeting_;
}

void Pools::sweep() {
  const cache::Time by = overlaps_ ? cache::Time::max() : cache::Clock::now();
  for (const PoolPtr& pool : all())
    for (auto& connection : pool->sweep(by)) dismiss(std::move(connection));
  const std::lock_guard lock(mutex_);
  std::erase_if(removed_,
                [](const PoolPtr& pool) { return pool.use_count() == 1 && pool->usage().idle == 0; });
}

void Pools::abandon_thread() {
  for (const PoolPtr& pool : all()) pool->sweep(cache::Time::max());
}

}  // namespace rowstash::backend
