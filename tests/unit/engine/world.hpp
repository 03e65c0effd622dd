// A server, its binary log and a Redis, as the model test imagines them, and one proxy's shared state.
#pragma once

#include <random>

#include "engine/state.hpp"

namespace rowstash::test {

/// The table shop.t (id, v, pad, made) after some commits. Every row was made on 2020-01-05.
struct TableState {
  static constexpr int rows = 4;

  std::array<int, rows> v{}, pad{};
  int definition = 0;  ///< DDL changes every answer. It also adds and drops the index on `id`.
  int grants = 0;      ///< The account's privileges, which a connection gets at its login.
  cache::Time committed;
  std::optional<cache::Time> visible_by;
  bool is_logged = true;
};

/// One of the reads that clients send.
struct Question {
  int first = 0, last = 0;  ///< The ids that it reads.
  int after_day = 0;        ///< If set, it asks for rows that were made after that day of the month.

  std::string sql() const;
  /// The head names the definition and the grants, the time of the read, and the TTL that held then.
  wire::ResultSet answer(const TableState& state, int grants, cache::Time now, policy::Duration ttl) const;
};

/// A commit is first in the log, and later visible. The proxy follows the log at its own pace.
class World {
 public:
  static constexpr std::chrono::milliseconds max_lag{40};

  /// With every fourth seed, the log lacks the writes that bypass the proxy. With every third, clients
  /// do not write, so that nothing holds hits while the log lags.
  explicit World(unsigned seed);

  std::size_t below(std::size_t count) { return random_() % count; }
  /// Lets one thing happen that no client does.
  void step();

  /// Each gives the number of the state that it leads to.
  std::size_t commit_row(bool is_logged = true);
  std::size_t commit_ddl();
  /// The same as the commit's wait for the log running out.
  void hold_until_followed(std::size_t state);

  /// Finds an entry as the store would, or now and then another key's.
  std::shared_ptr<cache::Entry> read_redis(const std::string& key);
  void write_redis(const cache::Entry& entry, const Question& question);

  cache::Time now{std::chrono::years(100)};
  std::vector<TableState> states{1};  ///< One more than there were commits.
  std::size_t visible = 0, followed = 0;
  std::size_t defined_here = 0;  ///< The state after the last DDL that went through the proxy.
  bool clients_write = true;
  policy::ConfigPtr config;
  sql::CatalogPtr catalog;
  std::uint64_t catalog_version = 1;
  // Both are small, so that tags share slots and entries are evicted.
  cache::Ledger ledger{max_lag, 256, 1 << 20};
  cache::MemoryTier memory{16'000};
  engine::SharedState shared{ledger, memory, [this] { return catalog_version; }, true,
                             engine::ReplyBudget(0)};

 private:
  struct Stored {
    cache::Entry entry;
    Question question;
  };

  std::size_t commit(TableState next, bool is_logged = true);
  cache::Position position_of(std::size_t state) const { return state - origin_ + 1; }
  void follow();
  void touch_row(const TableState& before, const TableState& after);
  void sample();
  void lose_log();
  void define_through_proxy();
  void change_grants();
  void change_policy();
  void keep_contact();
  void fill_from_another_proxy();

  std::mt19937 random_;
  bool is_restless_;  ///< It has more DDL and fewer changes of grants.
  cache::Life life_ = 0;
  std::size_t origin_ = 0;  ///< The state at which this life began.
  cache::Time stalled_until_, down_until_;
  bool is_down_ = false;
  std::optional<std::pair<cache::Time, std::size_t>> asked_;  ///< A sample of the log's end, not yet passed.
  std::vector<std::size_t> holds_;
  std::map<std::string, Stored> redis_;
};

}  // namespace rowstash::test
