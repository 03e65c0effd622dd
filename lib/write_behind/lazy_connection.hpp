// A connection to the server that is opened when it is needed.
#pragma once

#include <map>

#include "io/loop.hpp"
#include "mysql/followed_server.hpp"
#include "sql/quote.hpp"
#include "write_behind/queued_write.hpp"

namespace rowstash::write_behind {

/// It blocks, one thread at a time uses it, and every failure throws mysql::QueryError.
class LazyConnection {
 public:
  LazyConnection(policy::MysqlUrl url, mysql::FollowedServer& server)
      : url_(std::move(url)), server_(server) {}

  /// Starts a piece of work, on a new connection if need be. Nothing else reconnects, so no transaction is
  /// ever continued on another.
  void open();
  /// Undoes what is not committed.
  void close();

  mysql::Result query(std::string_view sql) { return connection_->query(sql); }
  mysql::Result run(const std::string& sql, const std::vector<mysql::Argument>& values);
  /// The clause that has a read lock its rows, and fail at once on a locked one where the server can.
  std::string_view sharing_lock() const { return sharing_lock_; }

 private:
  static constexpr std::size_t max_statements = 128;

  policy::MysqlUrl url_;
  mysql::FollowedServer& server_;
  std::uint64_t moves_ = 0;  ///< The server's, from before the connection was opened.
  std::string_view sharing_lock_;
  io::Time last_opened_;
  std::unique_ptr<mysql::Connection> connection_;
  std::map<std::string, mysql::PreparedStatement> statements_;
};

/// The argument that stands for a term's value.
mysql::Argument bound_value(const Term& term);
/// A condition on the key among these terms. Its arguments are appended to `values`.
std::string key_condition(std::span<const Term> terms, std::vector<mysql::Argument>& values);
/// Zero for NULL.
std::int64_t integer_in(const std::optional<std::string>& cell);

}  // namespace rowstash::write_behind
