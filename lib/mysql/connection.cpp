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

namespace rowstash::mysql {

namespace {

using ResultHandle = std::unique_ptr<MYSQL_RES, decltype(&mysql_free_result)>;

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

QueryError error_of(MYSQL_STMT* statement) {
  return {mysql_stmt_errno(statement), mysql_stmt_sqlstate(statement), mysql_stmt_error(statement)};
}

MYSQL_BIND bind_value(const Argument& value) {
  MYSQL_BIND bind{};
  const auto point_at = [&bind](enum_field_types type, const void* data, std::size_t size) {
    bind.buffer_type = type;
    bind.buffer = const_cast<void*>(data);
    bind.buffer_length = size;
  };
  if (const auto* number = std::get_if<std::int64_t>(&value)) {
    point_at(MYSQL_TYPE_LONGLONG, number, sizeof *number);
  } else if (const auto* natural = std::get_if<std::uint64_t>(&value)) {
    point_at(MYSQL_TYPE_LONGLONG, natural, sizeof *natural);
    bind.is_unsigned = 1;
  } else if (const auto* text = std::get_if<std::string>(&value)) {
    point_at(MYSQL_TYPE_STRING, text->data(), text->size());
  } else if (const auto* blob = std::get_if<Blob>(&value)) {
    point_at(MYSQL_TYPE_BLOB, blob->bytes.data(), blob->bytes.size());
  } else {
    bind.buffer_type = MYSQL_TYPE_NULL;
  }
  if (bind.buffer != nullptr) bind.length_value = bind.buffer_length;
  return bind;
}

}  // namespace

QueryError::QueryError(unsigned code, std::string state, const std::string& message)
    : std::runtime_error(message), code(code), state(std::move(state)) {}

bool QueryError::lost() const {
  return (code >= CR_MIN_ERROR && code <= CR_MAX_ERROR && code != CR_INVALID_PARAMETER_NO) ||
         code == ER_CONNECTION_KILLED || code == client_interaction_timeout || state.starts_with("08");
}

Result PreparedStatement::execute(std::span<const Argument> values) {
  MYSQL_STMT* statement = handle_.get();
  if (values.size() != mysql_stmt_param_count(statement))
    throw QueryError(
        CR_INVALID_PARAMETER_NO, "HY000",
        fmt::format("{} values for {} placeholders", values.size(), mysql_stmt_param_count(statement)));
  std::vector<MYSQL_BIND> binds(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    binds[i] = bind_value(values[i]);
    binds[i].length = &binds[i].length_value;
  }
  if (!binds.empty() && mysql_stmt_bind_param(statement, binds.data()) != 0) throw error_of(statement);
  if (mysql_stmt_execute(statement) != 0) throw error_of(statement);

  Result result;
  if (mysql_stmt_field_count(statement) != 0)
    fetch_rows(result);
  else
    result.affected_rows = mysql_stmt_affected_rows(statement);
  return result;
}

void PreparedStatement::fetch_rows(Result& result) {
  MYSQL_STMT* statement = handle_.get();
  const my_bool measure = 1;
  mysql_stmt_attr_set(statement, STMT_ATTR_UPDATE_MAX_LENGTH, &measure);
  if (mysql_stmt_store_result(statement) != 0) throw error_of(statement);
  const ResultHandle metadata(mysql_stmt_result_metadata(statement), mysql_free_result);
  if (!metadata) throw error_of(statement);

  // The library spells numbers and dates itself, and its measure of their length is not exact.
  constexpr std::size_t longest_number = 400;
  const std::size_t count = mysql_num_fields(metadata.get());
  std::vector<std::string> buffers(count);
  std::vector<MYSQL_BIND> binds(count);
  for (unsigned i = 0; i < count; ++i) {
    buffers[i].resize(mysql_fetch_field_direct(metadata.get(), i)->max_length + longest_number);
    binds[i].buffer_type = MYSQL_TYPE_STRING;
    binds[i].buffer = buffers[i].data();
    binds[i].buffer_length = buffers[i].size();
    binds[i].length = &binds[i].length_value;
    binds[i].is_null = &binds[i].is_null_value;
  }
  if (mysql_stmt_bind_result(statement, binds.data()) != 0) throw error_of(statement);
  for (int status; (status = mysql_stmt_fetch(statement)) != MYSQL_NO_DATA;) {
    if (status != 0) throw error_of(statement);
    Row& row = result.rows.emplace_back(count);
    for (std::size_t i = 0; i < count; ++i)
      if (binds[i].is_null_value == 0) row[i] = buffers[i].substr(0, binds[i].length_value);
  }
  mysql_stmt_free_result(statement);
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
  MYSQL* const handle = handle_.get();
  if (mysql_real_query(handle, sql.data(), sql.size()) != 0) throw last_error();
  if (const ResultHandle rows{mysql_use_result(handle), mysql_free_result}) {
    std::vector<std::optional<std::string_view>> cells(mysql_num_fields(rows.get()));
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
    if (mysql_errno(handle) != 0) throw last_error();
  } else if (mysql_field_count(handle) != 0) {
    throw last_error();
  }
}

Result Connection::query(std::string_view sql) {
  Result result;
  stream(sql, [&result](RowView row) { result.rows.emplace_back(row.begin(), row.end()); });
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
  if (mysql_ping(handle_.get()) != 0) throw last_error();
}

unsigned Connection::warnings() const {
  return mysql_warning_count(handle_.get());
}

PreparedStatement Connection::prepare(std::string_view sql) {
  PreparedStatement statement({mysql_stmt_init(handle_.get()), mysql_stmt_close});
  if (!statement.handle_) throw last_error();
  if (mysql_stmt_prepare(statement.handle_.get(), sql.data(), sql.size()) != 0)
    throw error_of(statement.handle_.get());
  return statement;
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
