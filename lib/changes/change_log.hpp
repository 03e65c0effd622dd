// The ordered record of changes that a proxy follows, and writes into its ledger.
#pragma once

#include "advice/diagnosis.hpp"
#include "cache/ledger.hpp"
#include "changes/row_changes.hpp"
#include "engine/ok_timing.hpp"
#include "io/task.hpp"
#include "mysql/catalog_keeper.hpp"
#include "redis/client.hpp"
#include "sql/analysis.hpp"

namespace rowstash::changes {

/// Any loop may call it.
class ChangeLog {
 public:
  enum class Kind : std::uint8_t { binary_log, stream, in_process };
  using Ticket = std::uint64_t;

  using Ok = engine::OkTiming;

  virtual ~ChangeLog() = default;

  virtual Kind kind() const = 0;
  virtual advice::Logged logged() const { return advice::Logged::no_binary_log; }
  /// One line: which log this is, what it promises, and how to get the binary log if it is not that.
  virtual std::string describe() const = 0;
  /// Null unless this is the binary log.
  virtual RowFeed* rows() { return nullptr; }

  /// Before a statement that may commit these writes is sent. Each is followed by one commit().
  virtual io::Task<Ticket> expect(const sql::Writes& writes) = 0;
  /// After its reply or the loss of its connection, and before the client hears of either. It ends
  /// within a bounded time, and by then the ledger knows the change or serves no hit that it affects.
  /// `writes` may have grown since expect(), or be empty if nothing was committed after all. `unlogged`
  /// says that the binary log may lack them, as when sql_log_bin is off.
  virtual io::Task<> commit(Ticket ticket, const sql::Writes& writes, bool unlogged, Ok ok) = 0;

  /// Gives true once every change that was committed before the call has been touched, whether or not
  /// its OK has gone; or false, within a short time.
  virtual io::Task<bool> sync() = 0;
  /// The same, for a hit that waits in place of a commit whose OK was early.
  virtual io::Task<bool> catch_up(cache::Clock::duration /*patience*/) { return sync(); }
  /// Says that a read's stamp was too old to fill with. It is cheap, and never waits.
  virtual void want_newer_stamp() {}

  /// Makes what all proxies have cached of a table stale, or of all tables. False if the other proxies
  /// could not be told.
  virtual io::Task<bool> purge(std::optional<sql::TableName> table) = 0;
  /// Before a clean exit, once no statement is under way.
  virtual io::Task<> leave() { co_return; }
};

/// Chooses the best log that is usable, and returns once the ledger is current or Redis is seen to be
/// down. `redis` may be null. It has the first catalog loaded. Throws if the server cannot be reached, or a
/// grant is missing.
std::unique_ptr<ChangeLog> open_change_log(const policy::Config& config, cache::Ledger& ledger,
                                           mysql::CatalogKeeper& catalog, redis::Client* redis);

/// Why the server's binary log cannot be followed, and what to change; empty if it can be. Throws if the
/// server cannot be reached. The connection is good for nothing else afterwards.
std::string binary_log_fault(mysql::Connection& connection);

}  // namespace rowstash::changes
