#include "session/diagnostics.hpp"

#include <fmt/format.h>

#include "session/settings.hpp"
#include "wire/commands.hpp"

namespace rowstash::session {
namespace {

constexpr std::uint64_t most_rows_restored = 10'000'000;

/// A read of no table that leaves FOUND_ROWS() at `count`, whatever has been written since the hit.
std::string found_rows_sql(std::uint64_t count) {
  if (count == 0) return fmt::format("{}SELECT 1 FROM DUAL WHERE 0", probe_mark);
  std::string ten = "(SELECT 1";
  for (int i = 1; i < 10; ++i) ten += " UNION ALL SELECT 1";
  std::string product = ten + ") t1";
  for (std::uint64_t rows = 10; rows < count; rows *= 10) product += fmt::format(", {}) t{}", ten, rows);
  return fmt::format("{}SELECT SQL_CALC_FOUND_ROWS 1 FROM (SELECT 1 FROM {} LIMIT {}) t LIMIT 1", probe_mark,
                     product, count);
}

}  // namespace

void Diagnostics::on_hit(std::string_view command, const Shape& shape, const wire::ResultSet& result) {
  if (shape.analysis.kind == sql::Kind::found_rows) {
    if (owed_ != Owed::everything) read_.clear();
    follow_up_ = command;
    hit_had_warnings_ = hit_had_warnings_ || result.warnings != 0;
  } else {
    read_ = command;
    follow_up_.clear();
    hit_had_warnings_ = result.warnings != 0;
  }
  owed_ = Owed::everything;
  row_count_.reset();
  counts_rows_ = shape.counts_rows;
  found_rows_ =
      shape.analysis.found_rows_differs ? std::nullopt : std::optional<std::uint64_t>(result.row_count);
}

void Diagnostics::on_accepted(std::uint64_t affected_rows) {
  row_count_ = affected_rows;
  if (owed_ == Owed::everything) owed_ = Owed::found_rows;
}

void Diagnostics::on_probe(std::uint64_t found_rows) {
  if (owed_ != Owed::nothing) return;
  owed_ = Owed::found_rows;
  found_rows_ = found_rows;
  read_.clear();
  follow_up_.clear();
}

Diagnostics::CatchUp Diagnostics::before(const sql::Analysis& statement, bool forced) {
  if (const auto rows = std::exchange(row_count_, std::nullopt); rows && statement.has(sql::asks_diagnostics))
    return {.sql = fmt::format("{}{}", probe_mark, *rows == 0 ? "DO 0" : "SELECT 1 INTO @rowstash")};
  if (owed_ == Owed::nothing) return {};
  if (forced || (owed_ == Owed::everything && must_replay_before(statement))) return replay();
  owed_ = Owed::found_rows;
  // Restoring FOUND_ROWS() replaces ROW_COUNT(), which unseen SQL is as likely to ask for.
  if (!statement.has(sql::asks_found_rows) || statement.has(sql::opaque)) return {};
  if (!found_rows_) return replay();
  owed_ = Owed::nothing;
  return {.sql = *found_rows_ <= most_rows_restored ? found_rows_sql(*found_rows_) : ""};
}

bool Diagnostics::must_replay_before(const sql::Analysis& statement) const {
  if (statement.has(sql::asks_diagnostics) || statement.writes.everything) return true;
  // The count must be taken before the connection changes the rows.
  if (counts_rows_ && !statement.writes.empty()) return true;
  // MariaDB keeps its warnings until a statement uses a table.
  return flavor_ == sql::Flavor::mariadb && statement.tables.empty() &&
         (hit_had_warnings_ || server_has_warnings_);
}

Diagnostics::CatchUp Diagnostics::replay() {
  CatchUp catch_up;
  for (std::string* command : {&read_, &follow_up_})
    if (!command->empty()) catch_up.commands.push_back(std::move(*command));
  read_.clear();
  follow_up_.clear();
  owed_ = Owed::nothing;
  server_has_warnings_ = hit_had_warnings_;
  return catch_up;
}

void Diagnostics::after(const Shape& shape, const wire::Outcome& outcome) {
  if (outcome.error != 0 || outcome.warnings != 0)
    server_has_warnings_ = true;
  else if (!shape.analysis.tables.empty())
    server_has_warnings_ = false;
  if (outcome.error == 0 && (shape.sets_found_rows || outcome.rows != 0)) owed_ = Owed::nothing;
}

bool Diagnostics::needs_statement(std::uint32_t id) const {
  const auto executes = [id](std::string_view command) {
    return wire::command_of(command) == wire::Command::execute && wire::statement_id_of(command) == id;
  };
  return owed_ != Owed::nothing && (executes(read_) || executes(follow_up_));
}

}  // namespace rowstash::session
