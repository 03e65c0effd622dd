#include "session/deferrable.hpp"

#include "session/variables.hpp"
#include "sql/text.hpp"
#include "sql/tree.hpp"

namespace rowstash::session {
namespace {

using Op = sql::Expression::Op;

constexpr std::string_view state_functions =
    "concat concat_ws replace trim if ifnull nullif coalesce lower upper least greatest database schema";
constexpr std::string_view global_functions = "version convert_tz";
/// An operator sets these now and then, or they change with a restart.
constexpr std::string_view steady_globals =
    "version version_comment version_compile_os version_compile_machine license hostname port server_id "
    "lower_case_table_names system_time_zone read_only super_read_only innodb_read_only max_allowed_packet";
/// The probe does not read these, though setting one ties no client.
constexpr std::string_view insert_id_variables = "identity last_insert_id";

class DeferrableReader {
 public:
  DeferrableReader(const sql::Scan& scan, const sql::Analysis& analysis)
      : tokens_(scan.tokens), analysis_(analysis) {
    while (!tokens_.empty() && tokens_.back().text == ";") tokens_ = tokens_.first(tokens_.size() - 1);
  }

  Deferrable read() {
    const bool is_one =
        std::ranges::none_of(tokens_, [](const sql::Token& token) { return token.text == ";"; });
    if (is_one && !analysis_.has(sql::opaque)) found_.kind = kind();
    return found_;
  }

 private:
  bool is(std::size_t at, std::string_view words) const {
    return at < tokens_.size() && tokens_[at].kind == sql::Token::Kind::word &&
           sql::among(tokens_[at].text, words);
  }
  /// Whether all the tokens from here on are among the words, or commas.
  bool only(std::size_t at, std::string_view words) const {
    while (at < tokens_.size() && (is(at, words) || tokens_[at].text == ",")) ++at;
    return at >= tokens_.size();
  }

  Local kind() {
    if (analysis_.kind == sql::Kind::begin)
      return only(0, "begin work start transaction read only write") ? Local::begin : Local::none;
    if (analysis_.kind == sql::Kind::finish) return only(1, "work") ? Local::finish : Local::none;
    if (is(0, "set")) return read_set() ? Local::set : Local::none;
    if (is(0, "use") && tokens_.size() == 2) return Local::schema;
    if (analysis_.kind == sql::Kind::select) return reads_only_state() ? Local::state_read : Local::none;
    return reads_definitions() ? Local::definition_read : Local::none;
  }

  bool read_set() {
    if (is(1, "session local") && is(2, "transaction")) return true;
    if (!analysis_.tree || analysis_.tree->assignments.empty() || !analysis_.writes.empty() ||
        analysis_.has(sql::sets_next_transaction) || analysis_.sets_globals ||
        analysis_.uses(sql::sets_variables | sql::sets_insert_id | sql::leaves_unknown) ||
        !std::ranges::all_of(analysis_.set_variables, is_carried))
      return false;
    is_set_ = true;
    return std::ranges::all_of(analysis_.tree->assignments,
                               [&](const sql::SetItem& item) { return read_item(item); });
  }

  bool read_item(const sql::SetItem& item) {
    for (std::size_t at = item.tokens.first; at < item.tokens.end; ++at)
      found_.reads_globals = found_.reads_globals || is(at, "default");
    if (item.target->op != Op::variable) return is(item.tokens.first, "names charset character");
    // A word by itself, such as ON or utf8mb4, is a value.
    const sql::Expression& value = *item.value;
    if (value.tokens.size() == 1 && is(value.tokens.first, "on off binary all system default")) return true;
    return is_carried(item.target->name) &&
           (value.op == Op::column ? value.tokens.size() == 1 : follows_from_state(value));
  }

  bool follows_from_state(const sql::Expression& expression) {
    return !expression.contains([&](const sql::Expression& node) { return !node_follows(node); });
  }

  bool node_follows(const sql::Expression& node) {
    if (node.op == Op::literal) return tokens_[node.tokens.first].kind != sql::Token::Kind::parameter;
    if (node.op == Op::call || node.op == Op::variable) {
      const bool is_call = node.op == Op::call;
      if (is_call && (node.tokens.size() < 3 || tokens_[node.tokens.first + 1].text != "(")) return false;
      const bool of_session = !sql::same_word(tokens_[node.tokens.first].text, "@@global");
      const bool is_value = !is_call && is_carried(node.name) && !sql::among(node.name, insert_id_variables);
      if (is_call ? sql::among(node.name, state_functions) : of_session && is_value) return true;
      found_.reads_globals = true;
      // As with DEFAULT, what a SET takes from a global variable is as old as a login's defaults may be.
      if (is_set_ && is_value) return true;
      return sql::among(node.name, is_call ? global_functions : steady_globals);
    }
    return node.op != Op::opaque && node.op != Op::column && node.op != Op::output && node.op != Op::star &&
           node.query == nullptr;
  }

  bool reads_only_state() {
    const sql::Tree* tree = analysis_.tree.get();
    if (tree == nullptr || !tree->from_items.empty() || tree->lost_tables || tree->blocks.size() != 1 ||
        analysis_.found_rows_differs || analysis_.effects != 0 || analysis_.handles_time)
      return false;
    const sql::QueryBlock& block = *tree->root;
    return block.row_by_row() && !block.has_options && block.where == nullptr && block.order.empty() &&
           (block.limit == nullptr || follows_from_state(*block.limit)) && !block.items.empty() &&
           std::ranges::all_of(block.items,
                               [&](const sql::SelectItem& item) { return follows_from_state(*item.value); });
  }

  // SHOW INDEX and SHOW CREATE TABLE are not among these, as they show counts that writes move.
  bool reads_definitions() const {
    const std::size_t verb = is(1, "full") ? 2 : 1;
    const bool describes =
        is(0, "describe desc") && (tokens_.size() == 2 || (tokens_.size() == 4 && tokens_[2].text == "."));
    if (!describes && !(is(0, "show") && is(verb, "columns fields tables"))) return false;
    return std::ranges::none_of(tokens_, [](const sql::Token& token) {
      const std::string_view text = token.text;
      const std::string_view name =
          token.kind == sql::Token::Kind::quoted_name ? text.substr(1, text.size() - 2) : text;
      return token.kind == sql::Token::Kind::parameter || sql::same_word(text, "where") ||
             sql::is_system_schema(name);
    });
  }

  std::span<const sql::Token> tokens_;
  const sql::Analysis& analysis_;
  Deferrable found_;
  bool is_set_ = false;
};

bool prepares_alike(const sql::Scan& scan, const sql::Analysis& analysis, const sql::Catalog* catalog) {
  if (catalog == nullptr || analysis.reads_unlisted || analysis.has(sql::opaque | sql::asks_diagnostics) ||
      analysis.uses(sql::sets_variables))
    return false;
  if (analysis.kind == sql::Kind::begin || analysis.kind == sql::Kind::finish) return true;
  const auto is_listed = [catalog](const sql::TableName& name) {
    return catalog->table(name.schema, name.name) != nullptr ||
           catalog->view(name.schema, name.name) != nullptr;
  };
  // A variable's value decides the type of its column.
  return (analysis.kind == sql::Kind::select || analysis.kind == sql::Kind::change) &&
         std::ranges::all_of(analysis.named, is_listed) &&
         std::ranges::find(scan.tokens, sql::Token::Kind::variable, &sql::Token::kind) == scan.tokens.end();
}

}  // namespace

Deferrable deferrable_of(const sql::Scan& scan, const sql::Analysis& analysis, const sql::Catalog* catalog) {
  Deferrable found = DeferrableReader(scan, analysis).read();
  found.prepares_alike = prepares_alike(scan, analysis, catalog);
  return found;
}

std::string plain_words(const sql::Scan& scan) {
  std::string words;
  const char* end = nullptr;
  for (const sql::Token& token : scan.tokens) {
    if (token.text == ";") break;
    if (end != nullptr && token.text.data() != end) words += ' ';
    words += token.text;
    end = token.text.data() + token.text.size();
  }
  return words;
}

}  // namespace rowstash::session
