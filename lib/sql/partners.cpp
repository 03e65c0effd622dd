#include "sql/partners.hpp"

#include "sql/predicates.hpp"

namespace rowstash::sql {
namespace {

using PartnerOp = Expression::Op;

/// Whether rows are only filtered and perhaps made distinct, so that one more never takes another away.
bool only_filters(const QueryBlock& block) {
  return block.parts.empty() && !block.may_aggregate && !block.has_window && block.group.empty() &&
         block.having == nullptr && block.other_clauses.empty();
}

/// How often the subquery may name a column or an alias of the query around it.
std::size_t outer_names(const Tree& tree, const QueryBlock& subquery) {
  return std::ranges::count_if(tree.expressions, [&](const Expression& node) {
    if (node.text != nullptr || !subquery.tokens.holds(node.tokens.first)) return false;
    if (node.op == PartnerOp::output) return node.query == tree.root;
    return node.op == PartnerOp::column && (node.from == nullptr || node.from->block == tree.root);
  });
}

struct Compared {
  const Expression *inner = nullptr, *outer = nullptr;
};

/// The two sides by which a condition of the outermost query looks for a partner in the subquery, if it does.
Compared compared_by(const Tree& tree, const Expression& term, const QueryBlock& subquery) {
  if (term.op == PartnerOp::in && term.operands.size() == 2 && term.operands[1]->op == PartnerOp::subquery &&
      term.operands[1]->query == &subquery) {
    const bool is_plain =
        subquery.outputs.size() == 1 && subquery.limit == nullptr && outer_names(tree, subquery) == 0;
    return is_plain ? Compared{subquery.outputs[0].value, term.operands[0]} : Compared{};
  }
  if (term.op != PartnerOp::exists || term.query != &subquery || outer_names(tree, subquery) != 1) return {};
  for (const Expression* link : conjuncts(subquery.where)) {
    for (std::size_t side = 0; side < 2 && link->op == PartnerOp::equal; ++side) {
      const Expression* outer = link->operands[side];
      if (outer->op == PartnerOp::column && outer->from != nullptr && outer->from->block == tree.root)
        return {link->operands[1 - side], outer};
    }
  }
  return {};
}

}  // namespace

std::optional<Partnered> partnered(const Tree& tree, const FromItem& item) {
  const QueryBlock &root = *tree.root, &subquery = *item.block;
  const auto is_inner = [](const Join& join) { return join.kind == Join::Kind::inner; };
  if (&subquery == &root || item.in_doubt || item.table->system_versioned || !only_filters(root) ||
      !root.outputs_in_order || !only_filters(subquery) || subquery.offset != nullptr ||
      subquery.joins_in_doubt || !std::ranges::all_of(subquery.joins, is_inner))
    return std::nullopt;
  for (const Expression* term : conjuncts(root.where)) {
    const Compared sides = compared_by(tree, *term, subquery);
    if (sides.inner == nullptr || sides.inner->op != PartnerOp::column || sides.inner->from != &item ||
        sides.outer->op != PartnerOp::column)
      continue;
    const std::optional<BaseColumn> outer = base_column(*sides.outer);
    const auto shown = std::ranges::find_if(root.outputs, [&](const SelectItem& output) {
      return output.value->op == PartnerOp::column && output.value->from == sides.outer->from &&
             output.value->index == sides.outer->index;
    });
    if (outer && shown != root.outputs.end() &&
        compare_alike(item.table->columns[sides.inner->index], outer->column()))
      return Partnered{sides.inner->index, static_cast<std::size_t>(shown - root.outputs.begin()), *outer};
  }
  return std::nullopt;
}

}  // namespace rowstash::sql
