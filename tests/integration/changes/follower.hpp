// A change log on a real server, without the rest of the proxy.
#pragma once

#include <mutex>

#include "changes/change_log.hpp"
#include "support/database.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {

class Follower {
 public:
  explicit Follower(const Database& database, const RedisServer* redis = nullptr);

  /// Waits until all that was committed is touched and visible, and there is a catalog. Gives the stamp.
  cache::Stamp settle();
  /// Whether a read of the table's rows with this value, in the first column, would still be fresh.
  bool fresh(cache::Stamp stamp, const sql::TableName& table, int key);

  changes::ChangeLog::Ticket expect(const sql::Writes& writes);
  void commit(changes::ChangeLog::Ticket ticket, const sql::Writes& writes, bool unlogged = false);
  void write(const sql::Writes& writes) { commit(expect(writes), writes); }
  bool sync() { return loop.block_on(log->sync()); }

  policy::Config config;
  cache::Ledger ledger{config.cache.max_lag, cache::Ledger::default_slots, config.cache.history};
  mysql::CatalogKeeper catalog{config.mysql, config.tls};
  std::unique_ptr<redis::Client> client;
  std::unique_ptr<changes::ChangeLog> log;
  io::Loop loop;
};

struct HeardRow {
  std::string table;
  std::vector<sql::Value> before, after;
};

struct HeardTransaction {
  cache::Position position = 0;
  std::vector<HeardRow> rows;
  std::vector<std::string> hidden;  ///< "*" for all tables.
};

/// Keeps what it is told. With a feed, it is subscribed while it lives.
class Recorder final : public changes::RowSubscriber {
 public:
  Recorder() = default;
  Recorder(changes::RowFeed& feed, std::vector<sql::TableName> tables);
  ~Recorder();

  /// The transactions since the last call.
  std::vector<HeardTransaction> take();
  /// The same in short: "t" for each row of table t, "~t" for a partial one, "?t" if it is hidden, and ";"
  /// after each transaction.
  std::string summary();
  std::vector<cache::Stamp> starts();

 private:
  void on_start(cache::Stamp from) override;
  void on_transaction(const cache::CommittedRows& transaction) override;

  changes::RowFeed* feed_ = nullptr;
  std::mutex mutex_;
  std::vector<cache::Stamp> starts_;
  std::vector<HeardTransaction> transactions_;
};

}  // namespace rowstash::test
