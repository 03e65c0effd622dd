#include "support/client.hpp"

#include <mysql.h>

#include <algorithm>
#include <csignal>
#include <ostream>

#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

using StoredResult = std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)>;

MYSQL* new_handle() {
  // The library's own first-use set-up is not thread-safe, and its TLS writes raise SIGPIPE.
  [[maybe_unused]] static const int once =
      (std::signal(SIGPIPE, SIG_IGN), mysql_library_init(0, nullptr, nullptr));
  return mysql_init(nullptr);
}

Row column_names(MYSQL_RES* stored) {
  Row names;
  while (const MYSQL_FIELD* field = mysql_fetch_field(stored)) names.emplace_back(field->name);
  return names;
}

std::string joined(const Row& values, char separator) {
  std::string text;
  for (const std::string& value : values) text.append(value).push_back(separator);
  if (!text.empty()) text.pop_back();
  return text;
}

void check_statement(MYSQL_STMT* statement, bool failed) {
  if (!failed) return;
  throw SqlError(mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement), mysql_stmt_error(statement));
}

MYSQL_BIND binding(Parameter& parameter) {
  if (auto* integer = std::get_if<std::int64_t>(&parameter)) {
    return {.buffer = integer, .buffer_type = MYSQL_TYPE_LONGLONG};
  }
  if (auto* real = std::get_if<double>(&parameter)) return {.buffer = real, .buffer_type = MYSQL_TYPE_DOUBLE};
  if (auto* text = std::get_if<std::string>(&parameter)) {
    return {.buffer = text->data(), .buffer_length = text->size(), .buffer_type = MYSQL_TYPE_STRING};
  }
  return {.buffer_type = MYSQL_TYPE_NULL};
}

/// Has the library turn each binary value into text.
Rows fetch_rows(MYSQL_STMT* statement) {
  const my_bool yes = 1;
  mysql_stmt_attr_set(statement, STMT_ATTR_UPDATE_MAX_LENGTH, &yes);
  check_statement(statement, mysql_stmt_store_result(statement) != 0);
  const StoredResult metadata(mysql_stmt_result_metadata(statement), mysql_free_result);

  struct Cell {
    std::string buffer;
    unsigned long size = 0;
    my_bool null = 0;
  };
  constexpr unsigned long longest_number = 400;
  std::vector<Cell> cells(mysql_stmt_field_count(statement));
  std::vector<MYSQL_BIND> bindings;
  for (Cell& cell : cells) {
    cell.buffer.resize(std::max(mysql_fetch_field(metadata.get())->max_length + 1, longest_number));
    bindings.push_back({.length = &cell.size,
                        .is_null = &cell.null,
                        .buffer = cell.buffer.data(),
                        .buffer_length = cell.buffer.size(),
                        .buffer_type = MYSQL_TYPE_STRING});
  }
  check_statement(statement, mysql_stmt_bind_result(statement, bindings.data()) != 0);

  Rows rows;
  for (int status = 0; (status = mysql_stmt_fetch(statement)) != MYSQL_NO_DATA;) {
    check_statement(statement, status != 0);
    Row& row = rows.emplace_back();
    for (const Cell& cell : cells) row.push_back(cell.null ? "NULL" : cell.buffer.substr(0, cell.size));
  }
  return rows;
}

}  // namespace

SqlError::SqlError(unsigned number, std::string sql_state, const std::string& message)
    : std::runtime_error("error " + std::to_string(number) + ": " + message),
      code(number),
      state(std::move(sql_state)) {}

std::string Result::text() const {
  Row lines;
  for (const Row& row : rows) lines.push_back(joined(row, ','));
  return joined(lines, ';');
}

std::string Result::value() const {
  if (rows.empty()) throw std::runtime_error("the result has no rows");
  return rows[0][0];
}

std::ostream& operator<<(std::ostream& out, const Result& result) {
  return out << '[' << joined(result.columns, ',') << "] " << result.text() << " (affected "
             << result.affected << ", insert id " << result.insert_id << ", warnings " << result.warnings
             << ')';
}

Statement::Statement(MYSQL_STMT* handle)
    : handle_(handle, [](MYSQL_STMT* open) { mysql_stmt_close(open); }) {}

Result Statement::execute(std::vector<Parameter> parameters) {
  MYSQL_STMT* statement = handle();
  if (parameters.size() != mysql_stmt_param_count(statement))
    throw std::logic_error("wrong number of parameters");
  parameters_ = std::move(parameters);
  std::vector<MYSQL_BIND> bindings(parameters_.size());
  std::transform(parameters_.begin(), parameters_.end(), bindings.begin(), binding);
  check_statement(statement, !bindings.empty() && mysql_stmt_bind_param(statement, bindings.data()) != 0);
  return execute_again();
}

Result Statement::execute_again() {
  MYSQL_STMT* statement = handle();
  check_statement(statement, mysql_stmt_execute(statement) != 0);

  Result result;
  if (const StoredResult metadata{mysql_stmt_result_metadata(statement), mysql_free_result}) {
    result.columns = column_names(metadata.get());
    result.rows = fetch_rows(statement);
  } else {
    result.affected = mysql_stmt_affected_rows(statement);
    result.insert_id = mysql_stmt_insert_id(statement);
  }
  result.warnings = mysql_warning_count(statement->mysql);
  while (mysql_stmt_more_results(statement)) {
    check_statement(statement, mysql_stmt_next_result(statement) > 0);
    if (mysql_stmt_field_count(statement) > 0) fetch_rows(statement);
  }
  return result;
}

Client::Client(std::uint16_t port, const Login& login) : handle_(new_handle(), mysql_close) {
  const unsigned seconds = patience.count();
  const my_bool verify = login.ca.empty() ? 0 : 1;
  const my_bool tls = login.tls || verify ? 1 : 0;
  mysql_options(handle(), MYSQL_OPT_CONNECT_TIMEOUT, &seconds);
  mysql_options(handle(), MYSQL_OPT_READ_TIMEOUT, &seconds);
  mysql_options(handle(), MYSQL_SET_CHARSET_NAME, login.charset.c_str());
  mysql_options(handle(), MYSQL_OPT_SSL_ENFORCE, &tls);
  mysql_options(handle(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verify);
  if (verify) mysql_options(handle(), MYSQL_OPT_SSL_CA, login.ca.c_str());
  check(!mysql_real_connect(handle(), "127.0.0.1", login.user.c_str(), login.password.c_str(),
                            login.schema.empty() ? nullptr : login.schema.c_str(), port, nullptr,
                            login.flags | CLIENT_MULTI_STATEMENTS | CLIENT_MULTI_RESULTS));
}

Result Client::query(const std::string& sql) {
  return std::move(query_all(sql).front());
}

std::vector<Result> Client::query_all(const std::string& sql) {
  check(mysql_real_query(handle(), sql.data(), sql.size()) != 0);
  std::vector<Result> results;
  for (int next = 0; next == 0; check((next = mysql_next_result(handle())) > 0)) {
    Result& result = results.emplace_back();
    if (const StoredResult stored{mysql_store_result(handle()), mysql_free_result}) {
      result.columns = column_names(stored.get());
      while (MYSQL_ROW values = mysql_fetch_row(stored.get())) {
        const unsigned long* sizes = mysql_fetch_lengths(stored.get());
        Row& row = result.rows.emplace_back();
        for (std::size_t i = 0; i < result.columns.size(); ++i) {
          row.push_back(values[i] ? std::string(values[i], sizes[i]) : "NULL");
        }
      }
    } else {
      check(mysql_errno(handle()) != 0);
      result.affected = mysql_affected_rows(handle());
      result.insert_id = mysql_insert_id(handle());
    }
    result.warnings = mysql_warning_count(handle());
  }
  return results;
}

std::vector<unsigned> Client::column_flags(const std::string& sql) {
  check(mysql_real_query(handle(), sql.data(), sql.size()) != 0);
  const StoredResult stored{mysql_store_result(handle()), mysql_free_result};
  check(!stored);
  std::vector<unsigned> flags;
  while (const MYSQL_FIELD* column = mysql_fetch_field(stored.get())) flags.push_back(column->flags);
  return flags;
}

unsigned Client::error_of(const std::string& sql) {
  try {
    query_all(sql);
    return 0;
  } catch (const SqlError& error) {
    return error.code;
  }
}

Statement Client::prepare(const std::string& sql) {
  Statement statement(mysql_stmt_init(handle()));
  check_statement(statement.handle(), mysql_stmt_prepare(statement.handle(), sql.data(), sql.size()) != 0);
  return statement;
}

Result Client::execute(const std::string& sql, std::vector<Parameter> parameters) {
  return prepare(sql).execute(std::move(parameters));
}

void Client::use(const std::string& schema) {
  check(mysql_select_db(handle(), schema.c_str()) != 0);
}

void Client::ping() {
  check(mysql_ping(handle()) != 0);
}

void Client::reset() {
  check(mysql_reset_connection(handle()) != 0);
}

void Client::change_user(const Login& login) {
  check(mysql_change_user(handle(), login.user.c_str(), login.password.c_str(),
                          login.schema.empty() ? nullptr : login.schema.c_str()) != 0);
}

unsigned long Client::id() const {
  return mysql_thread_id(handle());
}

unsigned Client::status() const {
  return handle()->server_status;
}

bool Client::encrypted() const {
  return mysql_get_ssl_cipher(handle()) != nullptr;
}

void Client::check(bool failed) const {
  if (failed) throw SqlError(mysql_errno(handle()), mysql_sqlstate(handle()), mysql_error(handle()));
}

}  // namespace rowstash::test
