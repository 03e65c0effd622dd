// A connection to the server that is opened when it is needed.
#pragma once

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
  void close() { connection_.reset(); }

  mysql::Result query(std::string_view sql) { return connection_->query(sql); }
  std::string quote(std::string_view text) { return connection_->quote(text); }
  /// The SQL that stands for a term's value.
  std::string literal(const Term& term);
  /// A condition on the key among these terms.
  std::string key_condition(std::span<const Term> terms);
  /// The clause that has a read lock its rows, and fail at once on a locked one where the server can.
  std::string_view sharing_lock() const { return sharing_lock_; }

 private:
  policy::MysqlUrl url_;
  mysql::FollowedServer& server_;
  std::uint64_t moves_ = 0;  ///< The server's, from before the connection was opened.
  std::string_view sharing_lock_;
  io::Time last_opened_;
  std::unique_ptr<mysql::Connection> connection_;
};

/// Zero for NULL.
std::int64_t integer_in(const std::optional<std::string>& cell);

}  // namespace rowstash::write_behind
