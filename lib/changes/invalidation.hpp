// A change whose rows are not known, as the stream and the in-process log record it.
#pragma once

#include "cache/ledger.hpp"
#include "io/task.hpp"
#include "mysql/catalog_keeper.hpp"
#include "sql/analysis.hpp"

namespace rowstash::changes {

struct Invalidation {
  /// Past this many tables, objects or accounts, a change is to all of that kind.
  static constexpr std::size_t max_names = 256;

  sql::Writes writes;
  /// Where the log stood before the write was sent. If DDL has rerouted writes since, it may have reached
  /// tables that its analysis knew nothing of.
  cache::Stamp known;

  /// Without `catalog`, a write through a MERGE table is to everything.
  static Invalidation of(const sql::Writes& writes, cache::Stamp known,
                         const mysql::CatalogKeeper* catalog = nullptr);
  /// For when the server changed in a way that no proxy saw.
  static Invalidation unknown() {
    return {{.everything = true, .definitions = true, .privileges = true}, {}};
  }

  bool empty() const { return writes.empty(); }
  void add(const Invalidation& more);

  std::string encode() const;
  /// What cannot be read is unknown().
  static Invalidation decode(std::string_view bytes);
  bool operator==(const Invalidation&) const = default;
};

/// A write to one table, or to all.
sql::Writes writes_to(const std::optional<sql::TableName>& table);
/// A life that no other proxy has.
cache::Life random_life();

using FlushCause = cache::Flushes::Cause;
/// Counts and logs that a new life is about to make every result stale, unless it is the first.
void note_new_life(cache::Ledger& ledger, cache::ServerId server, FlushCause apparent);

/// Tells the ledger and the catalog of all in a change but its list of written tables. Gives whether the
/// catalog must be reloaded once the change is visible.
bool note_wide_change(const sql::Writes& writes, cache::Position position, cache::Ledger& ledger,
                      mysql::CatalogKeeper& catalog);

/// For DDL that reroutes writes: waits a moment for the catalog. A write to an object that it has yet to
/// load counts as one to everything, and the client that made the object is likely to use it next.
io::Task<> await_reload(const sql::Writes& writes, const mysql::CatalogKeeper& catalog);

/// Writes changes that are already visible on the server into the ledger. One thread at a time uses it.
class Publisher {
 public:
  Publisher(cache::Ledger& ledger, mysql::CatalogKeeper& catalog) : ledger_(ledger), catalog_(catalog) {}

  /// The last change published.
  cache::Stamp at() const { return at_; }
  /// Nothing is known of the changes up to `from`.
  void begin_life(cache::Stamp from, cache::ServerId server);
  /// At the next position.
  void publish(const Invalidation& change);

 private:
  cache::Ledger& ledger_;
  mysql::CatalogKeeper& catalog_;
  cache::Stamp at_;
  cache::Position rerouted_at_ = 0;
};

}  // namespace rowstash::changes
