#include "row_loader/row_loader.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cache/definition_tags.hpp"
#include "cache/tags.hpp"
#include "io/loop.hpp"
#include "rows/load_sql.hpp"
#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::row_loader {
namespace {

using namespace std::chrono_literals;
using State = rows::Loading::State;

class ThreadedLoader final : public RowLoader, private changes::RowSubscriber {
 public:
  ThreadedLoader(rows::HeldRows& held, const cache::Ledger& ledger, mysql::CatalogKeeper& catalog,
                 changes::ChangeLog& log, engine::Replicas& replicas)
      : held_(held), ledger_(ledger), catalog_(catalog), log_(log), replicas_(replicas) {
    log_.rows()->subscribe_to_all(*this);
    held_.earnings.on_earned([this] { wake(); });
    thread_ = std::thread([this] { run(); });
    pthread_setname_np(thread_.native_handle(), "row-loader");
  }

  ~ThreadedLoader() override {
    held_.earnings.on_earned(nullptr);
    {
      const std::lock_guard lock(mutex_);
      is_ending_ = true;
      if (connection_) connection_->interrupt();
    }
    woken_.notify_one();
    thread_.join();
    log_.rows()->unsubscribe(*this);
  }

 private:
  struct Source {
    cache::Life life = 0;
    const engine::Replica* replica = nullptr;  ///< Null for the followed server.
    std::uint64_t generation = 0;
    bool operator==(const Source&) const = default;
  };

  void on_start(cache::Stamp from) override { held_.store.on_start(from); }
  void on_transaction(const cache::CommittedRows& transaction) override {
    held_.store.on_transaction(transaction);
  }
  bool wants_long_values(const sql::TableName& table) const override { return held_.store.follows(table); }

  void wake() {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(has_work_, true)) woken_.notify_one();
  }

  /// False if the thread is to end.
  bool rest(cache::Clock::duration time, bool wakes_for_work = false) {
    std::unique_lock lock(mutex_);
    woken_.wait_for(lock, time, [&] { return is_ending_ || (wakes_for_work && has_work_); });
    if (wakes_for_work) has_work_ = false;
    return !is_ending_;
  }

  void run() {
    constexpr auto between_rounds = 1s, connection_life = 10s;
    cache::Time used;
    do {
      while (std::optional<rows::LoadOrder> order =
                 rest(0s) ? held_.earnings.next(cache::Clock::now()) : std::nullopt) {
        load(std::move(*order));
        used = cache::Clock::now();
        held_.store.tidy(used);
      }
      const cache::Time now = cache::Clock::now();
      held_.store.tidy(now);
      held_.earnings.age(now);
      if (now > used + connection_life) set_connection(nullptr);
    } while (rest(between_rounds, true));
  }

  void set_connection(std::unique_ptr<mysql::Connection> connection) {
    const std::lock_guard lock(mutex_);
    connection_.swap(connection);
    if (connection_ && is_ending_) connection_->interrupt();
  }

  /// It waits a little for a replica that is nearly level.
  Source choose_source(cache::Stamp needed, bool allows_replica) {
    constexpr auto patience = 500ms;
    for (const cache::Time began = cache::Clock::now(); allows_replica && rest(0s); rest(5ms)) {
      const cache::Time now = cache::Clock::now();
      allows_replica = false;
      for (const engine::Replica& each : replicas_.hosts) {
        const std::uint64_t generation = each.generation;
        const cache::Moment applied = each.applied("", now);
        if (applied.stamp.life != needed.life) continue;
        if (applied.stamp.position >= needed.position) return {needed.life, &each, generation};
        allows_replica = allows_replica || (now < began + patience && now < applied.time + 2s);
      }
    }
    return {ledger_.stamp().life};
  }

  // A connection that is older than this life may lead to a server which is no longer followed.
  void connect(const Source& source) {
    if (connection_ && source == source_) return;
    const mysql::Timeouts timeouts{.connect = 2s, .read = 10s, .write = 10s};
    mysql::FollowedServer& server = catalog_.server();
    set_connection(source.replica != nullptr ? server.connect(source.replica->address, timeouts)
                                             : server.connect(timeouts));
    if (source.replica == nullptr && cache::server_id(connection_->facts()->identity) != ledger_.server())
      throw std::runtime_error("it reached another server");
    for (const std::string_view setting : rows::load_settings) connection_->query(setting);
    source_ = source;
  }

  bool is_source_sound() const {
    const engine::Replica* const replica = source_.replica;
    return ledger_.stamp().life == source_.life &&
           (replica == nullptr || (replica->generation == source_.generation &&
                                   replica->applied("", cache::Clock::now()).stamp.life == source_.life));
  }

  void load(rows::LoadOrder order) {
    const sql::TableName table = order.columns.table->name;
    const bool allows_replica =
        order.allows_replica && !std::exchange(has_failed_, false) && !replicas_.lack_writes_to({&table, 1});
    try {
      rows::Loading loading(held_.store, held_.earnings, ledger_, std::move(order), cache::Clock::now());
      connect(choose_source(loading.told(), allows_replica));
      for (State state = on_stamp(loading); state != State::ended;) state = step(loading, state);
      if (std::exchange(has_turn_, false)) connection_->query("DO RELEASE_ALL_LOCKS()");
    } catch (const std::runtime_error& error) {
      spdlog::log(
          failures_++ % 100 == 0 && rest(0s) ? spdlog::level::info : spdlog::level::debug, "{}",
          fmt::format("could not load rows of {:?}: {}", table.schema + '.' + table.name, error.what()));
      has_turn_ = false;
      has_failed_ = true;
      set_connection(nullptr);
    }
  }

  State on_stamp(rows::Loading& loading) {
    return loading.on_stamp([this] { return catalog_.current().catalog; }, cache::Clock::now());
  }

  State step(rows::Loading& loading, State state) {
    const sql::TableName& table = loading.layout().table().name;
    switch (state) {
      case State::awaiting_stamp:
        log_.rows()->hurry_stamp();
        if (!rest(500us)) throw std::runtime_error("the proxy is ending");
        return on_stamp(loading);
      case State::reading:
        return read(loading);
      case State::estimating:
        return loading.on_estimate(estimate(table), cache::Clock::now());
      case State::awaiting_turn:
        return loading.on_turn(take_turn(table), cache::Clock::now());
      default:
        const bool synced = io::Loop().block_on(log_.sync()) || io::Loop().block_on(log_.sync());
        return loading.on_synced(synced && is_source_sound(), cache::Clock::now());
    }
  }

  // It rests for as long as each statement took, so that it never takes more than half a core from the
  // server.
  State read(rows::Loading& loading) {
    const cache::Time began = cache::Clock::now();
    rows::Row::Builder builder(loading.layout());
    bool is_wanted = true;
    connection_->stream(rows::load_query(loading.layout(), loading.portion()), [&](mysql::RowView cells) {
      is_wanted = is_wanted && loading.add(rows::loaded_row(cells, loading.layout(), builder));
    });
    const State state = loading.on_read(cache::Clock::now());
    if (state == State::reading) rest(cache::Clock::now() - began);
    return state;
  }

  /// Unlike information_schema, which MySQL keeps for a day, EXPLAIN gives InnoDB's present estimate.
  std::uint64_t estimate(const sql::TableName& table) {
    const bool is_mysql = connection_->facts()->version.flavor == sql::Flavor::mysql;
    const mysql::Result plan = connection_->query(fmt::format(
        "EXPLAIN {}SELECT * FROM {}", is_mysql ? "FORMAT=TRADITIONAL " : "", sql::quote_name(table)));
    const std::size_t column = is_mysql ? 9 : 8;
    return plan.rows.empty()
               ? 0
               : sql::number_in<std::uint64_t>(plan.rows[0].at(column).value_or("")).value_or(0);
  }

  /// Proxies take turns by a named lock, which holds nothing else up. A cluster may have none.
  bool take_turn(const sql::TableName& table) try {
    has_turn_ = connection_->value(fmt::format("SELECT GET_LOCK('rowstash rows {:016x}', 0)",
                                               cache::table_tag(table))) == "1";
    return has_turn_;
  } catch (const mysql::QueryError& error) {
    if (error.lost()) throw;
    return true;
  }

  rows::HeldRows& held_;
  const cache::Ledger& ledger_;
  mysql::CatalogKeeper& catalog_;
  changes::ChangeLog& log_;
  engine::Replicas& replicas_;
  Source source_;  ///< Where the connection leads.
  std::size_t failures_ = 0;
  bool has_turn_ = false;
  bool has_failed_ = false;  ///< Then the next load is left to the followed server.

  std::mutex mutex_;
  std::condition_variable woken_;
  bool has_work_ = false, is_ending_ = false;
  std::unique_ptr<mysql::Connection>
      connection_;  ///< Only the thread replaces it, so that reads it unlocked.
  std::thread thread_;
};

}  // namespace

std::unique_ptr<RowLoader> open(rows::HeldRows& held, const cache::Ledger& ledger,
                                mysql::CatalogKeeper& catalog, changes::ChangeLog& log,
                                engine::Replicas& replicas) {
  return std::make_unique<ThreadedLoader>(held, ledger, catalog, log, replicas);
}

}  // namespace rowstash::row_loader
