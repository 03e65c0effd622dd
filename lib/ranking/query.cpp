#include "ranking/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "ranking/definition.hpp"
#include "shortcut/temporal.hpp"

namespace rowstash::ranking {
namespace {

using shortcut::ColumnName;
using TokenKind = sql::Token::Kind;

constexpr std::size_t max_statement_size = 4096;
constexpr std::uint64_t max_count_plus = 1'000'000;
constexpr int max_parentheses = 8;

std::optional<Constant> string_constant(std::string_view text) {
  return is_plain_text(text) ? std::optional(Constant{Constant::Kind::string, std::string(text)})
                             : std::nullopt;
}

std::optional<Constant> constant_of(const wire::Parameter& parameter) {
  using wire::Type;
  if (parameter.is_null) return std::nullopt;
  if (const auto integer = parameter.integer())
    return Constant{Constant::Kind::number, fmt::to_string(*integer)};
  if (wire::is_string(parameter.type)) return string_constant(parameter.bytes);
  if (parameter.type == Type::new_decimal)
    return Constant{Constant::Kind::real, std::string(parameter.bytes)};
  if (parameter.type == Type::real)
    return Constant{Constant::Kind::real,
                    fmt::format("{}", std::bit_cast<double>(wire::Reader(parameter.bytes).u64()))};
  const bool is_date = parameter.type == Type::datetime || parameter.type == Type::timestamp ||
                       (parameter.type == Type::date && parameter.bytes.size() == 4);
  if (!is_date) return std::nullopt;
  return Constant{Constant::Kind::temporal, shortcut::temporal_text(parameter.bytes, parameter.type)};
}

/// Each method gives false, or nothing, where the statement is of another form.
class QueryParser {
 public:
  QueryParser(const sql::Scan& scan, std::span<const wire::Parameter> parameters, std::string_view schema,
              const sql::Catalog& catalog)
      : scan_(scan), in_(scan, parameters), schema_(schema), catalog_(catalog) {}

  std::optional<Query> parse() {
    if (!in_.accept("SELECT") || !select_list()) return std::nullopt;
    query_.select_text = text_since(1);
    const std::size_t from = in_.position() + 1;
    const auto scope = from_clause();
    if (!scope || !resolve_select_list(*scope)) return std::nullopt;
    query_.from_text = text_since(from);
    query_.qualifier = text_since(in_.position() - 1);

    if (in_.accept("WHERE") && !conditions(*scope, query_.where, true)) return std::nullopt;
    if (in_.accept("ORDER") && (!in_.accept("BY") || !order_by(*scope))) return std::nullopt;
    if (in_.sees("LIMIT")) {
      query_.window = in_.limit();
      if (!query_.window) return std::nullopt;
    }
    // Parts of the text are used again, so none may lie in an executable comment.
    if (!in_.at_end() || text_since(0).find("*/") != std::string_view::npos) return std::nullopt;
    return std::move(query_);
  }

 private:
  struct Selected {
    ColumnName column;
    std::string_view alias;
  };

  std::string_view text_since(std::size_t first) const {
    return shortcut::text_between(scan_.tokens[first], scan_.tokens[in_.position() - 1]);
  }

  bool select_list() {
    if (shortcut::Cursor ahead = in_; ahead.name() && ahead.accept(".") && ahead.accept("*")) {
      in_ = ahead;
      return true;
    }
    if (in_.accept("*")) return true;
    if (const shortcut::Cursor start = in_; !count()) {
      in_ = start;
      return select_columns();
    }
    in_.accept("AS");
    return in_.sees("FROM") || in_.accept(TokenKind::string) != nullptr || in_.name();
  }

  bool count() {
    const auto literal = [&] {
      const bool is_number = shortcut::Cursor(in_).accept(TokenKind::number) != nullptr;
      return is_number ? in_.count() : std::nullopt;
    };
    std::optional<std::uint64_t> plus = literal();
    if ((plus && !in_.accept("+")) || !in_.accept("COUNT") || !in_.accept("(")) return false;
    if (!in_.accept("*") && !literal()) {
      counted_ = in_.column();
      if (!counted_) return false;
    }
    if (!in_.accept(")")) return false;
    if (!plus) plus = in_.accept("+") ? literal() : std::optional<std::uint64_t>(0);
    if (plus && *plus <= max_count_plus) query_.count_plus = plus;
    return query_.count_plus.has_value();
  }

  bool select_columns() {
    // A word before a column would be taken for a column before its alias.
    for (const char* option :
         {"ALL", "DISTINCT", "DISTINCTROW", "BINARY", "NOT", "HIGH_PRIORITY", "STRAIGHT_JOIN"})
      if (in_.sees(option)) return false;
    do {
      const auto column = in_.column();
      if (!column) return false;
      const bool has_alias = in_.accept("AS") || (!in_.sees(",") && !in_.sees("FROM"));
      const auto alias = has_alias ? in_.name() : column->name;
      if (!alias) return false;
      selected_.push_back({*column, *alias});
    } while (in_.accept(","));
    return true;
  }

  bool resolve_select_list(std::string_view scope) {
    for (const Selected& item : selected_) {
      const auto column = resolve(item.column, scope);
      if (!column) return false;
      query_.columns.push_back(*column);
    }
    if (query_.count_plus) {
      if (!counted_) return true;
      const auto column = resolve(*counted_, scope);
      return column && !query_.table->columns[*column].nullable;
    }
    if (selected_.empty()) {
      query_.columns.resize(query_.table->columns.size());
      std::iota(query_.columns.begin(), query_.columns.end(), 0);
    }
    return true;
  }

  /// Gives the name that qualifies the table's columns.
  std::optional<std::string_view> from_clause() {
    const auto name = in_.accept("FROM") ? in_.column() : std::nullopt;
    if (!name) return std::nullopt;
    const sql::Table* table = catalog_.table(name->table.empty() ? schema_ : name->table, name->name);
    if (table == nullptr || (query_.table != nullptr && table != query_.table)) return std::nullopt;
    query_.table = table;
    const bool ends = in_.at_end() || in_.sees("WHERE") || in_.sees("ORDER") || in_.sees("LIMIT");
    if (ends) return name->name;
    in_.accept("AS");
    return in_.name();
  }

  std::optional<std::size_t> resolve(const ColumnName& column, std::string_view scope) const {
    return column.table.empty() || column.table == scope ? find_column(*query_.table, column.name)
                                                         : std::nullopt;
  }

  std::optional<std::size_t> column(std::string_view scope) {
    const auto name = in_.column();
    return name ? resolve(*name, scope) : std::nullopt;
  }

  /// With nothing but AND between them, parentheses around conditions change nothing.
  bool conditions(std::string_view scope, std::vector<Condition>& out, bool may_nest) {
    int open = 0;
    do {
      while (open < max_parentheses && in_.accept("(")) ++open;
      if (!condition(scope, out, may_nest)) return false;
      while (open > 0 && in_.accept(")")) --open;
    } while (in_.accept("AND"));
    return open == 0;
  }

  bool condition(std::string_view scope, std::vector<Condition>& out, bool may_nest) {
    const auto left = column(scope);
    if (!left) return false;
    const auto against = [&](Comparison comparison) {
      Condition& added = out.emplace_back(Condition{*left, comparison});
      if (!may_nest || !in_.accept("(")) return constant(added.constant);
      return subquery(added.subquery.emplace()) && in_.accept(")");
    };
    if (in_.accept("BETWEEN"))
      return against(Comparison::at_least) && in_.accept("AND") && against(Comparison::at_most);
    static constexpr std::pair<std::string_view, Comparison> operators[] = {{"=", Comparison::equal},
                                                                            {">", Comparison::above},
                                                                            {">=", Comparison::at_least},
                                                                            {"<", Comparison::below},
                                                                            {"<=", Comparison::at_most}};
    for (const auto& known : operators)
      if (in_.accept(known.first)) return against(known.second);
    return false;
  }

  bool subquery(Subquery& out) {
    const auto selected = in_.accept("SELECT") ? in_.column() : std::nullopt;
    const auto scope = selected ? from_clause() : std::nullopt;
    if (!selected || !scope) return false;
    const auto index = resolve(*selected, *scope);
    std::vector<Condition> where;
    if (!index || !in_.accept("WHERE") || !conditions(*scope, where, false)) return false;
    out.column = *index;
    for (Condition& part : where) {
      if (part.comparison != Comparison::equal) return false;
      out.where.push_back({part.column, std::move(part.constant)});
    }
    return true;
  }

  bool constant(Constant& out) {
    const bool minus = in_.accept("-");
    std::optional<Constant> found;
    if (const sql::Token* number = in_.accept(TokenKind::number)) {
      found = Constant{Constant::Kind::number, (minus ? "-" : "") + std::string(number->text)};
    } else if (minus) {
      return false;
    } else if (const sql::Token* string = in_.accept(TokenKind::string)) {
      const std::string_view text = string->text;
      const bool is_quoted =
          text.size() >= 2 && (text[0] == '\'' || text[0] == '"') && text.back() == text[0];
      if (is_quoted) found = string_constant(text.substr(1, text.size() - 2));
    } else if (const wire::Parameter* parameter = in_.parameter()) {
      found = constant_of(*parameter);
    }
    if (found) out = std::move(*found);
    return found.has_value();
  }

  bool order_by(std::string_view scope) {
    do {
      const auto index = order_column(scope);
      if (!index) return false;
      query_.order.push_back({*index, in_.descending()});
    } while (in_.accept(","));
    return true;
  }

  std::optional<std::size_t> order_column(std::string_view scope) {
    if (shortcut::Cursor(in_).accept(TokenKind::number) != nullptr) {
      const std::uint64_t number = in_.count().value_or(0);
      return number >= 1 && number <= selected_.size() ? std::optional(query_.columns[number - 1])
                                                       : std::nullopt;
    }
    const auto name = in_.column();
    if (!name) return std::nullopt;
    // An alias hides the column of that name.
    std::optional<std::size_t> aliased;
    for (std::size_t i = 0; i < selected_.size() && name->table.empty(); ++i) {
      if (!sql::same_word(selected_[i].alias, name->name)) continue;
      if (aliased && *aliased != query_.columns[i]) return std::nullopt;
      aliased = query_.columns[i];
    }
    return aliased ? aliased : resolve(*name, scope);
  }

  const sql::Scan& scan_;
  shortcut::Cursor in_;
  std::string_view schema_;
  const sql::Catalog& catalog_;
  std::vector<Selected> selected_;
  std::optional<ColumnName> counted_;
  Query query_;
};

}  // namespace

bool is_plain_text(std::string_view text) {
  // EMPTY_STRING_IS_NULL rules out the empty one.
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char c) {
    return c >= ' ' && c <= '~' && c != '\'' && c != '"' && c != '\\';
  });
}

std::optional<Query> parse_query(const sql::Scan& scan, std::span<const wire::Parameter> parameters,
                                 std::string_view schema, const sql::Catalog& catalog) {
  if (scan.trimmed.size() > max_statement_size) return std::nullopt;
  return QueryParser(scan, parameters, schema, catalog).parse();
}

}  // namespace rowstash::ranking
