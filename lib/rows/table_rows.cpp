#include "rows/table_rows.hpp"

#include "cache/definition_tags.hpp"
#include "sql/functions.hpp"

namespace rowstash::rows {
namespace {

bool has_cell(const cache::ImageCell& cell) {
  return cell.state != cache::ImageCell::State::absent;
}

}  // namespace

bool KeyValue::suits(const sql::Table& table, std::size_t column) {
  const sql::ColumnType& type = table.columns[column].type;
  const auto is_led = [column](const sql::Index& index) {
    return !index.full_text && !index.has_expression && !index.columns.empty() &&
           index.columns.front() == column;
  };
  return (type.kind == sql::ColumnType::Kind::integer || type.kind == sql::ColumnType::Kind::text) &&
         is_holdable(type) && sql::has_equality_keys(type) && std::ranges::any_of(table.indexes, is_led);
}

std::string KeyValue::id() const {
  std::string bytes;
  wire::put_fixed(bytes, column, 2);
  if (value.kind == sql::Value::Kind::text) return bytes + value.text;
  wire::put_fixed(bytes, static_cast<std::uint64_t>(value.integer), 8);
  bytes += value.integer < 0 ? '-' : '+';
  return bytes;
}

std::optional<RowEdit> RowEdit::of(const cache::RowChange& change, const Layout& layout,
                                   Row::Builder& builder) {
  const auto &before = change.before, &after = change.after;
  const bool is_update = !before.empty() && !after.empty();
  // A partial image of an update leaves out only what has not changed, or a JSON column, which is not held.
  const auto has_changed = [&](std::size_t column) {
    return has_cell(after[column]) && after[column] != before[column];
  };
  RowEdit edit;
  if (is_update && std::ranges::none_of(layout.by_place, has_changed)) return edit;
  if (!before.empty()) {
    for (std::size_t place = 0; place < layout.key_width; ++place)
      builder.add(before[layout.by_place[place]].value(layout.type_at(place)));
    edit.before = builder.finish();
    if (!edit.before) return std::nullopt;
  }
  if (after.empty()) return edit;
  for (std::size_t place = 0; place < layout.by_place.size(); ++place) {
    const std::size_t column = layout.by_place[place];
    const cache::ImageCell& cell = is_update && !has_cell(after[column]) ? before[column] : after[column];
    edit.is_partial = edit.is_partial || !has_cell(cell);
    if (has_cell(cell))
      builder.add(cell.value(layout.type_at(place)));
    else
      builder.add_lacking();
  }
  edit.after = builder.finish();
  return edit.after ? std::optional(std::move(edit)) : std::nullopt;
}

TableRows::TableRows(std::shared_ptr<const Layout> layout, bool is_whole, std::shared_ptr<TableRecord> record)
    : layout_(std::move(layout)),
      record_(std::move(record)),
      is_whole_(is_whole),
      definitions_{cache::definition_tag(layout_->table().name),
                   cache::definition_tag({layout_->table().name.schema, ""})},
      indexes_(std::max<std::size_t>(layout_->indexed.size(), 1)),
      had_odd_value_(layout_->places.size()) {}

std::size_t TableRows::bytes() const {
  constexpr std::size_t of_table = 1024, of_column = sizeof(sql::Column) + 64, of_set = 128;
  std::size_t total =
      of_table + of_column * layout_->places.size() + row_bytes_ + sets_.bytes() + of_set * sets_.size();
  for (const Index& each : indexes_) total += each.bytes();
  return total;
}

const TableRows::Index* TableRows::index(std::size_t column) const {
  const auto found = std::ranges::find(layout_->indexed, layout_->places[column]);
  return found == layout_->indexed.end()
             ? nullptr
             : &indexes_[static_cast<std::size_t>(found - layout_->indexed.begin())];
}

const RowSet* TableRows::set(const KeyValue& name) const {
  return sets_.find(key_of(name.value, layout_->table().columns[name.column].type), name.id());
}

void TableRows::put(const RowRef& row) {
  const RowRef old = indexes_.front().put(row->key(0, layout_->type_at(0)), row);
  for (std::size_t i = 1; i < indexes_.size(); ++i) {
    const std::size_t place = layout_->indexed[i];
    const double key = row->key(place, layout_->type_at(place));
    if (const double old_key = old ? old->key(place, layout_->type_at(place)) : key; old_key != key)
      indexes_[i].erase(old_key, row->id());
    indexes_[i].put(key, row);
  }
  row_bytes_ += row->bytes();
  if (old) row_bytes_ -= old->bytes();
  for (std::size_t place = 0; place < layout_->by_place.size(); ++place) {
    const sql::ColumnType::Kind kind = layout_->type_at(place).kind;
    if (kind >= sql::ColumnType::Kind::date && kind <= sql::ColumnType::Kind::time && row->is_odd(place))
      had_odd_value_[layout_->by_place[place]] = true;
  }
}

void TableRows::erase(const Row& row) {
  const RowRef kept(&row);
  for (std::size_t i = 0; i < indexes_.size(); ++i)
    indexes_[i].erase(row.key(layout_->indexed[i], layout_->type_at(layout_->indexed[i])), row.id());
  row_bytes_ -= row.bytes();
}

void TableRows::add_set(const KeyValue& name, cache::Time now) {
  sets_.put(key_of(name.value, layout_->table().columns[name.column].type), new RowSet(name, now));
  if (std::ranges::count(set_columns_, name.column) == 0) set_columns_.push_back(name.column);
}

void TableRows::remove_set(const Ordered<RowSet>::Item& set) {
  sets_.erase(set.key, set.held->id());
  std::vector<RowRef> members;
  index(set.held->column)->for_each(set.key, set.key, [&](const Index::Item& item) {
    members.push_back(item.held);
    return true;
  });
  for (const RowRef& row : members)
    if (is_in_a_set(*row) == false) erase(*row);
}

void TableRows::add(const TableRows& other) {
  other.all().for_each(null_key, no_key, [&](const Index::Item& item) {
    put(item.held);
    return true;
  });
  other.sets_.for_each(null_key, no_key, [&](const Ordered<RowSet>::Item& set) {
    sets_.put(set.key, set.held);
    return true;
  });
  for (const std::size_t column : other.set_columns_)
    if (std::ranges::count(set_columns_, column) == 0) set_columns_.push_back(column);
  changed = std::max(changed, other.changed);
}

// A row whose value only shares a set's key is held too, which does no harm.
std::optional<bool> TableRows::is_in_a_set(const Row& row) const {
  std::optional<bool> is_in = is_whole_;
  for (const std::size_t column : set_columns_) {
    const double key = row.key(layout_->places[column], layout_->table().columns[column].type);
    if (key == no_key) is_in.reset();
    if (!sets_.for_each(key, key, [column](const auto& set) { return set.held->column != column; }))
      return true;
  }
  return is_in;
}

RowRef TableRows::completed(const Row& partial, const Row& old) const {
  Row::Builder builder(*layout_);
  for (std::size_t place = 0; place < layout_->by_place.size(); ++place)
    builder.add_from(partial.lacks(place) ? old : partial);
  return builder.finish();
}

bool TableRows::apply(const RowEdit& edit) {
  const Row* const old =
      edit.before ? all().find(edit.before->key(0, layout_->type_at(0)), edit.before->id()) : nullptr;
  RowRef row = edit.after;
  if (edit.is_partial) {
    if (!edit.before || edit.before->id() != row->id()) return false;
    // A row that is not held was deleted before the load read that far, or is in no set unless this puts it
    // there.
    if (old == nullptr)
      return std::ranges::all_of(set_columns_, [&](std::size_t column) {
        const std::size_t place = layout_->places[column];
        return place < layout_->key_width || row->lacks(place);
      });
    row = completed(*row, *old);
  }
  const std::optional<bool> is_kept = row ? is_in_a_set(*row) : false;
  if (!is_kept) return false;
  if (old != nullptr && (!*is_kept || old->id() != row->id())) erase(*old);
  // A load may have read a later row with that key.
  const Row* const later =
      row && !*is_kept ? all().find(row->key(0, layout_->type_at(0)), row->id()) : nullptr;
  if (later != nullptr) erase(*later);
  if (*is_kept) put(row);
  return true;
}

bool TableRows::is_spared_by(const cache::RowChange& cascade) const {
  constexpr std::size_t most_scanned = 1000;
  if (!is_whole_ && !cascade.after.empty()) return false;
  for (std::size_t place = 0; place < layout_->by_place.size() && size() != 0; ++place) {
    const cache::ImageCell& cell = cascade.before[layout_->by_place[place]];
    const sql::ColumnType& type = layout_->type_at(place);
    if (cell.state != cache::ImageCell::State::present || type.kind != sql::ColumnType::Kind::integer)
      continue;
    const double key = key_of(cell.value(type), type);
    if (const Index* by_it = index(layout_->by_place[place])) return by_it->count(key, key) == 0;
    if (size() <= most_scanned)
      return all().for_each(null_key, no_key,
                            [&](const Index::Item& item) { return item.held->key(place, type) != key; });
  }
  return size() == 0;
}

}  // namespace rowstash::rows
