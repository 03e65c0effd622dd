#include "mysql/catalog_keeper.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "mysql/catalog_loader.hpp"

namespace rowstash::mysql {

class CatalogKeeper::State {
 public:
  explicit State(FollowedServer& server) : server_(server) {
    installed_ = load();
    thread_ = std::thread([this] { run(); });
  }

  ~State() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
      if (connection_) connection_->interrupt();
    }
    wake_.notify_one();
    thread_.join();
  }

  Snapshot current() const {
    const std::lock_guard lock(mutex_);
    return {installed_, version_.load()};
  }

  std::uint64_t version() const { return version_.load(); }

  void retire() {
    const std::lock_guard lock(mutex_);
    ++retirements_;
    wanted_ = false;
    if (!installed_) return;
    discarded_ = std::move(installed_);
    ++version_;
  }

  void reload() {
    const std::lock_guard lock(mutex_);
    wanted_ = true;
    wake_.notify_one();
  }

  void watch(policy::Duration interval, std::function<void()> changed) {
    const std::scoped_lock lock(calling_, mutex_);
    interval_ = changed ? interval : policy::Duration::zero();
    next_look_ = Clock::now() + interval;
    changed_ = std::move(changed);
    wake_.notify_one();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr policy::Duration retry_pause{250};
  /// Looking takes at most about this share of the time, however large the catalog.
  static constexpr int rest_per_look = 20;

  void set_connection(std::unique_ptr<Connection> connection) {
    const std::lock_guard lock(mutex_);
    connection_.swap(connection);
    if (connection_ && stopping_) connection_->interrupt();
  }

  sql::CatalogPtr load() {
    if (connection_ && connection_->facts()->identity == server_.facts()->identity) {
      try {
        return load_catalog(*connection_);
      } catch (const Error& error) {
        // The server closes idle connections, and global grants apply only from the next login.
        spdlog::debug("the catalog needs a new connection: {}", error.what());
        set_connection(nullptr);
        if (stopping_) throw;
      }
    }
    set_connection(server_.connect({.read = std::chrono::minutes(5)}));
    try {
      return load_catalog(*connection_);
    } catch (const Error&) {
      set_connection(nullptr);
      throw;
    }
  }

  /// Null on a failure, each cause of which is logged once.
  sql::CatalogPtr try_load() {
    try {
      sql::CatalogPtr loaded = load();
      if (!std::exchange(failure_, {}).empty()) spdlog::info("the catalog can be loaded again");
      return loaded;
    } catch (const std::exception& error) {
      if (!stopping_ && std::exchange(failure_, error.what()) != error.what())
        spdlog::warn("cannot load the catalog, and will keep trying: {}", error.what());
      return nullptr;
    }
  }

  void run() {
    pthread_setname_np(pthread_self(), "catalog");
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      const bool watching = interval_ != policy::Duration::zero() && installed_;
      if (wanted_ || (watching && Clock::now() >= next_look_))
        load_once(lock);
      else if (watching)
        wake_.wait_until(lock, Clock::time_point(next_look_));
      else
        wake_.wait(lock);
    }
  }

  void load_once(std::unique_lock<std::mutex>& lock) {
    const bool asked = std::exchange(wanted_, false);
    const std::uint64_t retirements = retirements_;
    const sql::CatalogPtr before = installed_;
    sql::CatalogPtr old = std::move(discarded_);
    lock.unlock();
    old.reset();
    const Clock::time_point began = Clock::now();
    sql::CatalogPtr loaded = try_load();
    const bool failed = !loaded;
    if (loaded && before && *loaded == *before) loaded.reset();
    if (loaded && !asked) {
      const std::lock_guard calling(calling_);
      if (changed_ && current().catalog) changed_();
      loaded.reset();
    }
    lock.lock();
    next_look_ = Clock::now() + std::max<Clock::duration>(interval_, (Clock::now() - began) * rest_per_look);

    if (retirements != retirements_) return;  // It may have missed that change.
    if (failed) {
      wanted_ |= asked;
      wake_.wait_for(lock, retry_pause, [this] { return stopping_.load(); });
    } else if (loaded) {
      installed_ = std::move(loaded);
      ++version_;
    }
  }

  FollowedServer& server_;
  std::string failure_;  ///< The loading thread's.

  std::mutex calling_;  ///< Guards changed_, also while it runs.
  std::function<void()> changed_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::unique_ptr<Connection> connection_;  ///< Only the loading thread replaces it, so it reads it unlocked.
  sql::CatalogPtr installed_;
  sql::CatalogPtr discarded_;  ///< Freeing a large catalog takes a while, which an I/O thread cannot spare.
  std::uint64_t retirements_ = 0;
  bool wanted_ = false;
  policy::Duration interval_{};
  Clock::time_point next_look_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;

  /// Every statement reads it, so it shares its cache line with nothing that is written.
  alignas(64) std::atomic<std::uint64_t> version_ = 1;
};

CatalogKeeper::CatalogKeeper(const policy::MysqlUrl& url, const policy::Tls& tls)
    : server_(url, tls), state_(std::make_unique<State>(server_)) {}

CatalogKeeper::~CatalogKeeper() = default;

CatalogKeeper::Snapshot CatalogKeeper::current() const {
  return state_->current();
}

std::uint64_t CatalogKeeper::version() const {
  return state_->version();
}

void CatalogKeeper::retire() {
  state_->retire();
}

void CatalogKeeper::reload() {
  state_->reload();
}

void CatalogKeeper::watch(policy::Duration interval, std::function<void()> changed) {
  state_->watch(interval, std::move(changed));
}

}  // namespace rowstash::mysql
