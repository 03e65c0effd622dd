// The parts of write-behind that run whether or not a statement is under way: their start, upkeep and end.
#pragma once

#include "write_behind/admin.hpp"
#include "write_behind/preflight.hpp"
#include "write_behind/queue_worker.hpp"
#include "write_behind/row_loader.hpp"
#include "write_behind/transaction_starts.hpp"

namespace rowstash::write_behind {

/// Thread-safe.
class Background {
 public:
  /// Throws if the server or Redis is not fit for it.
  Background(const policy::Config& config, mysql::CatalogKeeper& catalog, changes::ChangeLog& log);

  /// As of the last look at Redis that worked, which is a fraction of a second ago while all is well.
  QueueStatus status() const;
  /// False while Redis is set up so that it could lose the queue.
  bool is_fit() const { return status().fault.empty(); }
  /// As of this catalog, or if it is null the last one.
  ListedTablesPtr tables(const sql::CatalogPtr& catalog) const;
  /// Waits for the queue, and hands the worker's lease on.
  io::Task<> leave();

  mysql::CatalogKeeper& catalogs;
  Queue queue;
  Fences fences{queue};
  TransactionStarts starts{queue, fences};
  RowLoader loader;
  QueueWorker worker;
  QueueAdmin admin;

 private:
  io::Task<> preload();
  io::Task<> watch();

  mutable std::mutex mutex_;
  mutable ListedTablesPtr tables_;
  QueueStatus status_;
  io::LoopThread watcher_{"queue-watcher"};
};

}  // namespace rowstash::write_behind
