#include "write_behind/journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/hex.hpp>

#include "write_behind/queue.hpp"

namespace rowstash::write_behind {
namespace {

constexpr unsigned no_such_table = 1146, no_such_row = 1032, not_updatable = 1288;
/// Even with every byte escaped, so many changes fit in the 4 MB that MySQL 5.7 allows a statement.
constexpr std::size_t max_rows_in_insert = 30;

constexpr std::array<std::pair<std::string_view, std::string_view>, 2> own_tables = {{
    {"rowstash_queue",
     "id TINYINT NOT NULL PRIMARY KEY, version INT NOT NULL, name CHAR(32) NOT NULL, position BIGINT NOT "
     "NULL"},
    {"rowstash_dead_letters",
     "position BIGINT NOT NULL PRIMARY KEY, refused_at DATETIME NOT NULL, error BLOB NOT NULL, "
     "entry MEDIUMBLOB NOT NULL"},
}};

/// Whether the error is known to tell of the server's state, not of the change, which can then succeed later.
bool will_pass(const mysql::QueryError& error) {
  static constexpr std::array codes = {
      1021U, 1030U, 1114U, 1598U, 1034U, 1194U, 1195U,         // a full or failing disk, or a table to repair
      1037U, 1038U, 1041U, 1135U, 1206U, 1226U, 1461U, 1637U,  // no memory, or a limit
      1020U, 1205U, 1213U, 1223U, 1412U, 1615U,                // other transactions, or DDL
      1036U, 1290U, 1792U, 1836U, 1874U, 3989U,                // read-only
      1044U, 1142U, 1143U,                                     // a grant that is missing
      1180U, 3100U, 1317U, 1927U, 1969U, 3024U};               // a failed commit, KILL, or a time limit
  return error.lost() || error.state.starts_with("08") || error.state.starts_with("40") ||
         (error.code >= 2000 && error.code < 3000) || std::ranges::count(codes, error.code) != 0;
}

/// The clauses that choose that dead letter, or else the oldest ones.
std::string letters_at(std::optional<QueuePosition> position) {
  return fmt::format("FROM rowstash_dead_letters WHERE position BETWEEN {} AND {} ORDER BY position LIMIT {}",
                     position.value_or(0), position.value_or(INT64_MAX), Journal::max_letters);
}

bool inserts_alike(const QueuedWrite& a, const QueuedWrite& b) {
  const auto same_column = [](const Term& x, const Term& y) { return x.column == y.column; };
  return a.inserts && b.inserts && a.table == b.table &&
         std::equal(a.terms.begin(), a.terms.end(), b.terms.begin(), b.terms.end(), same_column);
}

}  // namespace

bool Journal::make_tables() {
  server_.open();
  bool made = false;
  for (const auto& table : own_tables) {
    try {
      server_.query(fmt::format("SELECT 1 FROM {} LIMIT 0", table.first));
    } catch (const mysql::QueryError& error) {
      if (error.code != no_such_table) throw;
      made = true;
      server_.query(
          fmt::format("CREATE TABLE IF NOT EXISTS {} ({}) ENGINE = InnoDB", table.first, table.second));
    }
  }
  return made;
}

std::string Journal::queue_name() {
  server_.open();
  const std::string_view select = "SELECT version, name FROM rowstash_queue WHERE id = 1";
  if (server_.query(select).rows.empty())
    server_.query(fmt::format("INSERT IGNORE INTO rowstash_queue VALUES (1, {}, '{}', 0)", format_version,
                              random_name()));
  const mysql::Row row = server_.query(select).rows.at(0);
  if (integer_in(row[0]) != format_version)
    throw std::runtime_error(fmt::format(
        "{}.rowstash_queue is in version {} of the format, and this Rowstash knows only version {}", schema_,
        integer_in(row[0]), format_version));
  return row[1].value_or("");
}

void Journal::check_grants(const sql::TableName& table, const std::string& column) {
  server_.open();
  const std::string name = sql::quote_name(table), field = sql::quote_name(column);
  server_.query(fmt::format("EXPLAIN UPDATE {0} SET {1} = {1} WHERE FALSE", name, field));
  server_.query(
      fmt::format("EXPLAIN INSERT IGNORE INTO {0} ({1}) SELECT {1} FROM {0} WHERE FALSE", name, field));
}

std::int64_t Journal::variable(std::string_view name) {
  server_.open();
  return integer_in(server_.query(fmt::format("SELECT @@{}", name)).rows.at(0).at(0));
}

sql::Writes Journal::own_writes() const {
  return {
      .tables = {{schema_, std::string(own_tables[1].first)}, {schema_, std::string(own_tables[0].first)}}};
}

QueuePosition Journal::begin() {
  server_.open();
  server_.query("BEGIN");
  const auto result = server_.query("SELECT position FROM rowstash_queue WHERE id = 1 FOR UPDATE");
  if (result.rows.empty()) throw std::runtime_error("the row of rowstash_queue has been deleted");
  return integer_in(result.rows[0][0]);
}

void Journal::commit(QueuePosition position) {
  server_.query(fmt::format("UPDATE rowstash_queue SET position = {} WHERE id = 1", position));
  server_.query("COMMIT");
}

std::set<QueuePosition> Journal::apply(std::span<const QueueEntry> entries) {
  std::vector<QueuedWrite> changes;
  for (const QueueEntry& entry : entries)
    if (auto change = QueuedWrite::from_fields(entry.position, entry.fields))
      changes.push_back(std::move(*change));
  std::set<QueuePosition> dead = dead_inserts(changes), refused;
  if (changes.size() == entries.size() && dead.empty() && !attempt(merge(changes))) return {};

  for (const QueueEntry& entry : entries) {
    const auto error = attempt(entry, dead);
    if (!error) continue;
    server_.query(fmt::format("INSERT INTO rowstash_dead_letters VALUES ({}, UTC_TIMESTAMP(), X'{}', X'{}')",
                              entry.position, boost::algorithm::hex(*error),
                              boost::algorithm::hex(pack_fields(entry.fields))));
    dead.insert(entry.position);
    refused.insert(entry.position);
  }
  return refused;
}

std::set<QueuePosition> Journal::dead_inserts(std::span<const QueuedWrite> changes) {
  std::set<QueuePosition> births, dead;
  for (const QueuedWrite& change : changes)
    if (change.born != 0 && change.born < changes.front().position) births.insert(change.born);
  if (births.empty()) return dead;
  const auto result =
      server_.query(fmt::format("SELECT position FROM rowstash_dead_letters WHERE position BETWEEN {} AND {}",
                                *births.begin(), *births.rbegin()));
  for (const mysql::Row& row : result.rows) dead.insert(integer_in(row[0]));
  return dead;
}

std::optional<std::string> Journal::attempt(const QueueEntry& entry, const std::set<QueuePosition>& dead) {
  auto change = QueuedWrite::from_fields(entry.position, entry.fields);
  if (!change) return "the entry is not in the queue's format";
  // If a row with that key exists, it is somebody else's.
  if (dead.contains(change->born))
    return fmt::format("the insert of its row is dead letter {}", change->born);
  return attempt(std::vector{std::move(*change)});
}

std::optional<std::string> Journal::attempt(std::vector<QueuedWrite> changes) {
  // No constraint ties a queued change to another row, and a row's insert is before its updates.
  std::stable_sort(changes.begin(), changes.end(), [](const QueuedWrite& a, const QueuedWrite& b) {
    return a.inserts && (!b.inserts || a.table < b.table);
  });
  server_.query("SAVEPOINT attempt");
  std::span<const QueuedWrite> rest = changes;
  try {
    while (!rest.empty()) {
      std::size_t count = 1;
      while (count < std::min(rest.size(), max_rows_in_insert) && inserts_alike(rest[0], rest[count]))
        ++count;
      if (rest[0].inserts)
        insert(rest.first(count));
      else
        update(rest[0]);
      rest = rest.subspan(count);
    }
    return std::nullopt;
  } catch (const mysql::QueryError& error) {
    if (will_pass(error)) throw;
    // This throws if the error has undone the whole transaction.
    server_.query("ROLLBACK TO attempt");
    require_writable(rest[0]);
    return fmt::format("{}: {}", error.code, error.what());
  }
}

void Journal::require_writable(const QueuedWrite& change) {
  const auto key = std::ranges::find_if(change.terms, &Term::is_key);
  try {
    server_.query(fmt::format("UPDATE {0} SET {1} = {1} WHERE FALSE", sql::quote_name(change.table),
                              sql::quote_name(key->column)));
  } catch (const mysql::QueryError& error) {
    // In this class are a table, a schema or a column that is gone, and nothing says that it will be back.
    if (will_pass(error) || !(error.state.starts_with("42") || error.code == not_updatable)) throw;
  }
}

void Journal::insert(std::span<const QueuedWrite> changes) {
  std::vector<std::string> columns, rows;
  for (const Term& term : changes[0].terms) columns.push_back(sql::quote_name(term.column));
  for (const QueuedWrite& change : changes) {
    std::vector<std::string> values(change.terms.size());
    std::ranges::transform(change.terms, values.begin(),
                           [&](const Term& term) { return server_.literal(term); });
    rows.push_back(fmt::format("({})", fmt::join(values, ", ")));
  }
  server_.query(fmt::format("INSERT INTO {} ({}) VALUES {}", sql::quote_name(changes[0].table),
                            fmt::join(columns, ", "), fmt::join(rows, ", ")));
}

void Journal::update(const QueuedWrite& change) {
  std::vector<std::string> assignments;
  for (const Term& term : change.terms) {
    if (term.is_key()) continue;
    const std::string column = sql::quote_name(term.column), value = server_.literal(term);
    assignments.push_back(term.kind == Term::Kind::add
                              ? fmt::format("{0} = {0} + CAST({1} AS DECIMAL(60, 18))", column, value)
                              : fmt::format("{} = {}", column, value));
  }
  const std::string table = sql::quote_name(change.table), where = server_.key_condition(change.terms);
  const auto result =
      server_.query(fmt::format("UPDATE {} SET {} WHERE {}", table, fmt::join(assignments, ", "), where));
  if (result.affected_rows == 0 &&
      server_.query(fmt::format("SELECT 1 FROM {} WHERE {} FOR UPDATE", table, where)).rows.empty())
    throw mysql::QueryError(no_such_row, "HY000", "the row no longer exists");
}

std::int64_t Journal::count_dead() {
  return integer_in(server_.query("SELECT COUNT(*) FROM rowstash_dead_letters").rows.at(0).at(0));
}

std::vector<DeadLetter> Journal::read_dead(std::optional<QueuePosition> position, std::string_view lock) {
  const auto result = server_.query(
      fmt::format("SELECT position, entry, refused_at, error {} {}", letters_at(position), lock));
  std::vector<DeadLetter> letters;
  letters.reserve(result.rows.size());
  for (const mysql::Row& row : result.rows)
    letters.push_back(
        {{integer_in(row[0]), unpack_fields(row[1].value_or(""))}, row[2].value_or(""), row[3].value_or("")});
  return letters;
}

std::vector<DeadLetter> Journal::dead_letters() {
  server_.open();
  return read_dead(std::nullopt, "");
}

Journal::Tally Journal::retry(std::optional<QueuePosition> position) {
  const QueuePosition committed = begin();
  const std::vector<DeadLetter> letters = read_dead(position, "FOR UPDATE");
  std::set<QueuePosition> dead;
  if (!letters.empty())
    if (const auto first = QueuedWrite::from_fields(letters[0].entry.position, letters[0].entry.fields))
      dead = dead_inserts(std::span(&*first, 1));
  Tally tally;
  for (const DeadLetter& letter : letters) {
    if (const auto error = attempt(letter.entry, dead)) {
      server_.query(fmt::format(
          "UPDATE rowstash_dead_letters SET refused_at = UTC_TIMESTAMP(), error = X'{}' WHERE position = {}",
          boost::algorithm::hex(*error), letter.entry.position));
      dead.insert(letter.entry.position);
      ++tally.refused;
    } else {
      server_.query("DELETE " + letters_at(letter.entry.position));
      ++tally.removed;
    }
  }
  commit(committed);
  return tally;
}

Journal::Tally Journal::drop(std::optional<QueuePosition> position) {
  server_.open();
  return {.removed = server_.query("DELETE " + letters_at(position)).affected_rows};
}

}  // namespace rowstash::write_behind
