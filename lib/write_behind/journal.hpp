// The server's side of the queue: the position, the dead letters, and the SQL that applies changes.
#pragma once

#include <set>

#include "sql/analysis.hpp"
#include "write_behind/lazy_connection.hpp"

namespace rowstash::write_behind {

/// An entry of the stream.
struct QueueEntry {
  QueuePosition position = 0;
  std::vector<std::string> fields;
};

struct DeadLetter {
  QueueEntry entry;
  std::string refused_at, error;
};

/// Uses the account of [write_behind]. It blocks, and one thread at a time uses it. Failures throw; call
/// close() after one.
class Journal {
 public:
  Journal(const policy::MysqlUrl& url, mysql::FollowedServer& server)
      : server_(url, server), schema_(url.schema) {}

  /// Gives whether either of its two was missing.
  bool make_tables();
  /// Names a new queue if there is none. Throws if it is of another version.
  std::string queue_name();
  /// Throws unless the account may write this table.
  void check_grants(const sql::TableName& table, const std::string& column);
  /// The value of a system variable that is a number.
  std::int64_t variable(std::string_view name);
  /// A write to its own tables.
  sql::Writes own_writes() const;

  /// Starts a transaction that no other worker's can overlap, and gives the committed position.
  QueuePosition begin();
  /// Gives the positions of those that became dead letters instead.
  std::set<QueuePosition> apply(std::span<const QueueEntry> entries);
  void commit(QueuePosition position);
  void roll_back() { server_.query("ROLLBACK"); }
  void close() { server_.close(); }
  /// In the transaction, or after the calls below.
  std::int64_t count_dead();

  // Each of these is a transaction of its own. They take the oldest max_letters, if no position is given.
  static constexpr std::size_t max_letters = 1000;
  std::vector<DeadLetter> dead_letters();
  struct Tally {
    std::size_t removed = 0, refused = 0;
  };
  Tally retry(std::optional<QueuePosition> position);
  Tally drop(std::optional<QueuePosition> position);

 private:
  std::vector<DeadLetter> read_dead(std::optional<QueuePosition> position, std::string_view lock);
  std::set<QueuePosition> dead_inserts(std::span<const QueuedWrite> changes);
  /// Gives the server's refusal, with nothing changed; or else nothing.
  std::optional<std::string> attempt(std::vector<QueuedWrite> changes);
  std::optional<std::string> attempt(const QueueEntry& entry, const std::set<QueuePosition>& dead);
  /// Throws if the server refuses even a write of no rows to the change's table: the change is then not at
  /// fault.
  void require_writable(const QueuedWrite& change);
  void insert(std::span<const QueuedWrite> changes);
  void update(const QueuedWrite& change);

  LazyConnection server_;
  std::string schema_;
};

}  // namespace rowstash::write_behind
