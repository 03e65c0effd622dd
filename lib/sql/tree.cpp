#include "sql/tree.hpp"

namespace rowstash::sql {

std::vector<const Expression*> conjuncts(const Expression* condition) {
  if (condition == nullptr) return {};
  if (condition->op != Expression::Op::all) return {condition};
  std::vector<const Expression*> found;
  for (const Expression* operand : condition->operands)
    for (const Expression* part : conjuncts(operand)) found.push_back(part);
  return found;
}

std::size_t FromItem::width() const {
  return in_doubt           ? 0
         : table != nullptr ? table->columns.size()
         : query != nullptr ? query->outputs.size()
                            : 0;
}

std::size_t Tree::bytes() const {
  constexpr std::size_t of_empty_arenas = 3 << 10;
  std::size_t total = of_empty_arenas + expressions.size() * (sizeof(Expression) + 2 * sizeof(void*)) +
                      from_items.size() * sizeof(FromItem);
  for (const QueryBlock& block : blocks)
    total += sizeof block + (block.items.size() + block.outputs.size()) * sizeof(SelectItem);
  for (const Scan& scan : view_scans) total += scan.text.size() + scan.tokens.size() * sizeof(Token);
  return total;
}

std::optional<BaseColumn> base_column(const Expression& expression) {
  const Expression* at = &expression;
  for (std::size_t steps = 0; steps < Tree::max_depth; ++steps) {
    const bool is_column = at->op == Expression::Op::column && at->from != nullptr;
    if (is_column && at->from->table != nullptr) return BaseColumn{at->from, at->index};
    if (!is_column && at->op != Expression::Op::output) break;
    const QueryBlock& block = is_column ? *at->from->query : *at->query;
    if (block.parts.size() > 1) break;
    at = block.outputs[at->index].value;
  }
  return std::nullopt;
}

std::vector<const Expression*> filters(const Tree& tree) {
  using Op = Expression::Op;
  std::vector<const Expression*> found, pending;
  for (const QueryBlock& block : tree.blocks) {
    if (block.text != nullptr) continue;
    pending.push_back(block.where);
    for (const Join& join : block.joins) pending.push_back(join.on);
  }
  while (!pending.empty()) {
    const Expression* const node = pending.back();
    pending.pop_back();
    if (node == nullptr) continue;
    if (node->op == Op::all || node->op == Op::any || node->op == Op::negation)
      pending.insert(pending.end(), node->operands.begin(), node->operands.end());
    else
      found.push_back(node);
  }
  return found;
}

}  // namespace rowstash::sql
