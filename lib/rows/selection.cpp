#include "rows/selection.hpp"

#include <numeric>

#include "rows/bounds.hpp"
#include "rows/groups.hpp"

namespace rowstash::rows {
namespace {

constexpr std::size_t most_candidates = 1 << 16;

/// Whether evaluating it can neither warn nor fail.
bool is_harmless(const Plan& plan, const Term& output) {
  if (output.value.op != sql::Expression::Op::column) return output.value.op == sql::Expression::Op::literal;
  return plan.slots[output.value.column].kind != Slot::Kind::subquery;
}

bool has_subquery(const Plan& plan, const sql::Predicate& value) {
  if (value.op == sql::Expression::Op::column) return plan.slots[value.column].kind > Slot::Kind::total;
  return std::ranges::any_of(value.operands,
                             [&](const sql::Predicate& operand) { return has_subquery(plan, operand); });
}

bool is_sortable(const Term& key) {
  return key.type != nullptr && is_holdable(*key.type);
}

std::vector<const Term*> outputs_to_check(const Plan& plan, const Block& block) {
  std::vector<const Term*> found;
  for (const Term& output : block.outputs)
    if (!is_harmless(plan, output)) found.push_back(&output);
  return found;
}

}  // namespace

Selection::Selection(Workspace& workspace, std::size_t block)
    : workspace_(workspace),
      number_(block),
      block_(workspace.plan.blocks[block]),
      offset_(count_of(block_.offset, 0)),
      end_(block_.limit != nullptr ? offset_ + count_of(block_.limit, 0) : SIZE_MAX),
      checked_(outputs_to_check(workspace.plan, block_)),
      join_(workspace, block_,
            checked_.empty() &&
                    std::ranges::all_of(block_.order,
                                        [&](const Term& key) { return is_harmless(workspace.plan, key); })
                ? end_
                : SIZE_MAX) {
  // The servers have rules of their own for LIMIT 0.
  if (end_ == offset_) workspace.stop(Obstacle::constant);
  for (const Term& key : block_.order) {
    const Term* const term = resolved(key);
    if (term == nullptr || term->value.op == sql::Expression::Op::literal) continue;
    // The server may sort one table before it joins the next, and warn of a key that is not looked at here.
    if (!is_sortable(*term) && workspace.plan.items.size() > 1) workspace.stop(Obstacle::value);
    order_.push_back(term);
    descending_.push_back(key.descending);
  }
}

std::size_t Selection::count_of(const sql::Expression* literal, std::size_t otherwise) {
  if (literal == nullptr) return otherwise;
  const sql::Value& count = workspace_.constant(*literal);
  if (count.kind == sql::Value::Kind::integer && count.integer >= 0 && count.integer <= INT32_MAX)
    return static_cast<std::size_t>(count.integer);
  workspace_.stop(Obstacle::constant);
  return otherwise;
}

const Term* Selection::resolved(const Term& key) {
  if (key.position == nullptr) return &key;
  const sql::Value& position = workspace_.constant(*key.position);
  const sql::Scan& scan = key.position->text != nullptr ? *key.position->text : workspace_.read.scan();
  const sql::Token::Kind written = scan.tokens[key.position->tokens.first].kind;
  if (written == sql::Token::Kind::number && position.kind == sql::Value::Kind::integer &&
      position.integer >= 1 && position.integer <= static_cast<wire::Integer>(block_.outputs.size()))
    return &block_.outputs[static_cast<std::size_t>(position.integer) - 1];
  if (!position.is_null() || written == sql::Token::Kind::parameter) workspace_.stop(Obstacle::constant);
  return nullptr;
}

std::vector<const Term*> Selection::group_keys() {
  std::vector<const Term*> keys;
  const auto add_output = [&](const Term& output) {
    const Slot* const slot = output.value.op == sql::Expression::Op::column
                                 ? &workspace_.plan.slots[output.value.column]
                                 : nullptr;
    const bool is_of_row = slot != nullptr && block_.totals[slot->index].kind == Total::Kind::same;
    if (is_of_row) keys.push_back(&block_.totals[slot->index].argument);
    // An opaque term stops the computation at the first row.
    if (output.value.op == sql::Expression::Op::opaque)
      keys.push_back(&output);
    else if (!is_of_row && output.value.op != sql::Expression::Op::literal)
      workspace_.stop(Obstacle::constant);
  };
  if (block_.groups_by_outputs) std::ranges::for_each(block_.outputs, add_output);
  for (const Term& key : block_.group) {
    if (key.position == nullptr)
      keys.push_back(&key);
    else if (const Term* const output = resolved(key))
      add_output(*output);
  }
  if (workspace_.plan.items.size() > 1 &&
      !std::ranges::all_of(keys, [](const Term* key) { return is_sortable(*key); }))
    workspace_.stop(Obstacle::value);
  // MariaDB may split the groups of a subquery that uses a TEXT or BLOB column.
  if (std::ranges::any_of(keys, [&](const Term* key) { return has_subquery(workspace_.plan, key->value); }))
    workspace_.stop(Obstacle::value);
  return keys;
}

bool Selection::has_row() {
  bool has_one = false;
  join_.for_each([&] { return !(has_one = true); });
  return has_one;
}

std::size_t Selection::row_count() {
  gather();
  return std::min(end_, candidates_) - std::min(offset_, candidates_);
}

bool Selection::add_candidate() {
  for (const Term* output : checked_) workspace_.value(output->value);
  for (const Term* key : order_) {
    if (!is_sortable(*key)) return workspace_.stop(Obstacle::value);
    keys_.push_back(workspace_.value(key->value));
  }
  return ++candidates_ <= most_candidates ? workspace_.spend(1) : workspace_.stop(Obstacle::cost);
}

void Selection::gather_rows() {
  const auto is_constant = [](const Term& output) { return output.value.op == sql::Expression::Op::literal; };
  const bool are_all_alike =
      !block_.counts_rows && order_.empty() && std::ranges::all_of(block_.outputs, is_constant);
  const auto in_hand = std::span(workspace_.rows.data(), block_.end_item).subspan(block_.first_item);
  const auto visit = [&] {
    rows_.insert(rows_.end(), in_hand.begin(), in_hand.end());
    return add_candidate() && !(are_all_alike && candidates_ == end_);
  };
  join_.for_each(std::cref(visit));
}

// The server may evaluate the outputs and the sort keys before HAVING.
void Selection::check_group() {
  for (const Term* output : checked_) workspace_.value(output->value);
  if (block_.having)
    for (const Term* key : order_) workspace_.value(key->value);
}

// MariaDB evaluates what uses no column, such as 1 / COUNT(*), before it has counted a group's first row.
void Selection::check_unstarted_group() {
  std::vector<sql::Value> totals;
  totals.reserve(block_.totals.size());
  for (const Total& total : block_.totals) {
    const bool counts = total.kind == Total::Kind::count || total.kind == Total::Kind::count_distinct;
    totals.push_back(counts ? sql::Value::of_integer(0, sql::Value::Origin::computed)
                            : sql::Value{sql::Value::Kind::null});
  }
  workspace_.totals[number_] = totals.data();
  for (const std::vector<const Term*>* terms : {&checked_, &order_})
    for (const Term* term : *terms) workspace_.value(term->value);
  workspace_.totals[number_] = nullptr;
}

void Selection::gather_groups() {
  Groups groups(workspace_, block_, group_keys(), block_.group.empty() && !block_.groups_by_outputs);
  join_.for_each([&] {
    groups.add();
    return true;
  });
  // MariaDB forgets OFFSET where it finds that DISTINCT has only constants to compare.
  if (block_.groups_by_outputs && groups.size() == 1 && offset_ != 0) workspace_.stop(Obstacle::value);
  std::vector<sql::Value> totals = groups.finish();
  const std::size_t width = block_.totals.size();
  if (!block_.group.empty() && groups.size() != 0 &&
      workspace_.read.scan().dialect.server.flavor == sql::Flavor::mariadb)
    check_unstarted_group();
  for (std::size_t group = 0; group < groups.size() && !workspace_.is_stopped(); ++group) {
    const std::span<sql::Value> own = std::span(totals).subspan(group * width, width);
    workspace_.totals[number_] = own.data();
    check_group();
    if (block_.having && !workspace_.holds(*block_.having)) continue;
    add_candidate();
    std::ranges::move(own, std::back_inserter(totals_));
  }
}

void Selection::put_in_hand(std::size_t candidate) {
  const std::size_t width = block_.end_item - block_.first_item;
  if (block_.is_grouped)
    workspace_.totals[number_] = totals_.data() + candidate * block_.totals.size();
  else
    std::copy_n(rows_.data() + candidate * width, width, workspace_.rows.data() + block_.first_item);
}

void Selection::add_outputs(std::size_t candidate, std::vector<sql::Value>& cells) {
  put_in_hand(candidate);
  for (const Term& output : block_.outputs) cells.push_back(workspace_.value(output.value));
  workspace_.spend(block_.outputs.size());
}

// Once the computation has stopped all are equal, which no sort can go astray on.
sql::Order Selection::order_of(std::size_t a, std::size_t b) {
  for (std::size_t i = 0; i < order_.size() && workspace_.spend(0); ++i) {
    const sql::Order order =
        workspace_.order(keys_[a * order_.size() + i], keys_[b * order_.size() + i], *order_[i]->type, true);
    if (order == sql::Order::less || order == sql::Order::greater)
      return (order == sql::Order::less) != descending_[i] ? sql::Order::less : sql::Order::greater;
  }
  return sql::Order::equal;
}

sql::Order Selection::order_in_index(std::size_t a, std::size_t b, std::span<const std::size_t> columns) {
  const Layout& layout = workspace_.rows_of(0)->layout();
  for (const std::size_t column : columns) {
    if (!workspace_.spend(2)) break;
    const std::size_t place = layout.places[column];
    const sql::ColumnType& type = layout.type_at(place);
    const sql::Order order =
        workspace_.order(rows_[a]->value(place, type), rows_[b]->value(place, type), type, false);
    if (order == sql::Order::less || order == sql::Order::greater) return order;
  }
  return sql::Order::equal;
}

/// True if the rows come in one order, whichever index the server reads them by.
bool Selection::sort_as_scanned(std::vector<std::size_t>& sorted) {
  if (block_.scan_orders.empty() || sorted.size() < 2 ||
      workspace_.plan.longest_list > workspace_.manner.longest_plain_list)
    return false;
  const auto by = [this](std::span<const std::size_t> columns) {
    return [this, columns](std::size_t a, std::size_t b) {
      return order_in_index(a, b, columns) == sql::Order::less;
    };
  };
  if (!std::ranges::is_sorted(sorted, by(block_.scan_orders.front())))
    std::ranges::sort(sorted, by(block_.scan_orders.front()));
  return std::ranges::all_of(
      std::span(block_.scan_orders).subspan(1),
      [&](const std::vector<std::size_t>& columns) { return std::ranges::is_sorted(sorted, by(columns)); });
}

/// The server may put rows that tie in any order, so they must look the same.
void Selection::check_ties(std::span<const std::size_t> sorted, const Selected& shown) {
  const std::size_t width = block_.outputs.size(), last = offset_ + shown.rows - 1;
  const auto cells_at = [&](std::size_t place) {
    return std::span(shown.cells).subspan((place - offset_) * width, width);
  };
  std::vector<sql::Value> other;
  for (std::size_t place = 0; place < sorted.size() && !workspace_.is_stopped(); ++place) {
    const std::size_t neighbour = std::clamp(place + 1, offset_, last);
    if (neighbour == place || order_of(sorted[place], sorted[neighbour]) != sql::Order::equal) continue;
    other.clear();
    add_outputs(sorted[place], other);
    if (!std::ranges::equal(other, cells_at(neighbour))) workspace_.stop(Obstacle::order);
  }
}

void Selection::check_backward_reads() {
  if (workspace_.read.scan().dialect.server.flavor != sql::Flavor::mysql) return;
  for (std::size_t i = 0; i + 1 < order_.size(); ++i) {
    if (!descending_[i + 1]) continue;
    const SingleValues values = single_values_of(workspace_.plan, block_, *order_[i], *order_[i + 1]);
    bool is_single = values != SingleValues::none;
    for (std::size_t other = 1; values == SingleValues::by_range && is_single && other < candidates_; ++other)
      is_single = workspace_.order(keys_[i], keys_[other * order_.size() + i], *order_[i]->type, true) ==
                  sql::Order::equal;
    if (is_single) workspace_.stop(Obstacle::value);
  }
}

void Selection::gather() {
  candidates_ = 0;
  rows_.clear();
  totals_.clear();
  keys_.clear();
  if (block_.is_grouped)
    gather_groups();
  else
    gather_rows();
}

Selected Selection::run() {
  gather();
  Selected shown{.found = candidates_};
  if (workspace_.is_stopped() || !workspace_.lacks.empty() || candidates_ <= offset_) return shown;
  shown.rows = std::min(end_, candidates_) - offset_;
  shown.cells.reserve(block_.outputs.size());
  if (candidates_ == 1) {
    add_outputs(0, shown.cells);
    return shown;
  }

  check_backward_reads();
  std::vector<std::size_t> sorted(candidates_);
  std::iota(sorted.begin(), sorted.end(), 0);
  const bool is_as_scanned = sort_as_scanned(sorted);
  if (!order_.empty())
    std::ranges::partial_sort(
        sorted, sorted.begin() + static_cast<std::ptrdiff_t>(offset_ + shown.rows),
        [this](std::size_t a, std::size_t b) { return order_of(a, b) == sql::Order::less; });
  for (std::size_t place = offset_; place < offset_ + shown.rows && !workspace_.is_stopped(); ++place)
    add_outputs(sorted[place], shown.cells);
  if (!is_as_scanned && !workspace_.is_stopped()) check_ties(sorted, shown);
  return shown;
}

}  // namespace rowstash::rows
