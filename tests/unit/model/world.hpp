// A server, its binary log and a Redis, as the model test imagines them, and one proxy's services on them.
#pragma once

#include <random>

#include "proxy/services.hpp"
#include "rows/held_rows.hpp"
#include "scheduler.hpp"

namespace rowstash::test {

struct TableRow {
  int v = 0, pad = 0;
  int link = 0;  ///< The id of a row, which may have been deleted.
  bool operator==(const TableRow&) const = default;
};

/// The table shop.t (id, v, pad, link, made) after some commits. Every row was made on 2020-01-05.
struct TableState {
  static constexpr int rows = 4;

  std::array<std::optional<TableRow>, rows> by_id{TableRow{}, TableRow{}, TableRow{}, TableRow{}};
  int definition = 0;  ///< DDL changes every answer. It also adds and drops the index on `id`.
  int grants = 0;      ///< The account's privileges, which a connection gets at its login.
  cache::Time committed;
  std::optional<cache::Time> visible_by;
  bool is_logged = true;
};

/// One of the reads that clients send.
struct Question {
  int first = 0, last = 0;    ///< The ids that it reads.
  int after_day = 0;          ///< If set, it asks for rows that were made after that day of the month.
  bool follows_link = false;  ///< It asks for the row that the row `first` links to, by a join.
  int offset = 0, limit = 0;  ///< With a limit, it asks for a page of its rows.
  bool is_computed =
      false;  ///< Its columns are described alike for all ids, so that it can be computed from held rows.

  std::string sql() const;
  /// Nothing if it is another statement.
  static std::optional<Question> parse(std::string_view sql);
};

/// How a result came about. The names of its columns tell this, and the table's definition.
struct Answer {
  static constexpr int fixed_grants = -1;  ///< Those of the pool's account, which never change.

  Question question;
  int grants = 0;
  cache::Time read_at;
  policy::Duration
      ttl{};  ///< The longest that its entry may have been given. Zero if all but `grants` is untold.

  wire::ResultSet from(const TableState& state) const;
  static Answer of(const wire::ResultSet& result);
};

/// A commit is first in the log, and later visible. The proxy follows the log at its own pace.
class World {
 public:
  static constexpr std::chrono::milliseconds max_lag{40};
  /// No other wait of the proxy has this length, so a wait for a shared read can be told by it.
  static constexpr std::chrono::milliseconds max_wait{6};
  static constexpr std::uint16_t server_port = 3306;
  static constexpr std::size_t replica_count = 2;  ///< Their ports follow the server's.
  static constexpr const char* pooled_user = "pooled";

  /// With every fourth seed, the log lacks the writes that bypass the proxy. With every third, clients
  /// do not write, so that nothing holds hits while the log lags. Every fifth has no if_down, and two in
  /// seven have a pool.
  explicit World(unsigned seed);
  /// The one that the substitutes in services.cpp act on.
  static World& current();

  std::size_t below(std::size_t count) { return random_() % count; }
  /// Anything may happen here, and now and then a great deal does.
  io::Task<> pause();
  /// From now on, things happen that no client does.
  void run_on(io::Loop& loop);

  /// Each gives the number of the state that it leads to. A row is inserted, updated or deleted.
  std::size_t commit_row(bool is_logged = true);
  std::size_t commit_ddl();
  /// Makes the row link to another, if it exists. That is visible at once.
  void move_link(std::size_t id);
  cache::Stamp read_so_far() const { return {life_, position_of(followed)}; }
  /// The same as the commit's wait for the log running out.
  void hold_until_followed(std::size_t state);

  /// Finds an entry as the store would, or now and then another key's.
  std::shared_ptr<cache::Entry> read_redis(const std::string& key);
  void write_redis(const cache::Entry& entry);

  cache::Time& now = Scheduler::current().now;
  std::vector<TableState> states{1};  ///< One more than there were commits.
  std::size_t visible = 0, followed = 0;
  /// The state that each replica has. It may be ahead of what is visible, and of what has been followed.
  std::array<std::size_t, replica_count> applied{};
  std::size_t defined_here = 0;  ///< The state after the last DDL that went through the proxy.
  const bool logs_every_write, clients_write, has_if_down;
  const std::size_t pool_size;              ///< Zero if there is no pool.
  std::vector<policy::Policy> policies{1};  ///< All that have held. The last one holds now.
  sql::CatalogPtr catalog;
  std::uint64_t catalog_version = 1;
  std::map<std::string, std::size_t> seen;  ///< How often each kind of event came.
  /// Of the last outage: when the server last answered before it, and when it was last seen to go on.
  cache::Time contact_lost, down_at;
  proxy::Services services;

 private:
  std::size_t commit(TableState next, bool is_logged = true);
  cache::Position position_of(std::size_t state) const { return state - origin_ + 1; }
  policy::Config config() const;
  void step_on(io::Loop& loop);
  void step();
  io::Task<> load_rows();
  io::Task<> load(rows::LoadOrder order);
  void follow();
  void touch_row(const TableState& before, const TableState& after);
  void sample();
  void lose_log();
  void define_through_proxy();
  void change_grants();
  void change_policy();
  void keep_contact();
  void replicate();
  void fill_from_another_proxy();

  cache::Ledger& ledger_ = services.ledger;
  std::mt19937 random_;
  bool is_restless_;  ///< It has more DDL and fewer changes of grants.
  bool is_steady_;    ///< Little but rows changes, which gives held rows and replicas time to be used.
  cache::Life life_ = 0;
  std::size_t origin_ = 0;  ///< The state at which this life began.
  cache::Time stalled_until_, down_until_, hidden_until_;
  bool is_down_ = false, is_calm_ = false;
  std::optional<std::pair<cache::Time, std::size_t>> asked_;  ///< A sample of the log's end, not yet passed.
  std::array<cache::Time, replica_count> replica_stalled_until_{};
  std::vector<std::size_t> holds_;
  std::map<std::string, cache::Entry> redis_;
};

}  // namespace rowstash::test
