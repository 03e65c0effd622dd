// The query that reads a connection's settings, and the mark on all of the proxy's own queries.
#pragma once

#include "session/settings.hpp"
#include "sql/text.hpp"
#include "wire/protocol.hpp"
#include "wire/result_set.hpp"

namespace rowstash::session {

/// Starts every statement that the proxy adds to a client's connection.
inline constexpr std::string_view probe_mark = "/* rowstash probe */ ";

/// The payload of such a statement.
std::string own_query(std::string_view sql, wire::Capabilities capabilities);
bool is_own_query(std::string_view payload);
/// The cells of the first row of a text result, without the zero bytes that a wide character set puts among
/// digits. NULL is "NULL".
std::vector<std::string> first_row(const wire::ResultSet& answer);
/// Zero for NULL, or anything else that is no whole number.
inline std::uint64_t count_in(std::string_view cell) {
  return sql::number_in<std::uint64_t>(cell).value_or(0);
}

class Probe {
 public:
  /// `unknown` are variables that the connection has set, and that may shape its results. Both outlive it.
  Probe(const sql::ServerFacts& facts, sql::ServerVersion server, const std::set<std::string>& unknown)
      : facts_(facts), server_(server), unknown_(unknown) {}

  std::string sql() const;
  /// The expressions whose values come in its first and its second column, with the byte 1 between each two.
  std::vector<std::string> fixed_items() const;
  std::vector<std::string> carried_items() const;

  struct Found {
    SettingsPtr settings;              ///< Null if the answer cannot be read.
    std::uint64_t found_rows = 0;      ///< What FOUND_ROWS() was before the probe overwrote it.
    std::uint64_t max_statements = 0;  ///< max_prepared_stmt_count
  };
  /// `origin` is the client's address, if the server was told of it. It goes into the digests, since the
  /// server matches grants on schemas and tables against the address, and not against the account's host.
  Found parse(const wire::ResultSet& answer, wire::Capabilities capabilities, std::string_view origin) const;

 private:
  const sql::ServerFacts& facts_;
  sql::ServerVersion server_;
  const std::set<std::string>& unknown_;
};

}  // namespace rowstash::session
