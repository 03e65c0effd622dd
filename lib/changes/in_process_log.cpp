// The change log of a proxy that has neither a binary log nor Redis: its own commits, counted.

#include "changes/in_flight.hpp"
#include "changes/invalidation.hpp"
#include "changes/logs.hpp"
#include "changes/server_watch.hpp"
#include "io/event.hpp"

namespace rowstash::changes {
namespace {

class InProcessLog final : public ChangeLog {
 public:
  InProcessLog(const LogServices& services, const ServerRun& run, std::string fault)
      : ledger_(services.ledger),
        catalog_(services.catalog),
        fault_(std::move(fault)),
        publisher_(services.ledger, services.catalog) {
    begin_life(run.server);
    watch_.emplace(services, run, [this](cache::ServerId server, const sql::Writes& writes) {
      const std::lock_guard lock(mutex_);
      if (server != ledger_.server()) return begin_life(server);
      publisher_.publish(Invalidation::of(writes, publisher_.at()));
    });
  }

  Kind kind() const override { return Kind::in_process; }

  std::string describe() const override {
    return "following a log in this process: writes through this proxy show at once, and all others when "
           "the TTL ends, because " +
           fault_;
  }

  io::Task<Ticket> expect(const sql::Writes& /*writes*/) override {
    const std::lock_guard lock(mutex_);
    co_return in_flight_.add(publisher_.at(), io::Clock::now());
  }

  io::Task<> commit(Ticket ticket, const sql::Writes& writes, bool /*unlogged*/, Ok /*ok*/) override {
    {
      const std::lock_guard lock(mutex_);
      const auto known = in_flight_.remove(ticket);
      if (!writes.empty()) publisher_.publish(Invalidation::of(writes, known, &catalog_));
      ended_.raise(in_flight_.ended());
    }
    if (writes.reroutes()) co_await await_reload(writes, catalog_);
  }

  io::Task<bool> sync() override {
    const auto asked = io::Clock::now();
    Ticket newest = 0;
    {
      const std::lock_guard lock(mutex_);
      if (in_flight_.has_long_write(asked)) co_return false;
      newest = in_flight_.newest();
    }
    const bool ended = co_await ended_.reach(newest, asked + brief_write);
    if (ended) ledger_.set_synced(asked);
    co_return ended;
  }

  io::Task<bool> purge(std::optional<sql::TableName> table) override {
    if (!table) ledger_.flushes().expect(FlushCause::purge);
    const std::lock_guard lock(mutex_);
    publisher_.publish(Invalidation::of(writes_to(table), publisher_.at()));
    co_return true;
  }

 private:
  void begin_life(cache::ServerId server) {
    publisher_.begin_life({random_life(), 0}, server);
    ledger_.confirm(cache::Time::max());
  }

  cache::Ledger& ledger_;
  const mysql::CatalogKeeper& catalog_;
  const std::string fault_;
  std::mutex mutex_;
  Publisher publisher_;
  InFlight in_flight_;
  io::Gate ended_;
  std::optional<ServerWatch> watch_;
};

}  // namespace

std::unique_ptr<ChangeLog> open_in_process_log(const LogServices& services, const ServerRun& run,
                                               const std::string& fault) {
  return std::make_unique<InProcessLog>(services, run, fault);
}

}  // namespace rowstash::changes
