#include "session/diagnostics_sql.hpp"

#include <fmt/format.h>

#include "sql/quote.hpp"
#include "sql/text.hpp"
#include "wire/reply_codec.hpp"

namespace rowstash::session {
namespace {

/// A FROM clause that gives at least so many rows.
std::string made_up_rows(std::uint64_t count) {
  std::string ten = "(SELECT 1";
  for (int i = 1; i < 10; ++i) ten += " UNION ALL SELECT 1";
  std::string product = ten + ") t1";
  for (std::uint64_t rows = 10; rows < count; rows *= 10) product += fmt::format(", {}) t{}", ten, rows);
  return product;
}

/// A message of SHOW WARNINGS as a literal that SIGNAL takes. It is in the character set of its column.
std::string message_literal(std::string_view message, std::uint16_t collation,
                            const sql::ServerFacts& facts) {
  const std::size_t longest = facts.version.flavor == sql::Flavor::mysql ? 128 : 511;
  // In no character set is a space part of another character.
  if (message.size() > longest) message = message.substr(0, message.rfind(' ', longest - 1) + 1);
  const auto named = facts.collations.find(collation);
  const bool is_converted = named != facts.collations.end() && named->second.name != "binary";
  return is_converted ? sql::quote_bytes(message, named->second.character_set()) : sql::quote_bytes(message);
}

/// Raises the condition in a row of SHOW WARNINGS again.
std::string signal_of(std::string_view row, std::span<const wire::ResultColumn> columns,
                      const sql::ServerFacts& facts) {
  std::vector<wire::Cell> cells;
  wire::decode_row(row, columns, false, cells);
  return fmt::format("SIGNAL SQLSTATE '{}' SET MYSQL_ERRNO = {}, MESSAGE_TEXT = {}",
                     is_error_row(row) ? "HY000" : "01000",
                     sql::number_in<std::uint16_t>(cells.at(1).value_or("")).value_or(0),
                     message_literal(cells.at(2).value_or(""), columns[2].collation, facts));
}

}  // namespace

// MariaDB's needs a table, though it reads none. MySQL would refuse that in an XA transaction that has
// failed.
std::string statement_that_clears(sql::Flavor flavor) {
  return flavor == sql::Flavor::mysql ? "SET @@sql_notes = @@sql_notes"
                                      : "SET @@sql_notes = IF(0, (SELECT 1 FROM (SELECT 1) t), @@sql_notes)";
}

// FOUND_ROWS() counts the rows that an offset skips, and each sum of a letter is a warning.
std::string read_that_leaves(std::uint64_t found_rows, std::uint16_t warnings) {
  const std::string zero = warnings == 0
                               ? "0"
                               : fmt::format("(SELECT SUM(s + 0) FROM (SELECT 'x' s FROM {} LIMIT {}) w)",
                                             made_up_rows(warnings), warnings);
  if (found_rows == 0) return fmt::format("SELECT 1 FROM (SELECT 1) t WHERE {} = 1 LIMIT 1", zero);
  return fmt::format("SELECT 1 FROM {} WHERE {} = 0 LIMIT {}, 1", made_up_rows(found_rows), zero,
                     found_rows - 1);
}

// MariaDB adds up the rows of the statements in a block.
std::string statement_that_counts(std::int64_t rows, std::uint64_t found_rows, bool as_block) {
  // MariaDB warns of an INTO at the end.
  const auto into = [](std::string read, const char* target) {
    return read.insert(read.find("FROM"), target);
  };
  if (!as_block) return into(read_that_leaves(std::max<std::uint64_t>(found_rows, 1), 0), "INTO @rowstash ");
  const std::string read = read_that_leaves(found_rows, 0);
  return fmt::format("BEGIN NOT ATOMIC DECLARE x INT; FOR i IN {}..{} DO SELECT 1 INTO x; END FOR; {}; END",
                     found_rows == 0 ? 1 : 2, rows,
                     found_rows == 0 ? "SET x = (" + read + ')' : into(read, "INTO x "));
}

// Each handler adds a warning to those before it.
std::string signals_of(const wire::ResultSet& list, const sql::ServerFacts& facts) {
  const std::vector<wire::ResultColumn> columns = list.columns();
  std::string sql;
  wire::for_each_payload(list.rows, [&](std::string_view row) {
    const std::string signal = signal_of(row, columns, facts);
    sql = sql.empty() ? signal
                      : fmt::format("BEGIN NOT ATOMIC DECLARE EXIT HANDLER FOR SQLWARNING RE{}; {}; END",
                                    signal, sql);
  });
  return sql;
}

bool is_readable(const wire::ResultSet& list) {
  bool has_levels = list.columns().size() == 3;
  wire::for_each_payload(list.rows, [&](std::string_view row) {
    has_levels = has_levels && sql::among(wire::Reader(row).lenenc_string(), "note warning error");
  });
  return has_levels;
}

bool is_error_row(std::string_view row) {
  return wire::Reader(row).lenenc_string() == "Error";
}

std::uint64_t errors_in(const wire::ResultSet& list) {
  std::uint64_t count = 0;
  wire::for_each_payload(list.rows, [&](std::string_view row) { count += is_error_row(row) ? 1 : 0; });
  return count;
}

}  // namespace rowstash::session
