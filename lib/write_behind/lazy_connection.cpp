#include "write_behind/lazy_connection.hpp"

#include <fmt/format.h>

#include "sql/value.hpp"

namespace rowstash::write_behind {
namespace {

/// The server then ends the connection, which frees the locks of a proxy that has frozen or been cut off.
constexpr std::chrono::seconds server_patience{20};

}  // namespace

void LazyConnection::open() {
  if (io::Clock::now() - std::exchange(last_opened_, io::Clock::now()) > server_patience / 2) close();
  if (const std::uint64_t moves = server_.moves(); std::exchange(moves_, moves) != moves) close();
  if (connection_) return;
  auto connection = server_.connect(url_, {.read = server_patience});
  connection->query(fmt::format(
      "SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO', sql_safe_updates = 0, completion_type = 0, "
      "innodb_lock_wait_timeout = 2, lock_wait_timeout = 2, wait_timeout = {} "
      "/*!80003 , information_schema_stats_expiry = 0 */",
      server_patience.count()));
  const bool has_for_share = connection->value("SELECT 0 /*!80001 + 1 */") == "1";
  sharing_lock_ = has_for_share ? "FOR SHARE NOWAIT" : "LOCK IN SHARE MODE /*M! NOWAIT */";
  connection_ = std::move(connection);
}

std::string LazyConnection::literal(const Term& term) {
  if (term.kind == Term::Kind::null) return "NULL";
  if (term.kind != Term::Kind::key) return quote(term.value);
  // The server may compare a string with an integer as doubles.
  return fmt::to_string(sql::Value::parse_number(term.value).integer);
}

std::string LazyConnection::key_condition(std::span<const Term> terms) {
  std::vector<std::string> parts;
  for (const Term& term : terms)
    if (term.is_key()) parts.push_back(sql::quote_name(term.column) + " = " + literal(term));
  return fmt::to_string(fmt::join(parts, " AND "));
}

std::int64_t integer_in(const std::optional<std::string>& cell) {
  const wire::Integer number = sql::Value::parse_number(cell.value_or("")).units(0).value_or(0);
  return static_cast<std::int64_t>(std::min<wire::Integer>(number, INT64_MAX));
}

}  // namespace rowstash::write_behind
