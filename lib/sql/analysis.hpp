// What a statement reads, writes and does to its connection.
#pragma once

#include "sql/lexer.hpp"
#include "sql/session_use.hpp"
#include "sql/writes.hpp"

namespace rowstash::sql {

struct Footprint;
struct Tree;

/// What a statement may do to its own connection. Each is set wherever it cannot be ruled out.
enum Effect : std::uint32_t {
  /// BEGIN, COMMIT, ROLLBACK, XA, an implicit commit, or autocommit being set.
  ends_transaction = 1U << 0,
  /// FOR UPDATE, LOCK IN SHARE MODE and the like.
  locks_rows = 1U << 1,
  /// A session variable, the role or the default schema; not a user variable.
  changes_settings = 1U << 2,
  /// The session's isolation level.
  changes_isolation = 1U << 3,
  /// The isolation level or access mode of the next transaction only.
  sets_next_transaction = 1U << 4,
  /// Names sql_log_bin, itself or in a routine that it runs; or has unseen SQL, and a routine that
  /// mentions_logging().
  names_log_bin = 1U << 5,
  /// Makes or renames temporary tables beyond those in Analysis::temporary_created.
  hides_tables = 1U << 6,
  /// LOCK TABLES, FLUSH ... WITH READ LOCK and the like.
  locks_tables = 1U << 7,
  /// Exactly UNLOCK TABLES. Never set on a guess.
  unlocks_tables = 1U << 8,
  takes_named_lock = 1U << 9,
  /// FOUND_ROWS().
  asks_found_rows = 1U << 10,
  /// ROW_COUNT(), SHOW WARNINGS, SHOW ERRORS, GET DIAGNOSTICS, @@warning_count, @@error_count.
  asks_diagnostics = 1U << 11,
  /// Runs SQL that cannot be seen. It comes with every effect that is set on a guess, but names_log_bin.
  opaque = 1U << 12,
  /// GET_LOCK, MASTER_POS_WAIT and the like, after which the connection must see what others did before.
  waits_for_others = 1U << 13,
  /// Makes a temporary MERGE table. Until a reset, whatever writes_rows() there is Writes::merged.
  merges_tables = 1U << 14,
};

enum class Kind : std::uint8_t {
  select,             ///< One SELECT, WITH, TABLE or VALUES statement, cacheable or not.
  change,             ///< One INSERT, REPLACE, UPDATE, DELETE or LOAD.
  begin,              ///< BEGIN or START TRANSACTION.
  finish,             ///< COMMIT or ROLLBACK, but not to a savepoint.
  found_rows,         ///< Exactly SELECT FOUND_ROWS(), with or without an alias.
  get_lock,           ///< Exactly SELECT or DO with one GET_LOCK of a literal name.
  release_lock,       ///< The same for RELEASE_LOCK.
  release_all_locks,  ///< The same for RELEASE_ALL_LOCKS.
  prepare,            ///< PREPARE name FROM ...
  execute,            ///< EXECUTE name; its effects leave out those of the statement that it runs.
  kill,               ///< KILL [QUERY | CONNECTION] and a literal connection id.
  admin,              ///< Starts with ROWSTASH.
  other,              ///< Anything else, and several statements at once.
};

/// Why a statement cannot be cached.
struct Refusal {
  /// The code for a read whose tables the catalog has yet to load.
  static constexpr std::string_view no_catalog = "no_catalog";

  std::string_view code;  ///< One of a few fixed words, fit for a metric's label. Empty if it can be.
  std::string reason;     ///< The cause and what to change. It holds no literal.
  /// Its result only drifts, with the clock, so max_stale lifts the refusal.
  bool only_drifts = false;

  explicit operator bool() const { return !code.empty(); }
};

struct Analysis {
  Kind kind = Kind::other;
  std::uint32_t effects = 0;
  Refusal refusal;
  std::shared_ptr<const Tree> tree;  ///< Of a select, a SET, or a change of at most one row of values.
  std::shared_ptr<const Footprint> footprint;  ///< Of a read that is cacheable, if only under max_stale.

  /// The tables and views that a select or a change names itself: a temporary table could hide these.
  std::vector<TableName> named;
  /// The base tables that a select or a change reads or writes, through views and stored code too.
  std::vector<TableName> tables;
  /// The tables, views and stored functions that it reaches, whose definitions its result depends on.
  std::vector<TableName> objects;
  bool transactional = false;        ///< `tables` is not empty, and all of them are InnoDB.
  bool row_proves_snapshot = false;  ///< Any row in the result shows that InnoDB was read.
  bool found_rows_differs = false;   ///< FOUND_ROWS() may not be the row count, as after an offset.
  /// IS NULL or the like, which under sql_auto_is_null finds the row that the connection last inserted.
  bool tests_for_null = false;
  /// It may handle a TIME value, which takes the current day wherever the server turns it into a date.
  bool handles_time = false;
  /// It may read a base table that is not in `tables`.
  bool reads_unlisted = false;

  Writes writes;
  /// Written tables that the catalog lacks, left out of `writes`. Unless they are the connection's
  /// temporary tables, the statement writes everything.
  std::vector<TableName> unknown_writes;
  std::vector<TableName> temporary_created, temporary_dropped;
  /// The session's system variables that it may set by name, itself or in stored code: in lower case, sorted,
  /// each once. "*" stands for those of code that cannot be read.
  std::vector<std::string> set_variables;

  std::uint16_t session_use = 0;
  Xa xa = Xa::none;
  /// It opens no table, sequence, view or routine. So if it succeeds with autocommit off, it has added no
  /// transaction, savepoint or metadata lock.
  bool opens_nothing = false;
  /// If it succeeds it has ended the transaction and begun none, and only LOCK TABLES still holds anything.
  bool commits = false;
  bool sets_globals = false;  ///< SET GLOBAL or SET PERSIST, or opaque SQL.
  /// The catalog is null, or lacks or doubts something that it reaches, so a later one may tell more.
  bool rests_on_doubt = false;
  /// Its text is more than its tree: it follows SET STATEMENT max_statement_time = N FOR, or a hint may set a
  /// variable.
  bool wrapped = false;
  std::vector<TableName> advanced_sequences;  ///< Those that it may advance. Sorted, each once.
  std::vector<LastValueUse> last_value_uses;  ///< Those that its own text evaluates, in their order.

  bool uses(std::uint16_t any) const { return (session_use & any) != 0; }
  bool runs_unseen() const { return !set_variables.empty() && set_variables.front() == "*"; }
  bool reaches_views_or_routines() const { return objects.size() != tables.size(); }
  /// Whether it may be a SET of autocommit.
  bool may_set_autocommit() const { return has(changes_settings) && has(ends_transaction); }
  bool writes_rows() const { return writes.everything || !writes.tables.empty() || !unknown_writes.empty(); }
  bool has(std::uint32_t any) const { return (effects & any) != 0; }
};

/// Depends on the scan's shape and dialect, and on its literals only for Writes::accounts. `catalog` is null
/// while there is none: then no read is cacheable and every write is to everything.
Analysis analyze(const Scan& scan, std::string_view schema, const Catalog* catalog);

/// Whether dynamic SQL that is made of this text could plainly keep something out of the binary log.
bool mentions_logging(std::string_view text);

/// For a statement that could not be read at all.
const Analysis& not_understood();

/// What the kinds from get_lock to kill act on.
struct Operand {
  std::string name;  ///< Of the lock; or of the statement, in lower case; or the connection id.
  std::optional<std::string> source;  ///< The text to prepare, if it is a literal.
};
Operand operand(const Scan& scan, Kind kind);

}  // namespace rowstash::sql
