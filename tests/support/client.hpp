// A blocking MySQL client over libmysqlclient, with every value as a string.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

struct st_mysql;
struct st_mysql_stmt;

namespace rowstash::test {

/// The password of every account of a test server.
inline constexpr const char* account_password = "secret";

struct SqlError : std::runtime_error {
  SqlError(unsigned number, std::string sql_state, const std::string& message);

  unsigned code;
  std::string state;
};

/// SQL's NULL is the text "NULL".
using Row = std::vector<std::string>;
using Rows = std::vector<Row>;

struct Result {
  Row columns;
  Rows rows;
  std::uint64_t affected = 0;  ///< For a statement without columns.
  std::uint64_t insert_id = 0;
  unsigned warnings = 0;

  /// The rows as "1,a;2,b".
  std::string text() const;
  /// The first value of the first row. Throws if there is none.
  std::string value() const;
  bool operator==(const Result&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Result& result);

using Parameter = std::variant<std::nullptr_t, std::int64_t, double, std::string>;

struct Login {
  std::string user = "app";
  std::string password = account_password;
  std::string schema;
  std::string charset = "utf8mb4";
  bool tls = false;
  std::string ca;           ///< A file. With it, TLS is used and the peer's certificate is checked.
  unsigned long flags = 0;  ///< CLIENT_ flags, on top of several statements and results.
};

/// A prepared statement. It must not outlive its Client.
class Statement {
 public:
  Result execute(std::vector<Parameter> parameters = {});
  /// With the last parameters, whose types are not sent again.
  Result execute_again();
  st_mysql_stmt* handle() const { return handle_.get(); }

 private:
  friend class Client;
  explicit Statement(st_mysql_stmt* handle);

  std::unique_ptr<st_mysql_stmt, void (*)(st_mysql_stmt*)> handle_;
  std::vector<Parameter> parameters_;  ///< The handle points into these.
};

/// One connection to 127.0.0.1, for one thread at a time. Every failure throws SqlError.
class Client {
 public:
  explicit Client(std::uint16_t port, const Login& login = {});

  /// Runs one statement or several, and gives the first result.
  Result query(const std::string& sql);
  std::vector<Result> query_all(const std::string& sql);
  std::string text(const std::string& sql) { return query(sql).text(); }
  std::string value(const std::string& sql) { return query(sql).value(); }
  /// The code of the error that `sql` meets, or 0.
  unsigned error_of(const std::string& sql);
  /// Those of each column in the result of one read.
  std::vector<unsigned> column_flags(const std::string& sql);

  Statement prepare(const std::string& sql);
  /// Prepares, executes and closes.
  Result execute(const std::string& sql, std::vector<Parameter> parameters = {});

  void use(const std::string& schema);
  void ping();
  void reset();
  void change_user(const Login& login);

  /// The id in the greeting, for KILL.
  unsigned long id() const;
  /// The SERVER_STATUS_ flags of the last reply.
  unsigned status() const;
  bool encrypted() const;
  st_mysql* handle() const { return handle_.get(); }

 private:
  void check(bool failed) const;

  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
};

}  // namespace rowstash::test
