// The server's side of the queue: the position, the dead letters, and the SQL that applies changes.
#pragma once

#include <set>

#include "sql/analysis.hpp"
#include "write_behind/link.hpp"

namespace rowstash::write_behind {

/// An entry of the stream.
struct Entry {
  Position position = 0;
  std::vector<std::string> fields;
};

struct DeadLetter {
  Entry entry;
  std::string refused_at, error;
};

/// Uses the account of [write_behind]. It blocks, and one thread at a time uses it. Failures throw; call
/// close() after one.
class Journal {
 public:
  Journal(const policy::MysqlUrl& url, const policy::Tls& tls) : link_(url, tls), schema_(url.schema) {}

  /// Gives whether either of its two was missing.
  bool make_tables();
  /// Names a new queue if there is none. Throws if it is of another version.
  std::string queue_name();
  /// Throws unless the account may write this table.
  void check_grants(const sql::TableName& table, const std::string& column);
  /// Whether the server flushes its log at each commit.
  bool is_durable();
  /// A write to its own tables.
  sql::Writes own_writes() const;

  /// Starts a transaction that no other worker's can overlap, and gives the committed position.
  Position begin();
  /// Gives the positions of those that became dead letters instead.
  std::set<Position> apply(std::span<const Entry> entries);
  void commit(Position position);
  void roll_back() { link_.query("ROLLBACK"); }
  void close() { link_.close(); }
  /// In the transaction, or after the calls below.
  std::int64_t count_dead();

  // Each of these is a transaction of its own. They take the oldest max_letters, if no position is given.
  static constexpr std::size_t max_letters = 1000;
  std::vector<DeadLetter> dead_letters(std::optional<Position> position = {});
  struct Tally {
    std::size_t removed = 0, refused = 0;
  };
  Tally retry(std::optional<Position> position);
  Tally drop(std::optional<Position> position);

 private:
  std::vector<DeadLetter> read_dead(std::optional<Position> position, std::string_view lock);
  std::set<Position> dead_inserts(std::span<const Change> changes);
  /// Gives the server's refusal, with nothing changed; or else nothing.
  std::optional<std::string> attempt(std::vector<Change> changes);
  std::optional<std::string> attempt(const Entry& entry, const std::set<Position>& dead);
  void insert(std::span<const Change> changes);
  void update(const Change& change);

  Link link_;
  std::string schema_;
};

}  // namespace rowstash::write_behind
