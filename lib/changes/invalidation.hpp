// A change whose rows are not known, as the stream and the in-process log record it.
#pragma once

#include "cache/ledger.hpp"
#include "mysql/catalog_keeper.hpp"
#include "sql/analysis.hpp"

namespace rowstash::changes {

struct Invalidation {
  /// Past this many tags a change is to everything.
  static constexpr std::size_t max_tags = 128;

  std::vector<cache::Tag> tags;  ///< Sorted, each once.
  bool everything = false;
  bool definitions = false;
  bool privileges = false;
  /// Where the log stood before the write was sent. If definitions have changed since, the write may have
  /// reached tables that its analysis knew nothing of.
  cache::Stamp known;

  static Invalidation of(const sql::Writes& writes, cache::Stamp known);
  /// For when the server changed in a way that no proxy saw.
  static Invalidation unknown() { return {{}, true, true, true, {}}; }

  bool empty() const { return tags.empty() && !everything; }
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

/// Writes changes that are already visible on the server into the ledger. One thread at a time uses it.
class Publisher {
 public:
  Publisher(cache::Ledger& ledger, mysql::CatalogKeeper& catalog) : ledger_(ledger), catalog_(catalog) {}

  /// The last change published.
  cache::Stamp at() const { return at_; }
  /// Nothing is known of the changes up to `from`.
  void begin_life(cache::Stamp from);
  /// At the next position.
  void publish(const Invalidation& change);

 private:
  cache::Ledger& ledger_;
  mysql::CatalogKeeper& catalog_;
  cache::Stamp at_;
  cache::Position definitions_at_ = 0;
};

}  // namespace rowstash::changes
