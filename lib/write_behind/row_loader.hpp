// Reads the tables' definitions, rows and key counters from the server, as the service account.
#pragma once

#include "mysql/catalog_keeper.hpp"
#include "write_behind/queue.hpp"

namespace rowstash::write_behind {

struct ListedTables {
  std::uint64_t catalog_version = 0;  ///< They are at least as new.
  io::Time loaded;
  std::vector<ListedTablePtr> tables;  ///< Those that exist.

  ListedTablePtr find(const sql::TableName& table) const;
};

using ListedTablesPtr = std::shared_ptr<const ListedTables>;

/// Any loop may call it. What blocks runs on a thread of its own, with one job waiting for each caller.
class RowLoader {
 public:
  /// Loads the first definitions, or throws.
  RowLoader(const policy::Config& config, mysql::CatalogKeeper& catalog, Queue& queue);

  ListedTablesPtr definitions() const;
  /// Loads them again if they are older than the catalog, or than a minute. Null if that fails.
  io::Task<ListedTablesPtr> current_definitions();

  struct RowToLoad {
    RowKey key;
    std::string ticket;
  };
  /// Fills the rows' hashes, and gives how many of them the server has. Nothing if one is locked, or on any
  /// other failure.
  io::Task<std::optional<std::size_t>> load(ListedTablePtr table, std::vector<RowToLoad> rows);
  /// Sets the key counter from the table, unless `round` has ended. False on a failure.
  io::Task<bool> seed(ListedTablePtr table, std::string round);
  /// Loads up to max_preload rows, and gives how many.
  io::Task<std::size_t> preload(ListedTablePtr table);
  static constexpr std::size_t max_preload = 100'000;

  io::Loop& loop() { return thread_; }

 private:
  ListedTablesPtr refresh();
  /// Nothing if `work` throws.
  io::Task<std::optional<mysql::Result>> ask(std::function<mysql::Result()> work);

  mysql::CatalogKeeper& catalog_;
  Queue& queue_;
  LazyConnection server_;
  mutable std::mutex mutex_;
  ListedTablesPtr definitions_;
  io::LoopThread thread_{"queue-loader"};
};

}  // namespace rowstash::write_behind
