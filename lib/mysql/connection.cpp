#include "mysql/connection.hpp"

#include <errmsg.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <mysql.h>
#include <mysqld_error.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "mysql/facts_reader.hpp"
#include "wire/proxy_header.hpp"

#include "mysql/own_statements.hpp"

namespace rowstash::mysql {

namespace {

/// MySQL sends this one before it closes an idle connection.
constexpr unsigned client_interaction_timeout = 4031;

MYSQL* new_handle() {
  // mysql_init() would start the library itself, but not safely on several threads.
  static const int failed = mysql_library_init(0, nullptr, nullptr);
  MYSQL* handle = failed != 0 ? nullptr : mysql_init(nullptr);
  if (handle == nullptr) throw QueryError(CR_OUT_OF_MEMORY, "HY000", "the MySQL client library cannot start");
  return handle;
}

void set_number(MYSQL* handle, mysql_option option, unsigned number) {
  mysql_options(handle, option, &number);
}

void set_flag(MYSQL* handle, mysql_option option, bool on) {
  const auto flag = static_cast<my_bool>(on);
  mysql_options(handle, option, &flag);
}

}  // namespace

QueryError::QueryError(unsigned code, std::string state, const std::string& message)
    : std::runtime_error(message), code(code), state(std::move(state)) {}

bool QueryError::lost() const {
  return (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR) || code == ER_CONNECTION_KILLED ||
         code == client_interaction_timeout || state.starts_with("08");
}

Connection::Connection(const policy::MysqlUrl& url, const policy::Tls& tls, const Timeouts& timeouts)
    : handle_(new_handle(), mysql_close) {
  MYSQL* const handle = handle_.get();
  set_number(handle, MYSQL_OPT_PROTOCOL, MYSQL_PROTOCOL_TCP);
  set_number(handle, MYSQL_OPT_CONNECT_TIMEOUT, timeouts.connect.count());
  set_number(handle, MYSQL_OPT_READ_TIMEOUT, timeouts.read.count());
  set_number(handle, MYSQL_OPT_WRITE_TIMEOUT, timeouts.write.count());
  set_number(handle, MYSQL_OPT_LOCAL_INFILE, 0);
  set_flag(handle, MYSQL_OPT_RECONNECT, false);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options4(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "rowstash");

  const bool wants_tls = tls.server != policy::ServerTls::off;
  set_flag(handle, MYSQL_OPT_SSL_ENFORCE, wants_tls);
  set_flag(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, wants_tls && tls.server_check_host);
  if (wants_tls && !tls.server_ca.empty()) mysql_options(handle, MYSQL_OPT_SSL_CA, tls.server_ca.c_str());

  // The library keeps only a pointer to it.
  static const std::string header = wire::own_proxy_header();
  if (url.proxy_protocol) mysql_optionsv(handle, MARIADB_OPT_PROXY_HEADER, header.data(), header.size());

  const policy::Credentials credentials = url.credentials.get();
  const auto refuse = [&](const QueryError& cause) {
    return QueryError(
        cause.code, cause.state,
        fmt::format(
            "cannot connect to the server at {}:{} as {}: {}{}", url.address.host, url.address.port,
            credentials.user, cause.what(),
            cause.code == ER_ACCESS_DENIED_ERROR
                ? " (an account with REQUIRE X509 is refused so too, as Rowstash has no client certificate)"
                : ""));
  };
  if (mysql_real_connect(handle, url.address.host.c_str(), credentials.user.c_str(),
                         credentials.password.c_str(), url.schema.empty() ? nullptr : url.schema.c_str(),
                         url.address.port, nullptr, 0) == nullptr)
    throw refuse(last_error());
  if (tls.server == policy::ServerTls::required && !is_tls())
    throw refuse({CR_SSL_CONNECTION_ERROR, "HY000", "it does not offer TLS, and tls.server is \"required\""});

  // The server's global settings, and its init_connect, are made for the apps.
  query("SET NAMES utf8mb4, autocommit = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1");
  socket_ = fcntl(mysql_get_socket(handle), F_DUPFD_CLOEXEC, 0);
  if (socket_ < 0) throw refuse({CR_SOCKET_CREATE_ERROR, "HY000", std::strerror(errno)});
}

Connection::~Connection() {
  close(socket_);
}

void Connection::stream(std::string_view sql, const std::function<void(RowView)>& on_row) {
  run(sql, nullptr, on_row);
}

void Connection::run(std::string_view sql, std::vector<std::string>* columns,
                     const std::function<void(RowView)>& on_row) {
  MYSQL* const handle = handle_.get();
  const CountedStatement counted;
  if (mysql_real_query(handle, sql.data(), sql.size()) != 0) throw last_error();
  if (const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> rows{mysql_use_result(handle),
                                                                  mysql_free_result}) {
    std::vector<std::optional<std::string_view>> cells(mysql_num_fields(rows.get()));
    for (unsigned i = 0; columns != nullptr && i < cells.size(); ++i)
      columns->emplace_back(mysql_fetch_field_direct(rows.get(), i)->name);
    while (char** values = mysql_fetch_row(rows.get())) {
      const unsigned long* lengths = mysql_fetch_lengths(rows.get());
      for (std::size_t i = 0; i < cells.size(); ++i) {
        cells[i].reset();
        if (values[i] != nullptr) cells[i].emplace(values[i], lengths[i]);
      }
      try {
        on_row(cells);
      } catch (...) {
        interrupt();
        throw;
      }
    }
  }
  if (mysql_errno(handle) != 0) throw last_error();
}

Result Connection::query(std::string_view sql) {
  Result result;
  run(sql, &result.columns, [&result](RowView row) { result.rows.emplace_back(row.begin(), row.end()); });
  if (mysql_field_count(handle_.get()) == 0) result.affected_rows = mysql_affected_rows(handle_.get());
  return result;
}

std::optional<std::string> Connection::value(std::string_view sql) {
  Result result = query(sql);
  if (result.rows.empty()) return std::nullopt;
  return std::move(result.rows[0][0]);
}

std::optional<std::vector<Row>> Connection::rows_if_allowed(std::string_view sql) {
  try {
    return query(sql).rows;
  } catch (const QueryError& error) {
    for (const unsigned code : {ER_DBACCESS_DENIED_ERROR, ER_TABLEACCESS_DENIED_ERROR, ER_NO_SUCH_TABLE,
                                ER_COLUMNACCESS_DENIED_ERROR, ER_VIEW_INVALID})
      if (error.code == code) return std::nullopt;
    throw;
  }
}

void Connection::ping() {
  const CountedStatement counted;
  if (mysql_ping(handle_.get()) != 0) throw last_error();
}

unsigned Connection::warnings() const {
  return mysql_warning_count(handle_.get());
}

std::string Connection::quote(std::string_view text) {
  std::string escaped(2 * text.size() + 1, '\0');
  escaped.resize(mysql_real_escape_string(handle_.get(), escaped.data(), text.data(), text.size()));
  return fmt::format("'{}'", escaped);
}

std::string Connection::server_version() const {
  return mysql_get_server_info(handle_.get());
}

const sql::ServerFactsPtr& Connection::facts() {
  if (!facts_) facts_ = std::make_shared<const sql::ServerFacts>(read_facts(*this));
  return facts_;
}

bool Connection::is_tls() const {
  return mysql_get_ssl_cipher(handle_.get()) != nullptr;
}

QueryError Connection::last_error() const {
  MYSQL* const handle = handle_.get();
  return {mysql_errno(handle), mysql_sqlstate(handle), mysql_error(handle)};
}

void Connection::interrupt() const {
  shutdown(socket_, SHUT_RDWR);
}

}  // namespace rowstash::mysql
