#include "changes/binlog/cascades.hpp"

#include "cache/tags.hpp"

namespace rowstash::changes {
namespace {

using Action = sql::ForeignKey::Action;
using Cell = cache::ImageCell;

/// Rows of one table that are deleted, or that are updated in the columns that are `changed`.
struct Cascaded {
  const sql::Table& table;
  std::vector<Cell> before, after;
  std::vector<bool> changed;

  bool is_delete() const { return after.empty(); }
};

/// Whether the bytes of a value in one are those of an equal value in the other.
bool hold_alike(const sql::Column& a, const sql::Column& b) {
  using Kind = sql::ColumnType::Kind;
  const sql::ColumnType &x = a.type, &y = b.type;
  if (x.kind != y.kind || a.generated || b.generated) return false;
  if (x.kind == Kind::integer) return x.width == y.width && x.is_unsigned == y.is_unsigned;
  return x.kind == Kind::text && x.collation_name == y.collation_name && !x.compressed && !y.compressed;
}

class CascadeFollower {
 public:
  CascadeFollower(const sql::Catalog& catalog, CascadeEffects& effects)
      : catalog_(catalog), effects_(effects) {}

  void follow(const Cascaded& parent) {
    for (const sql::Reference& key : parent.table.references) {
      const Action action = parent.is_delete() ? key.on_delete : key.on_update;
      const auto is_changed = [&](std::size_t column) {
        return parent.is_delete() || parent.changed[column];
      };
      const auto is_null = [&](std::size_t column) {
        return parent.before[column].state == Cell::State::null;
      };
      if (action == Action::none || (!key.columns.empty() && std::ranges::none_of(key.columns, is_changed)) ||
          std::ranges::any_of(key.columns, is_null))
        continue;
      const bool deletes = parent.is_delete() && action == Action::cascade;
      const std::optional<Cascaded> children =
          steps_left_-- > 0 ? children_of(parent, key, deletes) : std::nullopt;
      if (children) {
        tell(*children);
        follow(*children);
        continue;
      }
      effects_.on_child_table(key.child);
      for (const sql::TableName& table : catalog_.cascades(key.child, deletes, !deletes))
        effects_.on_child_table(table);
    }
  }

 private:
  /// Nothing unless some column of theirs is known.
  std::optional<Cascaded> children_of(const Cascaded& parent, const sql::Reference& key, bool deletes) const {
    const sql::Table* const table = catalog_.table(key.child.schema, key.child.name);
    if (table == nullptr || table->system_versioned) return std::nullopt;
    const std::size_t width = table->columns.size();
    Cascaded children{*table, std::vector<Cell>(width), std::vector<Cell>(deletes ? 0 : width),
                      std::vector<bool>(width)};
    const bool copies = !parent.is_delete() && key.on_update == Action::cascade;
    bool is_known = false;
    for (std::size_t i = 0; i < key.columns.size(); ++i) {
      const std::size_t from = key.columns[i], to = key.child_columns[i];
      children.changed[to] = true;
      if (!hold_alike(parent.table.columns[from], table->columns[to])) continue;
      children.before[to] = parent.before[from];
      is_known = is_known || parent.before[from].state == Cell::State::present;
      if (copies)
        children.after[to] = parent.changed[from] ? parent.after[from] : parent.before[from];
      else if (!deletes && table->columns[to].default_kind == sql::Column::Default::null)
        children.after[to].state = Cell::State::null;
    }
    for (std::size_t i = 0; i < width; ++i)
      children.changed[i] = children.changed[i] || table->columns[i].generated;
    return is_known ? std::optional(std::move(children)) : std::nullopt;
  }

  // A child's text only compares as equal to its parent's. It has the same tag, but may be spelt otherwise.
  void tell(Cascaded children) {
    std::vector<cache::Tag> tags;
    // An image of an update would be taken to leave a missing column of the primary key as it was.
    for (const auto* image : {&children.before, &children.after})
      if (!image->empty()) cache::add_row_tags(children.table, *image, {}, tags);
    for (std::size_t i = 0; i < children.before.size(); ++i) {
      if (children.table.columns[i].type.kind != sql::ColumnType::Kind::text) continue;
      if (children.before[i].state == Cell::State::present) children.before[i] = {Cell::State::too_long};
      if (!children.is_delete() && children.after[i].state == Cell::State::present) children.after[i] = {};
    }
    effects_.on_child_rows(children.table, {children.before, children.after, tags, true});
  }

  const sql::Catalog& catalog_;
  CascadeEffects& effects_;
  int steps_left_ = 64;  ///< Past these, whole tables count as changed.
};

}  // namespace

void follow_cascades(const sql::Catalog& catalog, const sql::Table& table, const cache::RowChange& row,
                     CascadeEffects& effects) {
  Cascaded parent{table, {row.before.begin(), row.before.end()}, {row.after.begin(), row.after.end()}, {}};
  // A minimal image leaves out what was not assigned.
  for (std::size_t i = 0; i < row.after.size(); ++i)
    parent.changed.push_back(row.after[i].state == Cell::State::absent ? table.columns[i].generated
                                                                       : row.after[i] != row.before[i]);
  CascadeFollower(catalog, effects).follow(parent);
}

}  // namespace rowstash::changes
