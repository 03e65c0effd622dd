// A few tables, a ledger that hears of writes to them, and cached reads of them, with no server.
#pragma once

#include "cache/judge.hpp"
#include "cache/review.hpp"
#include "sql/analysis.hpp"

namespace rowstash::test {

/// The tables, with their indexes:
///
///   items (id, owner, score, name, views, made)   PRIMARY (id), (owner, name)
///   users (id, name, active)                      PRIMARY (id)
///
/// A row is its values between commas, with "-" for NULL and "?" for one that an image leaves out. `name` is
/// text, `made` is a date, and the others are integers.
class WrittenShop {
 public:
  explicit WrittenShop(std::size_t history_bytes = 1 << 20);

  /// Caches a read whose result has these rows, between semicolons. The type of a column follows from its
  /// values.
  void cache(std::string sql, std::string_view rows);
  /// One transaction. An insert has no row before, and a delete none after.
  void write(std::string_view table, std::string_view before, std::string_view after);
  /// Gives the entry this answer to the probe that the last verdict asked for.
  void answer_probe(std::string_view rows);

  /// For the cached statement, or for another one.
  cache::Verdict verdict(const std::string& other = {});
  /// Whether it would be served with no second look.
  bool is_quick() const;

  cache::Ledger ledger;
  cache::Entry entry;
  cache::Conventions conventions = cache::Conventions::of("", "utf8mb4", "utf8mb4_general_ci", "UTC", 1024);
  std::optional<cache::Stamp> snapshot;
  cache::Time now = cache::Clock::now(), snapshot_after;
  cache::Position position = 100;

  // From the last verdict.
  std::optional<cache::Look> look;
  std::string why;

 private:
  cache::Demand demand() const;

  sql::Catalog catalog_;
  std::string sql_;
};

}  // namespace rowstash::test
