// The change log of proxies that share Redis but have no binary log: a stream of the tables that they wrote.
#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>

#include "changes/in_flight.hpp"
#include "changes/logs.hpp"
#include "changes/polls.hpp"
#include "changes/server_watch.hpp"
#include "changes/stream_exchange.hpp"

namespace rowstash::changes {
namespace {

/// Finds when the statements that any proxy had in flight at some poll have all been published.
class LeaseWatch {
 public:
  struct Sighting {
    Polls::Number poll = 0;
    io::Time asked;
    Leases leases;
  };

  /// For a poll that read the stream to its end. Gives the last sighting that has nothing left in flight.
  std::optional<Sighting> add(Sighting sighting) {
    if (open_.size() == max_open) open_.pop_back();
    open_.push_back(std::move(sighting));
    const auto leases = open_.back().leases;
    const auto ended = [&](const Leases::value_type& old) {
      const auto lease = leases.find(old.first);
      return lease == leases.end() || lease->second.ended >= old.second.newest;
    };
    std::optional<Sighting> closed;
    while (!open_.empty() && std::all_of(open_[0].leases.begin(), open_[0].leases.end(), ended)) {
      closed = std::move(open_.front());
      open_.pop_front();
    }
    return closed;
  }

  bool has_long_write(io::Time now) const { return !open_.empty() && open_[0].asked + brief_write < now; }

 private:
  static constexpr std::size_t max_open = 64;
  std::deque<Sighting> open_;
};

/// One exchange with Redis is under way at a time, on a thread of its own. Each is a poll, and carries all
/// that the connections have asked for since the one before.
class StreamLog final : public ChangeLog {
 public:
  StreamLog(const LogServices& services, const ServerRun& run, std::string fault)
      : ledger_(services.ledger),
        catalog_(services.catalog),
        redis_(*services.redis),
        fault_(std::move(fault)),
        // A write waits twice, for its lease and for its append.
        patience_(services.config.redis_timeout / 2),
        idle_(std::clamp(services.config.cache.max_lag / 4, policy::Duration(1), policy::Duration(10))),
        lease_time_(services.config.cache.max_lag * 3 / 4),
        server_(run.server),
        polls_(services.ledger, cache::HitPause::change),
        publisher_(services.ledger, services.catalog) {
    loop_.spawn(follow());
    watch_.emplace(services, run, [this](cache::ServerId server, const sql::Writes& writes) {
      const std::lock_guard lock(mutex_);
      new_life_ |= std::exchange(server_, server) != server;
      unsent_.add(Invalidation::of(writes, ledger_.stamp()));
      const auto poll = ask();
      if (writes.everything) polls_.pause_hits_until(poll);
    });
    // The lease of a proxy that was killed runs out meanwhile, so none of its commits is missed.
    await_at_start([this] { return down_ || ledger_.current(io::Clock::now()); }, std::chrono::seconds(30));
    await_at_start([this] { return down_ || synced_.value() > 0; }, lease_time_ * 2);
  }

  Kind kind() const override { return Kind::stream; }

  std::string describe() const override {
    return "following a Redis stream: writes through any proxy show within max_lag, and all others when the "
           "TTL ends, because " +
           fault_;
  }

  io::Task<Ticket> expect(const sql::Writes& /*writes*/) override {
    const auto now = io::Clock::now();
    std::unique_lock lock(mutex_);
    const auto ticket = in_flight_.add(ledger_.stamp(), now);
    const auto poll = ask();
    lock.unlock();
    if (!down_) co_await polls_.passed(poll, now + patience_);
    co_return ticket;
  }

  io::Task<> commit(Ticket ticket, const sql::Writes& writes, bool /*unlogged*/, Ok /*ok*/) override {
    std::unique_lock lock(mutex_);
    unsent_.add(Invalidation::of(writes, in_flight_.remove(ticket), &catalog_));
    const auto poll = ask();
    lock.unlock();
    if (!writes.empty()) co_await polls_.pass_or_pause_hits(poll, deadline());
    if (writes.reroutes()) co_await await_reload(writes, catalog_);
  }

  io::Task<bool> sync() override {
    if (down_ || long_write_) co_return false;
    const auto until = deadline();
    std::unique_lock lock(mutex_);
    const auto poll = sync_wanted_ = ask();
    lock.unlock();
    const bool heard = co_await polls_.passed(poll, until);
    if (!heard) co_return false;
    co_return co_await synced_.reach(poll, std::min(until, io::Clock::now() + brief_write));
  }

  io::Task<bool> purge(std::optional<sql::TableName> table) override {
    if (!table) ledger_.flushes().expect(FlushCause::purge);
    std::unique_lock lock(mutex_);
    unsent_.add(Invalidation::of(writes_to(table), ledger_.stamp()));
    const auto poll = ask();
    lock.unlock();
    co_await polls_.pass_or_pause_hits(poll, deadline() + patience_);
    co_return polls_.has_passed(poll);
  }

  io::Task<> leave() override {
    std::unique_lock lock(mutex_);
    const auto poll = ask();
    lock.unlock();
    co_await polls_.passed(poll, deadline() + patience_);
  }

 private:
  io::Time deadline() const { return io::Clock::now() + (down_ ? policy::Duration(0) : patience_); }

  /// With the lock held. Gives the poll that will carry what has been noted so far.
  Polls::Number ask() {
    asked_.raise(polls_.next());
    return polls_.next();
  }

  io::Task<> follow() {
    for (;;) {
      const auto asked = io::Clock::now();
      StreamRequest request;
      const auto poll = begin_poll(request);
      auto command = stream_command(request);
      const auto reply = co_await redis_.call(std::move(command));
      auto answer = stream_answer(reply);
      if (!answer) {
        fail(request, reply.text);
        co_await io::sleep(idle_);
      } else if (publish(*answer, request.server)) {
        pass({poll, asked, std::move(answer->leases)});
        co_await asked_.reach(poll + 1, io::Clock::now() + pause());
      }
    }
  }

  Polls::Number begin_poll(StreamRequest& request) {
    const std::lock_guard lock(mutex_);
    request = {.server = server_,
               .proxy = name_,
               .read = publisher_.at(),
               .read_mark = read_mark_,
               .mark = fmt::format("{}.{:x}", name_, polls_.next()),
               .new_life = std::exchange(new_life_, false),
               .lease = {in_flight_.ended(), in_flight_.newest()},
               .lease_time = lease_time_,
               .change = std::exchange(unsent_, {})};
    return polls_.begin();
  }

  /// Another proxy may have failed at the same time, with a change in hand: so even a mere reader begins a
  /// new life.
  void fail(const StreamRequest& request, const std::string& cause) {
    if (!down_.exchange(true)) spdlog::warn("no hits until the change stream in Redis is back: {}", cause);
    if (request.change.writes.defines()) {
      catalog_.retire();
      catalog_.reload();
    }
    distrust();
  }

  void distrust() {
    const std::lock_guard lock(mutex_);
    new_life_ = true;
    polls_.pause_hits_until(polls_.next());
  }

  /// Gives whether the ledger has reached the stream's end.
  bool publish(const StreamAnswer& answer, cache::ServerId server) {
    if (down_.exchange(false)) spdlog::info("the change stream in Redis is back");
    const auto& entries = answer.entries;
    if (answer.end.life != publisher_.at().life && !entries.empty() && entries[0].position > 0)
      publisher_.begin_life({answer.end.life, entries[0].position - 1}, server);
    bool whole = answer.end.life == publisher_.at().life;
    for (const auto& entry : entries) {
      whole = whole && entry.position == publisher_.at().position + 1;
      if (!whole) break;
      publisher_.publish(entry.change);
      read_mark_ = entry.mark;
    }
    if (whole && publisher_.at() == answer.end) return true;
    if (!whole || entries.empty()) distrust();
    return false;
  }

  void pass(LeaseWatch::Sighting sighting) {
    const auto poll = sighting.poll;
    ledger_.confirm(sighting.asked);
    if (const auto closed = leases_.add(std::move(sighting))) {
      ledger_.set_synced(closed->asked);
      synced_.raise(closed->poll);
    }
    long_write_ = leases_.has_long_write(io::Clock::now());
    polls_.pass(poll);
  }

  /// Only asking again shows that another proxy's write has ended.
  policy::Duration pause() {
    const std::lock_guard lock(mutex_);
    if (sync_wanted_ > synced_.value() && !long_write_) return policy::Duration(1);
    return ledger_.is_idle(io::Clock::now()) ? std::max(idle_, lease_time_ / 2) : idle_;
  }

  cache::Ledger& ledger_;
  mysql::CatalogKeeper& catalog_;
  redis::Client& redis_;
  const std::string fault_;
  const std::string name_ = fmt::format("{:x}", random_life());
  const policy::Duration patience_, idle_, lease_time_;

  // What the next poll carries.
  std::mutex mutex_;
  cache::ServerId server_;
  InFlight in_flight_;
  Invalidation unsent_;
  bool new_life_ = false;
  Polls::Number sync_wanted_ = 0;

  Polls polls_;
  io::Gate asked_, synced_;
  std::atomic<bool> down_ = false, long_write_ = false;

  // The loop's own.
  Publisher publisher_;
  std::string read_mark_;
  LeaseWatch leases_;

  io::LoopThread loop_{"change-stream"};
  std::optional<ServerWatch> watch_;
};

}  // namespace

std::unique_ptr<ChangeLog> open_stream_log(const LogServices& services, const ServerRun& run,
                                           const std::string& fault) {
  return std::make_unique<StreamLog>(services, run, fault);
}

}  // namespace rowstash::changes
