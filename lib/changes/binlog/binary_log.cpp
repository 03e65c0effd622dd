// The server's binary log as the change log: one thread follows it, and one samples its end.
#include <spdlog/spdlog.h>

#include "cache/definition_tags.hpp"
#include "changes/binlog/commit_wait.hpp"
#include "changes/binlog/dump.hpp"
#include "changes/binlog/life_seed.hpp"
#include "changes/binlog/poller.hpp"

namespace rowstash::changes {
namespace {

/// The longest that a commit's OK waits for the log, and that a read waits for a sample.
constexpr policy::Duration commit_patience{250};
constexpr policy::Duration sync_patience{100};

/// Reading the log again for a subscriber leaves the ledger alone.
class ReplayEffects final : public Effects {
 public:
  ReplayEffects(sql::CatalogPtr catalog, Subscribers& subscribers)
      : catalog_(std::move(catalog)), subscribers_(subscribers) {}
  sql::CatalogPtr catalog() override { return catalog_; }
  // The catalog is from after the change, and so may lack a trigger or a foreign key that acted before it.
  void on_wide_change(const sql::Writes& writes, cache::Position /*position*/) override {
    if (writes.defines()) subscribers_.hide_all();
  }

 private:
  sql::CatalogPtr catalog_;
  Subscribers& subscribers_;
};

class BinaryLog final : public ChangeLog, private RowFeed {
 public:
  BinaryLog(const LogServices& services, mysql::Connection& connection, const LogState& state)
      : ledger_(services.ledger),
        catalog_(services.catalog),
        max_lag_(services.config.cache.max_lag),
        identity_(fmt::format("{:016x}", state.server)),
        format_(state.format),
        polls_(services.ledger, cache::HitPause::contact),
        progress_(services.ledger, services.catalog, polls_, [this] { poller_.wake(); }),
        poller_(
            services, progress_, polls_, [this] { restart_follower(); },
            [this] { seed_.renew(FlushCause::log_gap); }),
        seed_(services, progress_, state.server),
        follower_(services.catalog.server()) {
    choose_start(connection, state);
    follower_.start(
        "binlog-follower", [this](mysql::Connection& each) { follow(each); },
        [this](const std::exception& error) { on_lost(error); });
    poller_.start();
    catalog_.server().on_move([this] {
      follower_.interrupt();
      poller_.reconnect();
      polls_.pause_hits_until(polls_.next());
    });
    catalog_.keep_behind([this] { return io::Loop().block_on(sync()); });
    await_at_start([this] { return following_ && ledger_.current(io::Clock::now()); },
                   std::chrono::seconds(60));
  }

  // The poller calls the follower, which is the first to be destroyed.
  ~BinaryLog() override {
    catalog_.keep_behind(nullptr);
    catalog_.server().on_move(nullptr);
    poller_.stop();
  }

  Kind kind() const override { return Kind::binary_log; }
  const std::string& server_identity() const override { return identity_; }
  advice::Logged logged() const override {
    return format_ == "ROW" ? advice::Logged::rows : advice::Logged::statements;
  }
  RowFeed* rows() override { return this; }

  std::string describe() const override {
    const std::string promise =
        "following the binary log: every write shows within max_lag, wherever it is made";
    if (format_ == "ROW") return promise + ", and evicts only the rows that it changed";
    return promise + ", but evicts whole tables: set binlog_format = ROW to keep their other rows";
  }

  io::Task<Ticket> expect(const sql::Writes& /*writes*/) override {
    poller_.on_write_sent();
    co_return 0;
  }

  io::Task<> commit(Ticket /*ticket*/, const sql::Writes& writes, bool unlogged, Ok ok) override {
    const auto ended = io::Clock::now();
    const bool is_early =
        ok == Ok::early && !unlogged && !writes.unlogged && !writes.immediate && names_only_tables(writes);
    const bool waits = !writes.empty() && (!is_early || commit_wait_.take(ended));
    const auto poll = poller_.on_write_ended(waits);
    if (writes.empty()) co_return;
    if (waits) {
      const auto deadline = deadline_in(is_early ? CommitWait::longest : commit_patience);
      sql::Writes lacking = unlogged || writes.unlogged ? writes : sql::Writes{};
      if (writes.merged) lacking.add(sql::merged_tables(catalog_.current().catalog.get()));
      lacking.merged = false;
      if (!lacking.empty()) co_await announce(lacking, poll, deadline);
      const bool heard = co_await polls_.passed(poll, deadline);
      if (heard) co_return;
      commit_wait_.on_waited_in_vain(ended);
    }
    if (!is_early) polls_.pause_hits_until(poll);
    if (ok == Ok::never) co_return;
    if (!names_only_tables(writes)) ledger_.note_unheard(std::nullopt, ended);
    for (const sql::TableName& table : writes.tables)
      ledger_.note_unheard(cache::definition_tag(table), ended);
  }

  io::Task<bool> catch_up(cache::Clock::duration patience) override {
    if (!polls_.has_passed(overdue_.load())) co_return false;
    commit_wait_.on_hit_waited();
    const auto poll = poller_.want_sample();
    bool heard = co_await polls_.passed(poll, deadline_in(patience));
    // With little to read, it is the machine that is slow, and the server would be no quicker.
    if (!heard && !progress_.has_much_to_read())
      heard = co_await polls_.passed(poll, deadline_in(sync_patience));
    if (!heard) overdue_ = poll;
    co_return heard;
  }

  io::Task<bool> sync() override { return polls_.passed(poller_.want_sample(), deadline_in(sync_patience)); }
  void want_newer_stamp() override { poller_.want_newer_stamp(); }

  io::Task<bool> purge(std::optional<sql::TableName> table) override {
    if (!table) co_return co_await seed_.told(seed_.renew(FlushCause::purge));
    const sql::Writes writes = writes_to(table);
    co_return co_await announce(writes, poller_.want_sample(), deadline_in(commit_patience));
  }

  io::Task<> leave() override { co_await seed_.flush(); }

 private:
  static bool names_only_tables(const sql::Writes& writes) {
    return !writes.everything && !writes.defines() && writes.accounts.empty();
  }

  /// Tells all proxies of a change that the log lacks. `sample` was asked for after the change was made.
  io::Task<bool> announce(const sql::Writes& writes, Polls::Number sample, io::Time deadline) {
    const bool knows_end = co_await polls_.passed(sample, deadline);
    const auto poll = knows_end ? seed_.announce(writes) : seed_.renew(FlushCause::unlogged);
    co_return co_await seed_.told(poll);
  }

  /// While the log is out of reach or far behind there are no hits, and so nothing to wait for.
  io::Time deadline_in(cache::Clock::duration patience) const {
    const auto now = io::Clock::now();
    const auto confirmed = ledger_.confirmed();
    const bool behind = confirmed != cache::Time::min() && confirmed + max_lag_ < now;
    return following_ && poller_.connected() && !behind ? now + patience : now;
  }

  void choose_start(mysql::Connection& connection, const LogState& state) {
    const auto server = connection.facts()->version;
    const auto end = read_log_end(connection).position;
    const auto marks = seed_.marks(state.log_id);
    if (!marks) return progress_.start(state, server, end);
    const auto from = choose_read_back(read_log_files(connection), *marks, end);
    const auto seed = progress_.seed();
    catalog_.reload();
    await_catalog(catalog_);
    progress_.start(state, server, from,
                    {catalog_.current().catalog, end, read_log_end(connection).position, seed});
  }

  void follow(mysql::Connection& connection) {
    const auto state = read_log_state(connection);
    if (!state.fault.empty()) throw std::runtime_error(state.fault);
    const auto server = connection.facts()->version;
    const auto end = read_log_end(connection).position;
    const auto files = read_log_files(connection);
    const auto last = progress_.read_point();
    const bool same_log = last.log_id == state.log_id;
    if (!same_log || unreadable_ || !Dump::reaches(files, last.stamp.position)) {
      spdlog::warn("the binary log does not go on from where it was read, so all that is cached is stale");
      seed_.set_server(state.server);
      // Positions are about to be used again, and nothing else would set the new ones apart.
      if (same_log && end < last.stamp.position) seed_.renew(FlushCause::log_gap);
      progress_.start(state, server, end);
    }
    unreadable_ = false;
    Dump dump(connection, files, progress_.resume(), true);
    while (const auto event = dump.next()) {
      if (!progress_.read(*event))
        throw mysql::QueryError(Dump::unreadable, "HY000", "an event is malformed");
      if (following_) continue;
      following_ = true;
      poller_.want_sample();
      if (!std::exchange(warned_of_, {}).empty()) spdlog::info("following the binary log again");
    }
    throw std::runtime_error("the server ended it");
  }

  void on_lost(const std::exception& error) {
    following_ = false;
    polls_.pause_hits_until(poller_.want_sample(true));
    const auto* const refusal = dynamic_cast<const mysql::QueryError*>(&error);
    unreadable_ |= refusal != nullptr && refusal->code == Dump::unreadable;
    // While it is out of reach, the cause may be worded in another way at each try.
    const bool is_news =
        warned_of_.empty() || (warned_of_ != error.what() && (refusal == nullptr || !refusal->lost()));
    warned_of_ = error.what();
    if (is_news) spdlog::warn("lost the binary log, and will retry: {}", error.what());
  }

  void restart_follower() {
    if (following_) follower_.interrupt();
  }

  void subscribe(RowSubscriber& subscriber, std::vector<sql::TableName> tables) override {
    progress_.subscribe(subscriber, std::move(tables));
  }
  void subscribe_to_all(RowSubscriber& subscriber) override { progress_.subscribe(subscriber, std::nullopt); }
  void unsubscribe(RowSubscriber& subscriber) override { progress_.unsubscribe(subscriber); }
  cache::Stamp read_so_far() const override { return progress_.read_so_far(); }
  void hurry_stamp() override { poller_.hurry_stamp(); }

  bool replay(RowSubscriber& subscriber, std::vector<sql::TableName> tables, cache::Stamp from,
              cache::Position to) override try {
    const auto place = progress_.read_point();
    if (from.life != place.stamp.life || from.position > to) return false;
    from.position = progress_.boundary_at(from.position);
    to = progress_.boundary_at(to);
    const auto opened = catalog_.server().connect(quick_timeouts);
    mysql::Connection& connection = *opened;
    if (read_log_state(connection).log_id != place.log_id) return false;
    Subscribers subscribers;
    subscribers.start(from, false);
    subscribers.add(subscriber, std::move(tables));
    ReplayEffects effects(catalog_.current().catalog, subscribers);
    Interpreter interpreter(connection.facts()->version, from.position, effects, subscribers);
    Dump dump(connection, read_log_files(connection), from.position, false);
    while (interpreter.position() < to) {
      const auto event = dump.next();
      if (!event || !interpreter.read(*event)) return false;
    }
    return interpreter.boundary() == to && read_so_far().life == from.life;
  } catch (const std::runtime_error& error) {
    spdlog::info("could not read the binary log again: {}", error.what());
    return false;
  }

  cache::Ledger& ledger_;
  mysql::CatalogKeeper& catalog_;
  const policy::Duration max_lag_;
  const std::string identity_, format_;
  CommitWait commit_wait_;
  std::atomic<Polls::Number> overdue_ = 0;  ///< The last poll that a hit waited for in vain.
  std::atomic<bool> following_ = false;
  bool unreadable_ = false;  ///< The follower's own, as is the next.
  std::string warned_of_;

  Polls polls_;
  Progress progress_;
  Poller poller_;
  LifeSeed seed_;
  ConnectionThread follower_;
};

}  // namespace

std::unique_ptr<ChangeLog> open_binary_log(const LogServices& services, mysql::Connection& connection) {
  return std::make_unique<BinaryLog>(services, connection, read_log_state(connection));
}

}  // namespace rowstash::changes
