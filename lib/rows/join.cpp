#include "rows/join.hpp"

#include <cmath>

#include "rows/bounds.hpp"
#include "sql/functions.hpp"
#include "sql/predicates.hpp"

namespace rowstash::rows {
namespace {

/// Stands for the size of a table that is not held whole.
constexpr double unknown_size = 1e9;

bool has_exact_key(const sql::Value& value) {
  return value.kind == sql::Value::Kind::choice ||
         (value.kind == sql::Value::Kind::integer && std::abs(value.to_double()) < 0x1p53);
}

}  // namespace

Join::Join(Workspace& workspace, const Block& block, std::size_t wanted)
    : workspace_(workspace), block_(block), wanted_(wanted), decided_by_(block.conditions.size()) {
  for (const Bound& bound : block.bounds) {
    const Keys& keys = keys_.emplace_back(keys_of(bound));
    if (keys.is_usable && keys.is_exact && !bound.other && bound.kind == Bound::Kind::equal)
      decided_by_[bound.condition] = keys_.size() - 1;
  }
  for (std::size_t i = 0; i < block.conditions.size(); ++i)
    if (block.conditions[i].items == 0 && !block.conditions[i].on_of) constant_conditions_.push_back(i);

  // Each time it takes the inner item with the fewest rows. The outer ones follow as they are written.
  const std::vector<Item>& items = workspace.plan.items;
  ItemSet placed = bit_of(block.first_item % Plan::most_items) - 1;
  for (;;) {
    std::optional<Level> best;
    for (std::size_t item = block.first_item; item < block.end_item; ++item) {
      if (items[item].is_outer || (placed & bit_of(item)) != 0) continue;
      Level level = level_of(item, placed);
      const bool is_joined = levels_.empty() || (level.bound && block.bounds[*level.bound].other);
      if (!is_joined && level.rows > 1) level.rows *= 16;
      if (!best || level.rows < best->rows) best = std::move(level);
    }
    if (!best) break;
    if (levels_.empty()) prefer_sort_order(*best);
    add_level(std::move(*best), placed);
  }
  for (std::size_t item = block.first_item; item < block.end_item; ++item)
    if (items[item].is_outer) add_level(level_of(item, placed), placed);
}

Join::Keys Join::keys_of(const Bound& bound) {
  const TableRows* const rows = workspace_.rows_of(bound.item);
  const sql::ColumnType& type =
      workspace_.plan.tables[workspace_.plan.items[bound.item].table].table->columns[bound.column].type;
  Keys keys;
  workspace_.spend(4 * bound.constants.size());
  for (const sql::Expression* source : bound.constants) {
    const sql::Value& constant = workspace_.constant(*source);
    if (constant.is_null() && bound.kind == Bound::Kind::equal) continue;
    // A constant that the column cannot hold as it is may be rounded by the server, so the evaluator must see
    // each row.
    const bool is_decimal = type.kind == sql::ColumnType::Kind::decimal && constant.units(type.scale);
    std::optional<sql::Value> held = is_decimal ? constant : sql::as_held(constant, type);
    if (!held || key_of(*held, type) == no_key) return {};
    keys.sorted.push_back(key_of(*held, type));
    keys.is_exact = keys.is_exact && has_exact_key(*held);
    if (rows == nullptr || !rows->is_whole()) keys.values.push_back(std::move(*held));
  }
  std::ranges::sort(keys.sorted);
  keys.sorted.erase(std::unique(keys.sorted.begin(), keys.sorted.end()), keys.sorted.end());
  keys.is_usable = true;
  return keys;
}

double Join::rows_by(const Bound& bound, const Keys& keys) const {
  constexpr std::size_t most_counted = 8;
  const TableRows* const rows = workspace_.rows_of(bound.item);
  const sql::Table& table = *workspace_.plan.tables[workspace_.plan.items[bound.item].table].table;
  const bool is_whole = rows != nullptr && rows->is_whole();
  const TableRows::Index* const index = is_whole ? rows->index(bound.column) : nullptr;
  if (is_whole ? index == nullptr : !KeyValue::suits(table, bound.column)) return unknown_size;
  if (!is_whole || bound.other || keys.sorted.size() > most_counted) {
    const int breadth = sql::breadth(table, bound.column);
    return static_cast<double>(bound.other ? 1 : keys.sorted.size()) * (1 + 8 * breadth * breadth) +
           (is_whole ? 0 : 0.5);
  }
  std::size_t count = 0;
  for (const double key : keys.sorted) count += index->count(key, key);
  return static_cast<double>(count);
}

void Join::narrow(Level& level, std::size_t column) const {
  level.range = workspace_.rows_of(level.item)->index(column);
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const Bound& bound = block_.bounds[i];
    if (bound.item != level.item || bound.column != column || !keys_[i].is_usable) continue;
    if (bound.kind == Bound::Kind::least) level.least = std::max(level.least, keys_[i].sorted.front());
    if (bound.kind == Bound::Kind::most) level.most = std::min(level.most, keys_[i].sorted.front());
  }
  level.rows = static_cast<double>(level.range->count(level.least, level.most));
}

Join::Level Join::level_of(std::size_t item, ItemSet placed) const {
  const TableRows* const rows = workspace_.rows_of(item);
  const bool is_whole = rows != nullptr && rows->is_whole();
  Level best{.item = item, .rows = is_whole ? static_cast<double>(rows->size()) : unknown_size};
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    const Bound& bound = block_.bounds[i];
    if (bound.item != item || !keys_[i].is_usable ||
        (bound.other && (placed & bit_of(workspace_.plan.slots[*bound.other].owner)) == 0))
      continue;
    Level level{.item = item, .rows = unknown_size};
    if (bound.kind == Bound::Kind::equal)
      level = {.item = item, .bound = i, .rows = rows_by(bound, keys_[i])};
    else if (is_whole && rows->index(bound.column) != nullptr)
      narrow(level, bound.column);
    // An index never finds more rows than there are.
    if (level.rows < unknown_size && is_whole && !best.bound) level.rows = std::min(level.rows, best.rows);
    if (level.rows < unknown_size && level.rows <= best.rows) best = std::move(level);
  }
  return best;
}

// Reading in the order of ORDER BY pays if the rows that meet the conditions are common enough to be found
// soon.
void Join::prefer_sort_order(Level& first) const {
  const Slot* const column = wanted_ != SIZE_MAX ? leading_sort_column(workspace_.plan, block_) : nullptr;
  const TableRows* const rows = column != nullptr ? workspace_.rows_of(column->owner) : nullptr;
  if (rows == nullptr || !rows->is_whole() || rows->index(column->index) == nullptr ||
      rows->index(column->index)->count(no_key, no_key) != 0)
    return;
  Level sorted{.item = column->owner, .is_in_sort_order = true};
  narrow(sorted, column->index);
  const bool is_filtered = first.bound || (first.range != nullptr && first.range != sorted.range);
  if (first.rows > 0 &&
      (!is_filtered || static_cast<double>(wanted_) * sorted.rows < first.rows * first.rows))
    first = std::move(sorted);
}

void Join::add_level(Level level, ItemSet& placed) {
  const ItemSet before = std::exchange(placed, placed | bit_of(level.item));
  for (std::size_t i = 0; i < block_.conditions.size(); ++i) {
    const Condition& condition = block_.conditions[i];
    Few<std::size_t>& list = condition.on_of ? level.on : level.conditions;
    const bool is_due = condition.on_of
                            ? *condition.on_of == level.item
                            : (condition.items & ~placed) == 0 && (condition.items & ~before) != 0;
    if (is_due) list.insert(decided_by_[i] ? list.begin() : list.end(), i);
  }
  levels_.push_back(std::move(level));
}

void Join::for_each(const std::function<bool()>& visit) {
  visit_ = &visit;
  found_ = 0;
  if (meets({constant_conditions_.data(), constant_conditions_.size()}, nullptr)) descend(0);
}

bool Join::meets(std::span<const std::size_t> conditions, const Level* level) {
  const Bound* const followed = level != nullptr && level->bound ? &block_.bounds[*level->bound] : nullptr;
  return std::ranges::all_of(conditions, [&](std::size_t number) {
    const std::optional<std::size_t> decided = decided_by_[number];
    if (!decided) return workspace_.holds(block_.conditions[number].test);
    const Bound& bound = block_.bounds[*decided];
    if (&bound == followed) return true;
    const Layout& layout = workspace_.rows_of(bound.item)->layout();
    const std::size_t place = layout.places[bound.column];
    return std::ranges::binary_search(keys_[*decided].sorted,
                                      workspace_.rows[bound.item]->key(place, layout.type_at(place)));
  });
}

bool Join::descend(std::size_t depth) {
  if (depth == levels_.size()) {
    ++found_;
    return (*visit_)();
  }
  const Level& level = levels_[depth];
  const auto go_on = [&] {
    return !meets({level.conditions.data(), level.conditions.size()}, &level) || descend(depth + 1);
  };
  bool has_match = false;
  const auto visit = [&](const Row& row) {
    workspace_.rows[level.item] = &row;
    const bool matches = meets({level.on.data(), level.on.size()}, &level);
    has_match = has_match || matches;
    return (!matches || go_on()) && workspace_.spend(1);
  };
  if (!read(level, std::cref(visit))) return false;
  workspace_.rows[level.item] = nullptr;
  return has_match || !workspace_.plan.items[level.item].is_outer || go_on();
}

bool Join::read(const Level& level, const std::function<bool(const Row&)>& visit) {
  if (!workspace_.spend(3)) return false;
  if (level.bound) return read_equal(level, visit);
  const TableRows* const rows = workspace_.rows_of(level.item);
  if (rows == nullptr || !rows->is_whole()) {
    workspace_.note_lack(level.item, nullptr);
    return false;
  }
  const TableRows::Index& index = level.range != nullptr ? *level.range : rows->all();
  bool is_enough = false;
  auto visiting = [&, last = null_key](const TableRows::Index::Item& item) mutable {
    is_enough = level.is_in_sort_order && std::exchange(last, item.key) != item.key && found_ >= wanted_;
    return !is_enough && visit(*item.held);
  };
  const bool is_done = level.is_in_sort_order && block_.order.front().descending
                           ? index.for_each_backwards(level.least, level.most, std::ref(visiting))
                           : index.for_each(level.least, level.most, std::ref(visiting));
  return is_done || is_enough;
}

bool Join::has_set(const Level& level, const sql::Value& value) {
  const KeyValue name{block_.bounds[*level.bound].column, value};
  const TableRows* const rows = workspace_.rows_of(level.item);
  const RowSet* const set = rows != nullptr ? rows->set(name) : nullptr;
  if (set != nullptr)
    set->used.store(workspace_.now, std::memory_order_relaxed);
  else
    workspace_.note_lack(level.item, &name);
  return set != nullptr;
}

bool Join::read_equal(const Level& level, const std::function<bool(const Row&)>& visit) {
  const Bound& bound = block_.bounds[*level.bound];
  const TableRows* const rows = workspace_.rows_of(level.item);
  const sql::ColumnType& type =
      workspace_.plan.tables[workspace_.plan.items[level.item].table].table->columns[bound.column].type;
  const bool is_whole = rows != nullptr && rows->is_whole();
  const Keys& constants = keys_[*level.bound];
  std::span<const double> keys(constants.sorted.data(), constants.sorted.size());
  double key = 0;
  bool has_sets = true;
  if (bound.other) {
    const sql::Value value = workspace_.value({sql::Expression::Op::column, *bound.other});
    key = key_of(value, type);
    if (key == null_key) return true;
    // A set is named by a value of its column's own type.
    if (key == no_key || (!is_whole && value.kind == sql::Value::Kind::decimal))
      return workspace_.stop(Obstacle::value);
    keys = {&key, 1};
    has_sets = is_whole || has_set(level, value);
  }
  for (const sql::Value& value : constants.values) has_sets = has_set(level, value) && has_sets;
  if (!has_sets || keys.empty()) return !workspace_.is_stopped();

  const TableRows::Index& index = *rows->index(bound.column);
  const auto visit_item = [&](const TableRows::Index::Item& item) { return visit(*item.held); };
  const auto read_key = [&](double each) {
    return workspace_.spend(2) && index.for_each(each, each, visit_item);
  };
  return std::ranges::all_of(keys, read_key) &&
         (type.kind != sql::ColumnType::Kind::text || read_key(no_key));
}

}  // namespace rowstash::rows
