#include "session/diagnostics.hpp"

#include <fmt/format.h>

#include "session/diagnostics_sql.hpp"
#include "sql/text.hpp"
#include "wire/reply_codec.hpp"

namespace rowstash::session {
namespace {

using Tokens = std::span<const sql::Token>;

/// Up to this many, counting rows on the server is about as quick as any statement.
constexpr std::uint64_t few_rows = 10'000;

bool word_is(Tokens tokens, std::size_t at, std::string_view word) {
  return at < tokens.size() && tokens[at].kind != sql::Token::Kind::string &&
         sql::same_word(tokens[at].text, word);
}

Tokens less_semicolons(Tokens tokens) {
  while (!tokens.empty() && tokens.back().text == ";") tokens = tokens.first(tokens.size() - 1);
  return tokens;
}

struct Asked {
  bool row_count = false, warnings = false;
};

/// Stored code and unseen SQL may ask for either.
Asked asked_by(const Request& request) {
  if (!request.shape->analysis.has(sql::asks_diagnostics)) return {};
  Asked named;
  for (const sql::Token& token : request.scan.tokens) {
    const std::string word = sql::lower(token.text);
    named.row_count = named.row_count || word == "row_count";
    named.warnings = named.warnings || sql::among(word, "warnings errors diagnostics") ||
                     word.ends_with("warning_count") || word.ends_with("error_count");
  }
  const bool is_plain = request.shape->analysis.objects.empty() && !request.shape->runs_other_sql;
  return is_plain && (named.row_count || named.warnings) ? named : Asked{true, true};
}

bool can_be_rewritten(const Request& request) {
  return request.prepared == nullptr || request.prepared->can_be_renewed();
}

/// Later statements of a query ask about the ones before them.
std::vector<Replacement> first_calls(const Request& request, std::string_view function, std::uint64_t value) {
  if (!can_be_rewritten(request)) return {};
  return replace_calls(request.scan, function, value, end_of_statement(request.scan));
}

/// No statement leaves a list with several errors, or with an error among warnings.
std::vector<Replacement> error_counts(const Request& request, std::uint64_t count) {
  const Tokens tokens = request.scan.tokens;
  const auto written = [&](std::string_view variable) {
    return fmt::format("IF(0, {}, CAST({} AS UNSIGNED))", variable, count);
  };
  if (request.starts_with("show", "count") && word_is(tokens, 5, "errors"))
    return {{0, 6, fmt::format("SELECT {} AS `@@session.error_count`", written("@@error_count"))}};
  std::vector<Replacement> found;
  if (!request.starts_with("select set do") || !can_be_rewritten(request)) return found;
  for (std::size_t at = 0; at < tokens.size(); ++at)
    if (tokens[at].kind == sql::Token::Kind::variable &&
        sql::among(tokens[at].text, "@@error_count @@session.error_count @@local.error_count"))
      found.push_back({at, at + 1, written(tokens[at].text)});
  return found;
}

/// The offset and the count in nothing, LIMIT n, LIMIT m, n or LIMIT n OFFSET m.
std::optional<std::pair<std::uint64_t, std::uint64_t>> limit_in(Tokens clause) {
  if (clause.empty()) return std::pair{0, UINT64_MAX};
  if (!word_is(clause, 0, "limit") || (clause.size() != 2 && clause.size() != 4)) return std::nullopt;
  const auto first = sql::number_in<std::uint64_t>(clause[1].text),
             last = sql::number_in<std::uint64_t>(clause.back().text);
  if (!first || !last) return std::nullopt;
  if (clause.size() == 2) return std::pair{0, *first};
  return word_is(clause, 2, ",") ? std::pair{*first, *last} : std::pair{*last, *first};
}

/// A row of SHOW WARNINGS, whose second column is a number, as a prepared statement gets it.
std::string binary_warning(std::string_view row, std::span<const wire::ResultColumn> columns) {
  std::vector<wire::Cell> cells;
  wire::decode_row(row, columns, false, cells);
  std::string code;
  wire::put_fixed(code, sql::number_in<std::uint64_t>(cells.at(1).value_or("")).value_or(0), 4);
  cells[1] = code;
  return wire::encode_row(cells, columns, true);
}

}  // namespace

void OwedDiagnostics::on_hit(const Shape& read, const wire::ResultSet& result,
                             const cache::Diagnostics& diagnostics) {
  on_rows(result.row_count + diagnostics.rows_not_sent, read.names_table);
  if (result.warnings == 0) return;
  warning_count_ = result.warnings;
  were_listed_ = false;
  warnings_ = diagnostics.warnings;
}

void OwedDiagnostics::on_accepted(std::uint64_t affected_rows) {
  row_count_ = static_cast<std::int64_t>(affected_rows);
  clear_warnings(true);
}

void OwedDiagnostics::on_error(const wire::Error& error, wire::Capabilities capabilities) {
  const std::vector<std::string> row = {"Error", std::to_string(error.code), error.message};
  row_count_ = -1;
  were_listed_ = false;
  on_listed(
      wire::text_result(std::vector<std::string_view>{"Level", "Code", "Message"}, {&row, 1}, capabilities));
}

void OwedDiagnostics::on_ok(bool is_statement) {
  row_count_ = 0;
  if (!is_statement) return;
  were_listed_ = false;
  clear_warnings(false);
}

void OwedDiagnostics::on_rows(std::uint64_t count, bool uses_table) {
  found_rows_ = count;
  row_count_ = -1;
  clear_warnings(uses_table);
}

void OwedDiagnostics::clear_warnings(bool uses_table) {
  if (flavor_ == sql::Flavor::mariadb && !uses_table) return;
  warning_count_ = 0;
  warnings_.reset();
  marked_.reset();
}

void OwedDiagnostics::on_probe(std::uint64_t found_rows) {
  if (!found_rows_) found_rows_ = found_rows;
  if (!warning_count_) clear_warnings(false);
}

std::optional<wire::ResultSet> OwedDiagnostics::show_warnings(const Request& request) {
  const Tokens tokens = less_semicolons(request.scan.tokens);
  const bool only_errors = word_is(tokens, 1, "errors");
  if (!warnings_ || !request.is_statement() || !word_is(tokens, 0, "show") ||
      !(only_errors || word_is(tokens, 1, "warnings")))
    return std::nullopt;
  const auto limit = limit_in(tokens.subspan(2));
  const std::vector<wire::ResultColumn> columns = warnings_->columns();
  // A list of the proxy's own has not the server's columns, so the server is made to raise its error again.
  if (!limit || columns.size() != 3 || columns[1].type != wire::Type::integer) return std::nullopt;
  wire::ResultSet reply = warnings_->without_rows();
  reply.binary = request.binary();
  std::uint64_t seen = 0;
  wire::for_each_payload(warnings_->rows, [&](std::string_view row) {
    if (only_errors && !is_error_row(row)) return;
    if (seen++ < limit->first || reply.row_count == limit->second) return;
    reply.add_row(reply.binary ? binary_warning(row, columns) : std::string(row));
  });
  row_count_ = -1;
  were_listed_ = true;
  return reply;
}

// MySQL keeps its warnings only for statements about them, and MariaDB until a statement uses a table.
bool OwedDiagnostics::keeps_warnings(const Request& request) const {
  const bool has_sql = request.is_statement() || request.command == wire::Command::prepare;
  if (!has_sql) return true;
  const Tokens tokens = request.scan.tokens;
  const sql::Analysis& analysis = request.shape->analysis;
  if (word_is(tokens, 0, "show") || word_is(tokens, 0, "get")) return analysis.has(sql::asks_diagnostics);
  const bool opens_sequence = !analysis.advanced_sequences.empty() ||
                              std::ranges::any_of(analysis.last_value_uses,
                                                  [](const auto& use) { return !use.sequence.name.empty(); });
  // A GET_LOCK() that times out clears them.
  if (flavor_ != sql::Flavor::mariadb || request.shape->names_table || !analysis.writes.empty() ||
      opens_sequence || analysis.has(sql::takes_named_lock))
    return false;
  constexpr std::string_view tableless =
      "select do set use begin start commit rollback savepoint release unlock xa kill";
  if (tokens.empty() || !sql::among(tokens[0].text, tableless)) return false;
  for (std::size_t at = 0; at < tokens.size(); ++at)
    if (word_is(tokens, at, "from") && !word_is(tokens, at + 1, "dual")) return false;
  return true;
}

// The read that puts FOUND_ROWS() back would replace the server's ROW_COUNT(), take long, or has failed.
bool OwedDiagnostics::writes_found_rows_in(const Request& request) const {
  const sql::Analysis& analysis = request.shape->analysis;
  if (!found_rows_ || !request.is_statement() || !analysis.has(sql::asks_found_rows)) return false;
  const bool can_restore = !restored_ && *found_rows_ <= few_rows;
  if (can_restore && (row_count_ == -1 || !analysis.has(sql::asks_diagnostics))) return false;
  return !analysis.writes.everything && is_one_statement(request.scan) &&
         !first_calls(request, "found_rows", 0).empty();
}

// Few statements without a table leave more than one, and none leaves one and no rows found.
bool OwedDiagnostics::writes_row_count_in(const Request& request) const {
  const sql::Analysis& analysis = request.shape->analysis;
  const bool is_out_of_reach = row_count_ > 1 || (row_count_ == 1 && analysis.has(sql::asks_found_rows));
  return is_out_of_reach && request.is_statement() && analysis.has(sql::asks_diagnostics) &&
         !analysis.writes.defines() && !first_calls(request, "row_count", 0).empty();
}

// MariaDB adds a note to an error that a block raises.
bool OwedDiagnostics::can_signal() const {
  constexpr std::uint64_t deepest_block = 64;
  if (!warnings_ || !is_readable(*warnings_)) return false;
  return warnings_->row_count == 1 ||
         (has_blocks() && warnings_->row_count <= deepest_block && errors_in(*warnings_) == 0);
}

bool OwedDiagnostics::can_count_to(std::int64_t rows) const {
  return has_blocks() && std::cmp_less_equal(rows, few_rows);
}

std::vector<std::string> OwedDiagnostics::settle(const Request& request, const sql::ServerFacts& facts,
                                                 bool& server_has_warnings, bool keeps_found_rows) {
  const sql::Analysis& analysis = request.shape->analysis;
  if (restored_ || !request.runs()) return {};
  Asked asks = asked_by(request);
  // After XA END no table can be read.
  const bool signals = may_keep_warnings(request) && can_signal();
  asks.warnings =
      asks.warnings || signals || (flavor_ == sql::Flavor::mariadb && request.starts_with("xa", "end"));
  // The read that puts FOUND_ROWS() back replaces the server's ROW_COUNT().
  if (found_rows_ && asks.row_count && analysis.has(sql::asks_found_rows) && !writes_found_rows_in(request))
    take_over_counts();
  const bool warnings_differ = warning_count_ && (*warning_count_ != 0 || server_has_warnings);
  const bool repeats_count = flavor_ == sql::Flavor::mysql && !request.is_statement() && request.has_reply();
  const bool writes_in = writes_found_rows_in(request);
  // Unseen SQL is as likely to ask for ROW_COUNT(), which may be out of reach after that read.
  const bool spares_row_count = analysis.has(sql::opaque) && row_count_ > 1 && !can_count_to(*row_count_) &&
                                !writes_row_count_in(request) &&
                                sql::lower(request.text).find("found_rows") == std::string::npos;
  const bool for_found_rows = found_rows_ && (keeps_found_rows || analysis.has(sql::asks_found_rows)) &&
                              !writes_in && !spares_row_count;
  const bool for_the_rest =
      ((asks.warnings || repeats_count) && warnings_differ) || (asks.row_count && row_count_ == -1);
  // MariaDB may keep the server's own warnings through this statement, where the client's are gone.
  const bool for_old_warnings = warning_count_ && server_has_warnings && flavor_ == sql::Flavor::mariadb &&
                                !request.shape->names_table && !keeps_warnings(request);
  std::vector<std::string> statements;
  if (for_found_rows || for_the_rest || for_old_warnings) {
    const std::uint16_t warnings = asks.warnings   ? warning_count_.value_or(0)
                                   : repeats_count ? repeated_count()
                                                   : 0;
    const bool reads = warnings != 0 || (found_rows_ && (for_found_rows || request.is_statement()));
    const bool counts = reads && found_rows_ && !writes_in && (for_found_rows || *found_rows_ <= few_rows);
    // Warnings outlast only statements that read no table, whose FOUND_ROWS() is mostly 1.
    statements.push_back(reads ? read_that_leaves(counts ? *found_rows_ : 1, warnings)
                               : statement_that_clears(flavor_));
    server_has_warnings = false;
    if (counts) server_found_rows_ = std::exchange(found_rows_, std::nullopt);
  }
  if (asks.warnings && can_signal() &&
      (word_is(request.scan.tokens, 0, "get") || signals || request.shape->runs_other_sql ||
       errors_in(*warnings_) != 0))
    statements.push_back(signals_of(*warnings_, facts));
  // One warning shows afterwards whether the statement has left the list standing.
  if (warnings_ && may_keep_warnings(request) && !asks.warnings) {
    statements.emplace_back("SIGNAL SQLSTATE '01000'");
    marked_ = warnings_;
  }
  if (asks.row_count && row_count_ == -1 && statements.back() == statement_that_clears(flavor_))
    statements.emplace_back("SHOW WARNINGS");
  const bool writes_count_in = writes_row_count_in(request);
  if (asks.row_count && row_count_ > -1 && !writes_count_in)
    statements.push_back(row_count_ == 0 ? ""
                                         : statement_that_counts(*row_count_, server_found_rows_.value_or(1),
                                                                 can_count_to(*row_count_)));
  lost_zero_found_rows_ = asks.row_count && row_count_ > 0 && !writes_count_in &&
                          !can_count_to(*row_count_) && server_found_rows_ == 0;
  if (!statements.empty() && !writes_count_in)
    server_row_count_ = std::exchange(row_count_, std::nullopt).value_or(server_row_count_);
  restored_ = true;
  return statements;
}

std::vector<Replacement> OwedDiagnostics::replacements(const Request& request) const {
  std::vector<Replacement> found;
  if (writes_found_rows_in(request)) found = first_calls(request, "found_rows", *found_rows_);
  if (writes_row_count_in(request))
    std::ranges::move(first_calls(request, "row_count", *row_count_), std::back_inserter(found));
  if (warnings_ && warnings_->row_count > 1 && errors_in(*warnings_) != 0)
    std::ranges::move(error_counts(request, errors_in(*warnings_)), std::back_inserter(found));
  return found;
}

void OwedDiagnostics::on_listed(wire::ResultSet warnings) {
  marked_.reset();
  warning_count_ = static_cast<std::uint16_t>(warnings.row_count);
  warnings_ =
      warnings.row_count == 0 ? nullptr : std::make_shared<const wire::ResultSet>(std::move(warnings));
}

void OwedDiagnostics::take_over_counts() {
  if (!row_count_) row_count_ = server_row_count_;
  if (!found_rows_) found_rows_ = server_found_rows_;
}

void OwedDiagnostics::take_over() {
  take_over_counts();
  found_rows_ = found_rows_.value_or(0);
  warning_count_ = warning_count_.value_or(0);
  restored_ = false;
}

// Neither manual defines it after other statements than SELECT, so this is what the servers were seen to do.
bool OwedDiagnostics::sets_found_rows(const Request& request, const Shape& shape,
                                      const wire::Outcome& outcome) const {
  if (!request.is_statement()) return false;
  const Tokens tokens = request.scan.tokens;
  if (word_is(tokens, 0, "show")) return !word_is(tokens, 1, "create") && !word_is(tokens, 1, "grants");
  if (shape.analysis.kind == sql::Kind::change && shape.analysis.named.size() > 1) return true;
  if (flavor_ == sql::Flavor::mysql &&
      ((word_is(tokens, 0, "update") && version_ >= 80000) || word_is(tokens, 0, "do")))
    return true;
  if (flavor_ == sql::Flavor::mysql && word_is(tokens, 0, "set")) return false;
  return shape.sets_found_rows || outcome.rows != 0;
}

void OwedDiagnostics::after(const Request& request, const Shape& shape, const wire::Outcome& outcome,
                            bool& server_has_warnings) {
  restored_ = false;
  if (request.runs() || outcome.error != 0) {
    row_count_.reset();
    server_row_count_ =
        outcome.error != 0 || outcome.ends_in_rows ? -1 : static_cast<std::int64_t>(outcome.affected_rows);
  }
  const bool lists_warnings = shape.analysis.has(sql::asks_diagnostics) && request.starts_with("show get");
  // SHOW COUNT(*) WARNINGS is a SELECT in disguise.
  const bool counts_rows = outcome.error == 0 &&
                           (!lists_warnings || word_is(request.scan.tokens, 1, "count")) &&
                           sets_found_rows(request, shape, outcome);
  constexpr std::uint16_t unknown_statement = 1243;
  if (std::exchange(lost_zero_found_rows_, false) && !found_rows_ &&
      (!shape.may_set_found_rows || outcome.error == unknown_statement)) {
    found_rows_ = 0;
    server_found_rows_ = 1;
  }
  if (counts_rows || (shape.may_set_found_rows && !found_rows_)) {
    found_rows_.reset();
    const bool is_plain = shape.analysis.kind != sql::Kind::other && !shape.analysis.found_rows_differs &&
                          outcome.results == 1 && outcome.ends_in_rows &&
                          (outcome.status.value_or(0) & wire::status::cursor_exists) == 0;
    server_found_rows_ = is_plain && request.is_statement() ? std::optional(outcome.rows) : std::nullopt;
  }

  const bool has_sql = request.is_statement() || !request.runs();
  const bool raises = outcome.error != 0 || (outcome.warnings != 0 && has_sql && !lists_warnings);
  if (has_sql || raises) were_listed_ = lists_warnings && !raises;
  if (!raises && (warnings_ || server_has_warnings) && keeps_warnings(request)) return;
  warning_count_.reset();
  warnings_.reset();
  if (raises || shape.names_table) marked_.reset();
  if (raises || shape.names_table || flavor_ != sql::Flavor::mariadb) server_has_warnings = raises;
}

}  // namespace rowstash::session
