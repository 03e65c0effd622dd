// A proxy with rankings on the schema "game", and a connection to compare its answers on.
#pragma once

#include "support/eventually.hpp"
#include "support/twin.hpp"

namespace rowstash::test {

inline constexpr const char* answers_metric = "rowstash_ranking_answers_total";
inline constexpr const char* builds_metric = "rowstash_ranking_builds_total";

/// A [[ranking]] of a table of "game", by its column `score`.
std::string ranking_of(const std::string& table, const std::string& group = "");
/// Fills a table with ids from 1. `values` are the other columns, in terms of the id `i`.
std::string insert_numbers(const std::string& table, int count, const std::string& values);
/// Drops and creates the schema, and runs `sql` in it.
Database& with_game(const std::string& sql, Flavor flavor = Flavor::mariadb);

struct Board {
  Board(const Database& server, const std::string& redis_url, const std::string& rankings);

  /// Waits until all rankings are current.
  void await_current() const;
  /// Repeats a read until a ranking answers it, and compares each reply with the server's.
  [[nodiscard]] bool ranks(const std::string& sql,
                           const std::optional<std::vector<Parameter>>& parameters = {});
  /// Whether no ranking answers a read, also once its shape is known. It compares too.
  [[nodiscard]] bool passes(const std::string& sql);
  /// Stops the proxy if it runs, starts it, and connects again.
  void restart();
  double builds() const { return proxy.metric(builds_metric); }

  const Database& database;
  Proxy proxy;
  std::unique_ptr<Twin> twin;
};

}  // namespace rowstash::test
