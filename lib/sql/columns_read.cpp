#include "sql/columns_read.hpp"

#include <set>

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// Works from a list, since a chain of aliases can be as long as the statement.
class Needs {
 public:
  explicit Needs(const Tree& tree) {
    std::set<const QueryBlock*> used;
    for (const FromItem& item : tree.from_items) {
      if (item.table != nullptr)
        tables_[&item].resize(item.table->columns.size(),
                              item.in_doubt ? ColumnRole::decisive : ColumnRole::none);
      if (item.query != nullptr && !item.in_doubt) used.insert(item.query);
      if (item.query != nullptr && item.in_doubt) outputs(*item.query, ColumnRole::decisive);
      add(item.argument, ColumnRole::decisive);
    }
    for (const QueryBlock& block : tree.blocks) {
      clauses(block, &block == tree.root);
      for (const CommonTable& table : block.with)
        if (!used.contains(table.query)) outputs(*table.query, ColumnRole::decisive);
    }
    outputs(*tree.root, ColumnRole::shown);
    while (!pending_.empty()) {
      const auto [expression, need] = pending_.back();
      pending_.pop_back();
      follow(*expression, need);
    }
  }

  std::map<const FromItem*, std::vector<ColumnRole>> take() { return std::move(tables_); }

 private:
  using Op = Expression::Op;

  void add(const Expression* expression, ColumnRole need) {
    if (expression != nullptr) pending_.emplace_back(expression, need);
  }

  void output(const QueryBlock& block, std::size_t index, ColumnRole need) {
    const Expression* value = block.outputs[index].value;
    if (ColumnRole& known = outputs_[value]; known < need) add(value, known = need);
  }

  void outputs(const QueryBlock& block, ColumnRole need) {
    for (std::size_t i = 0; i < block.outputs.size(); ++i) output(block, i, need);
  }

  void clauses(const QueryBlock& block, bool is_root) {
    std::vector<Expression*> keys = block.group;
    for (const SortItem& item : block.order) keys.push_back(item.value);
    // A key that reads nothing may be the position of any output, as 2, +2 and -(-2) are.
    const auto reads = [](const Expression& node) {
      return node.from != nullptr || node.query != nullptr || node.op == Op::star;
    };
    const bool by_position =
        std::ranges::any_of(keys, [&](const Expression* key) { return !key->contains(reads); });
    if (by_position || !block.other_clauses.empty()) outputs(block, ColumnRole::decisive);
    // Beside a table's unique key, its plain columns cannot make two rows of the result alike.
    for (std::size_t i = 0; block.distinct && i < block.outputs.size(); ++i)
      if (!is_root || !base_column(*block.outputs[i].value)) output(block, i, ColumnRole::decisive);
    for (const QueryBlock* part : block.parts) outputs(*part, ColumnRole::decisive);
    keys.insert(keys.end(), {block.where, block.having, block.limit, block.offset});
    keys.insert(keys.end(), block.other_clauses.begin(), block.other_clauses.end());
    for (const Join& join : block.joins) keys.push_back(join.on);
    for (const Expression* key : keys) add(key, ColumnRole::decisive);
  }

  void follow(const Expression& expression, ColumnRole need) {
    for (const Expression* operand : expression.operands) add(operand, need);
    if (expression.op == Op::output) output(*expression.query, expression.index, need);
    if (expression.op == Op::subquery) outputs(*expression.query, ColumnRole::decisive);
    if (expression.op != Op::column) return;
    if (expression.from == nullptr) return unresolved(expression.name);
    if (expression.from->table == nullptr) return output(*expression.from->query, expression.index, need);
    ColumnRole& known = tables_[expression.from][expression.index];
    known = std::max(known, need);
  }

  /// Most often it is a keyword, but a server may see further than the rules that are followed here.
  void unresolved(const std::string& name) {
    if (!unresolved_.insert(lower(name)).second) return;
    for (auto& [item, needs] : tables_)
      if (const auto position = item->table->position_of(name)) needs[*position] = ColumnRole::decisive;
  }

  std::map<const FromItem*, std::vector<ColumnRole>> tables_;
  std::map<const Expression*, ColumnRole> outputs_;
  std::set<std::string> unresolved_;
  std::vector<std::pair<const Expression*, ColumnRole>> pending_;
};

}  // namespace

std::map<const FromItem*, std::vector<ColumnRole>> columns_read(const Tree& tree) {
  return Needs(tree).take();
}

void add_generated_bases(const Table& table, ServerVersion server, std::vector<ColumnRole>& needs) {
  Scan text;
  // One may be computed only from the generated columns before it.
  for (std::size_t i = needs.size(); i-- > 0;) {
    if (needs[i] == ColumnRole::none || !table.columns[i].generated) continue;
    const std::string& expression = table.columns[i].expression;
    scan(expression, {.server = server}, text);
    // MySQL escapes the quotes in it once more.
    const bool plain = text.readable && !expression.empty() && is_ascii(expression) &&
                       expression.find('\\') == std::string::npos;
    for (std::size_t base = 0; base < needs.size(); ++base) {
      const auto names_it = [&](const Token& token) {
        return same_word(name_value(token, text.dialect), table.columns[base].name);
      };
      if (!plain || std::ranges::any_of(text.tokens, names_it)) needs[base] = std::max(needs[base], needs[i]);
    }
  }
}

}  // namespace rowstash::sql
