// Reads the tables' definitions, rows and key counters from the server, as the service account.
#pragma once

#include "mysql/catalog_keeper.hpp"
#include "write_behind/queue.hpp"

namespace rowstash::write_behind {

struct Definitions {
  std::uint64_t catalog_version = 0;  ///< They are at least as new.
  io::Time loaded;
  std::vector<DefinitionPtr> tables;  ///< Those that exist.

  DefinitionPtr find(const sql::TableName& table) const;
};

using DefinitionsPtr = std::shared_ptr<const Definitions>;

/// Any loop may call it. What blocks runs on a thread of its own, with one job waiting for each caller.
class Loader {
 public:
  /// Loads the first definitions, or throws.
  Loader(const policy::Config& config, mysql::CatalogKeeper& catalog, Queue& queue);

  DefinitionsPtr definitions() const;
  /// Loads them again if they are older than the catalog, or than a minute. Null if that fails.
  io::Task<DefinitionsPtr> current_definitions();

  struct Wanted {
    Key key;
    std::string ticket;
  };
  /// Fills the rows' hashes, and gives how many of them the server has. Nothing if one is locked, or on any
  /// other failure.
  io::Task<std::optional<std::size_t>> load(DefinitionPtr table, std::vector<Wanted> rows);
  /// Sets the key counter from the table, unless `round` has ended. False on a failure.
  io::Task<bool> seed(DefinitionPtr table, std::string round);
  /// Loads up to max_preload rows, and gives how many.
  io::Task<std::size_t> preload(DefinitionPtr table);
  static constexpr std::size_t max_preload = 100'000;

  io::Loop& loop() { return thread_; }

 private:
  DefinitionsPtr refresh();
  /// Nothing if `work` throws.
  io::Task<std::optional<mysql::Result>> ask(std::function<mysql::Result()> work);

  mysql::CatalogKeeper& catalog_;
  Queue& queue_;
  Link link_;
  mutable std::mutex mutex_;
  DefinitionsPtr definitions_;
  io::LoopThread thread_{"queue-loader"};
};

}  // namespace rowstash::write_behind
