// Keeps FOUND_ROWS(), ROW_COUNT() and SHOW WARNINGS right, although the server never saw a hit.
#pragma once

#include "cache/entry.hpp"
#include "session/request.hpp"
#include "session/written_in.hpp"
#include "sql/server_facts.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::session {

/// The parts of a client's diagnostics that its server connection does not hold. The skipped read is never
/// run to get them, since its data may have moved and it may wait for a lock.
class OwedDiagnostics {
 public:
  explicit OwedDiagnostics(sql::ServerVersion server = {})
      : flavor_(server.flavor), version_(server.number) {}

  void on_hit(const Shape& read, const wire::ResultSet& result, const cache::Diagnostics& diagnostics);
  /// A write of at most one row was answered by the proxy.
  void on_accepted(std::uint64_t affected_rows);
  /// The proxy has answered a command with an OK, a result without warnings, or a prepared statement.
  void on_ok(bool is_statement);
  void on_rows(std::uint64_t count, bool uses_table);
  /// The same with an error.
  void on_error(const wire::Error& error, wire::Capabilities capabilities);
  void on_prepared(const Shape& statement) { clear_warnings(statement.names_table); }
  /// A command of the proxy's own has raised one, which is not the client's.
  void on_own_warning(bool& server_has_warnings) {
    if (!std::exchange(server_has_warnings, true)) warning_count_ = warning_count_.value_or(0);
  }
  void keep_found_rows(std::uint64_t count) { found_rows_ = count; }
  /// The result of the read that the server has just run shows what it has counted.
  void on_found_rows_told(std::uint64_t count) { server_found_rows_ = count; }
  /// The probe has replaced FOUND_ROWS(), which was this.
  void on_probe(std::uint64_t found_rows);

  /// Whether an OK to a ping or a change of schema would count no warning. MySQL's repeats the last count.
  bool are_quiet(bool server_has_warnings) const {
    return flavor_ == sql::Flavor::mariadb || were_listed_ ||
           warning_count_.value_or(server_has_warnings ? 1 : 0) == 0;
  }
  /// Whether the warnings of earlier statements outlast this one, if it raises none.
  bool keeps_warnings(const Request& request) const;
  /// Whether only the server can tell, as MariaDB's outlast whatever turns out to use no table.
  bool may_keep_warnings(const Request& request) const {
    return flavor_ == sql::Flavor::mariadb &&
           (request.shape->runs_other_sql || (!request.shape->names_table && !keeps_warnings(request)));
  }
  /// Nothing if the server has it.
  std::optional<std::uint64_t> found_rows() const { return found_rows_; }
  /// The count that such an OK has, which is that of the last statement.
  std::uint16_t repeated_count() const { return were_listed_ ? 0 : warning_count_.value_or(0); }
  /// The reply to the request, if that is SHOW WARNINGS or SHOW ERRORS and the server lacks them.
  std::optional<wire::ResultSet> show_warnings(const Request& request);

  /// The statements that put back what the request may ask for. They read no table, and an empty one is a
  /// ping. `keeps_found_rows`: the server is to have FOUND_ROWS() in any case.
  std::vector<std::string> settle(const Request& request, const sql::ServerFacts& facts,
                                  bool& server_has_warnings, bool keeps_found_rows);
  /// Those statements were cut short.
  void on_not_settled() {
    take_over_counts();
    restored_ = false;
  }
  /// The values that must be written into the request, as settle() cannot put them back.
  std::vector<Replacement> replacements(const Request& request) const;
  /// Also notes whether the server has warnings now.
  void after(const Request& request, const Shape& shape, const wire::Outcome& outcome,
             bool& server_has_warnings);

  /// Whether all of them would be as they are after a probe and settle().
  bool can_be_put_back(bool server_has_warnings) const {
    const std::int64_t rows = row_count_.value_or(server_row_count_);
    return !server_has_warnings && warning_count_.value_or(0) == 0 && (rows <= 0 || can_count_to(rows));
  }
  /// Whether a client that left its connection now would lose some, or could not put them back in every case.
  bool some_only_on_server(bool server_has_warnings) const {
    return warnings_only_on_server(server_has_warnings) || found_rows_only_on_server() ||
           (!row_count_ && server_row_count_ > 1);
  }
  bool warnings_only_on_server(bool server_has_warnings) const {
    return server_has_warnings && !warning_count_;
  }
  bool found_rows_only_on_server() const { return !found_rows_ && !server_found_rows_; }
  /// Whether the server's list, unless it is empty, only stands for one that could not be raised there.
  bool has_marker() const { return marked_ != nullptr; }
  /// The client's warnings are these.
  void on_listed(wire::ResultSet warnings);
  /// The server's answer to SHOW WARNINGS.
  void on_server_listed(wire::ResultSet warnings) {
    if (marked_ && warnings.row_count != 0) warnings = *marked_;
    on_listed(std::move(warnings));
  }
  /// The counts that the server has are about to be replaced, and are owed from now on.
  void take_over_counts();
  /// The same for all of them, as the client leaves the connection.
  void take_over();

 private:
  void clear_warnings(bool uses_table);
  bool sets_found_rows(const Request& request, const Shape& shape, const wire::Outcome& outcome) const;
  bool has_blocks() const { return flavor_ == sql::Flavor::mariadb && version_ >= 100305; }
  bool can_signal() const;
  bool can_count_to(std::int64_t rows) const;
  bool writes_found_rows_in(const Request& request) const;
  bool writes_row_count_in(const Request& request) const;

  sql::Flavor flavor_;
  std::uint32_t version_;
  bool were_listed_ = false;           ///< The last statement only asked about the warnings.
  bool restored_ = false;              ///< For the request that is about to be sent.
  bool lost_zero_found_rows_ = false;  ///< Putting ROW_COUNT() back for it has left FOUND_ROWS() at 1.
  std::optional<std::uint64_t> found_rows_;
  std::optional<std::int64_t> row_count_;
  std::optional<std::uint16_t> warning_count_;
  std::shared_ptr<const wire::ResultSet> warnings_;  ///< Their list, if there are some.
  std::shared_ptr<const wire::ResultSet> marked_;    ///< What the server's marker stands for.
  /// What the server has in place of the first two, as far as its replies tell.
  std::optional<std::uint64_t> server_found_rows_;
  std::int64_t server_row_count_ = 0;
};

}  // namespace rowstash::session
