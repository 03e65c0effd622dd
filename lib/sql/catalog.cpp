#include "sql/catalog.hpp"

#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// InnoDB fails a statement whose cascade goes deeper than 15 tables.
constexpr int deepest_cascade = 16;

template <typename Item, typename KeyOf>
void sort_by(std::vector<Item>& items, KeyOf order) {
  std::sort(items.begin(), items.end(), [&](const Item& a, const Item& b) { return order(a) < order(b); });
}

void derive_keys(Table& table) {
  sort_by(table.indexes, [](const Index& index) { return std::string_view(index.name); });
  std::sort(table.checks.begin(), table.checks.end());
  table.has_triggers = table.in_foreign_key = false;
  table.references.clear();
  for (const Index& index : table.indexes) {
    for (const std::size_t column : index.columns) table.columns.at(column).indexed = true;
    if (index.name == "PRIMARY") table.primary_key = index.columns;
  }
}

template <typename Item>
const Item* find_in(const std::unordered_map<std::string, std::size_t>& positions, const std::string& key,
                    const std::vector<Item>& items) {
  const auto found = positions.find(key);
  return found == positions.end() ? nullptr : &items[found->second];
}

CodeAsks asks_of(const Definitions& all) {
  CodeAsks asks;
  const auto read = [&](const TableName& owner, std::string_view code) {
    if (is_system_schema(owner.schema)) return;
    const std::string text = lower(code);
    // Code that the server withheld may have any word.
    const auto has = [&](std::string_view word) {
      return text.empty() || text.find(word) != std::string::npos;
    };
    asks.found_rows |= has("found_rows");
    asks.row_count |= has("row_count") || has("rowcount");
    asks.last_value |= has("lastval") || has("currval") || (has("previous") && has("value") && has("for"));
    asks.last_gtid |= all.server.flavor == Flavor::mariadb && !text.empty() && has("last_gtid");
  };
  for (const Routine& routine : all.routines) read(routine.name, routine.body);
  for (const Trigger& trigger : all.triggers) read(trigger.table, trigger.body);
  for (const View& view : all.views) read(view.name, view.definition);
  for (const Table& table : all.tables)
    for (const Column& column : table.columns)
      if (column.default_kind == Column::Default::expression && !column.default_text.empty())
        read(table.name, column.default_text);
  return asks;
}

Reference reference_of(const ForeignKey& key, const Table& parent, const Table& child) {
  Reference made{child.name, key.on_delete, key.on_update};
  for (std::size_t i = 0; i < key.columns.size(); ++i) {
    const auto own = parent.position_of(key.parent_columns.at(i)), childs = child.position_of(key.columns[i]);
    if (!own || !childs) return {child.name, key.on_delete, key.on_update};
    made.columns.push_back(*own);
    made.child_columns.push_back(*childs);
  }
  return made;
}

/// A graph whose nodes are a delete from a table (twice its position) and an update of it (one more).
using Cascades = std::vector<std::vector<std::size_t>>;

std::vector<TableName> tables_reached(const Cascades& edges, std::size_t start,
                                      const std::vector<Table>& tables) {
  std::set<std::size_t> reached;
  std::vector<std::size_t> level{start};
  for (int depth = 0; depth < deepest_cascade; ++depth)
    for (const std::size_t from : std::exchange(level, {}))
      for (const std::size_t to : edges[from])
        if (reached.insert(to).second) level.push_back(to);
  std::vector<TableName> names;
  for (const std::size_t node : reached)
    if (names.empty() || names.back() != tables[node / 2].name) names.push_back(tables[node / 2].name);
  return names;
}

}  // namespace

const Column* Table::column(std::string_view column_name) const {
  for (const Column& candidate : columns)
    if (same_word(candidate.name, column_name)) return &candidate;
  return nullptr;
}

std::optional<std::size_t> Table::position_of(std::string_view column_name) const {
  const Column* found = column(column_name);
  return found != nullptr ? std::optional<std::size_t>(found - columns.data()) : std::nullopt;
}

ForeignKey::Action ForeignKey::action(std::string_view rule) {
  if (rule == "RESTRICT" || rule == "NO ACTION") return Action::none;
  return rule.starts_with("SET") ? Action::set : Action::cascade;
}

bool is_system_schema(std::string_view schema) {
  return among(schema, "mysql sys information_schema performance_schema");
}

bool defines_server(const TableName& table) {
  return same_word(table.schema, "mysql") &&
         (lower(table.name).starts_with("time_zone") ||
          among(table.name,
                "user global_priv global_grants db host tables_priv columns_priv procs_priv proxies_priv "
                "roles_mapping role_edges default_roles proc func"));
}

bool writes_only_itself(std::string_view engine) {
  return among(engine, "InnoDB MyISAM Aria MEMORY HEAP ARCHIVE ROCKSDB CSV BLACKHOLE");
}

Catalog::Catalog(Definitions definitions) : definitions_(std::move(definitions)) {
  Definitions& all = definitions_;
  sort_by(all.tables, [](const Table& t) { return std::tie(t.name); });
  sort_by(all.views, [](const View& v) { return std::tie(v.name); });
  sort_by(all.routines, [](const Routine& r) { return std::tie(r.name, r.type); });
  sort_by(all.foreign_keys, [](const ForeignKey& k) {
    return std::tie(k.parent, k.child, k.on_delete, k.on_update, k.columns, k.parent_columns);
  });
  std::sort(all.loadable_functions.begin(), all.loadable_functions.end());

  for (std::size_t i = 0; i < all.tables.size(); ++i) {
    derive_keys(all.tables[i]);
    tables_.emplace(key(all.tables[i].name.schema, all.tables[i].name.name), i);
  }
  for (std::size_t i = 0; i < all.views.size(); ++i)
    views_.emplace(key(all.views[i].name.schema, all.views[i].name.name), i);
  for (std::size_t i = 0; i < all.routines.size(); ++i) {
    const Routine& routine = all.routines[i];
    routines_.emplace(routine_key(routine.name.schema, routine.name.name, routine.type), i);
  }
  code_asks_ = asks_of(all);
  link_triggers();
  link_foreign_keys();
}

Catalog::Catalog(CatalogPtr loaded, Doubts doubts)
    : loaded_(std::move(loaded)), doubts_(std::move(doubts)), doubted_(doubts_.objects, folds_names()) {
  std::set<TableName> reached;
  const auto reach = [&](const TableName& name) {
    const Table* table = last_known_table(name);
    reached.insert(table != nullptr ? table->name : name);
    if (table == nullptr) return;
    reached.insert(table->delete_cascades.begin(), table->delete_cascades.end());
    reached.insert(table->update_cascades.begin(), table->update_cascades.end());
  };
  for (const Redefinition& object : doubts_.objects)
    if (object.kind == Redefinition::Kind::rerouted) reach(object.name);
  has_new_code_ = std::ranges::any_of(doubts_.objects, &Redefinition::reroutes);
  // A foreign key may outlive its parent, and holds again once a table of that name is made.
  for (const ForeignKey& key : definitions().foreign_keys)
    if (doubted_.has_table(key.parent) && last_known_table(key.parent) == nullptr) reach(key.child);
  cascades_in_doubt_.assign(reached.begin(), reached.end());
}

void Catalog::link_triggers() {
  std::vector<Trigger>& triggers = definitions_.triggers;
  for (Trigger& trigger : triggers) {
    const auto on = tables_.find(key(trigger.table.schema, trigger.table.name));
    if (on == tables_.end()) continue;
    trigger.table = definitions_.tables[on->second].name;
    definitions_.tables[on->second].has_triggers = true;
  }
  sort_by(triggers, [](const Trigger& t) { return std::tie(t.table, t.event, t.body, t.sql_mode, t.name); });
}

void Catalog::link_foreign_keys() {
  using Action = ForeignKey::Action;
  std::vector<Table>& all = definitions_.tables;
  Cascades cascades(2 * all.size());
  for (const ForeignKey& link : definitions_.foreign_keys) {
    const auto parent = tables_.find(key(link.parent.schema, link.parent.name));
    const auto child = tables_.find(key(link.child.schema, link.child.name));
    for (const auto& end : {parent, child})
      if (end != tables_.end()) all[end->second].in_foreign_key = true;
    if (parent == tables_.end() || child == tables_.end()) continue;
    if (link.on_delete != Action::none || link.on_update != Action::none)
      all[parent->second].references.push_back(reference_of(link, all[parent->second], all[child->second]));
    const std::size_t parent_delete = 2 * parent->second, child_delete = 2 * child->second;
    if (link.on_delete != Action::none)
      cascades[parent_delete].push_back(link.on_delete == Action::cascade ? child_delete : child_delete + 1);
    if (link.on_update != Action::none) cascades[parent_delete + 1].push_back(child_delete + 1);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].delete_cascades = tables_reached(cascades, 2 * i, all);
    all[i].update_cascades = tables_reached(cascades, 2 * i + 1, all);
  }
}

std::string Catalog::key(std::string_view schema, std::string_view name) const {
  std::string joined = std::string(schema).append(1, '\0').append(name);
  return folds_names() ? lower(joined) : joined;
}

std::string Catalog::routine_key(std::string_view schema, std::string_view name, Routine::Type type) const {
  return key(schema, lower(name)) + (type == Routine::Type::function ? 'f' : 'p');
}

const Table* Catalog::table(std::string_view schema, std::string_view name) const {
  if (loaded_ && doubted_.has_table({std::string(schema), std::string(name)})) return nullptr;
  return find_in(loaded().tables_, key(schema, name), definitions().tables);
}

const View* Catalog::view(std::string_view schema, std::string_view name) const {
  if (loaded_ && doubted_.has_table({std::string(schema), std::string(name)})) return nullptr;
  return find_in(loaded().views_, key(schema, name), definitions().views);
}

const Routine* Catalog::routine(std::string_view schema, std::string_view name, Routine::Type type) const {
  if (loaded_ && doubted_.has_routine({std::string(schema), std::string(name)})) return nullptr;
  return find_in(loaded().routines_, routine_key(schema, name, type), definitions().routines);
}

std::span<const Trigger> Catalog::triggers(const Table& table) const {
  const std::vector<Trigger>& all = definitions().triggers;
  return {std::ranges::lower_bound(all, table.name, {}, &Trigger::table),
          std::ranges::upper_bound(all, table.name, {}, &Trigger::table)};
}

bool Catalog::is_loadable_function(std::string_view name) const {
  return std::ranges::any_of(definitions().loadable_functions,
                             [&](const std::string& each) { return same_word(each, name); });
}

Doubt Catalog::doubt(const TableName& name) const {
  const Doubt doubt = doubted_.of_table(name);
  // The statement may have failed, which leaves a view as it was.
  return doubt != Doubt::none && loaded().view(name.schema, name.name) != nullptr ? Doubt::rerouted : doubt;
}

bool Catalog::grants_by_host(std::string_view user) const {
  const std::set<std::string>& names = definitions().accounts.granted_by_host;
  if (names.empty() && doubts_.accounts.empty()) return false;
  const auto is_listed = [&](const std::string& name) {
    return names.contains(name) || std::ranges::binary_search(doubts_.accounts, name);
  };
  return is_listed(account_name(user)) || is_listed("") || is_listed(any_role_holder);
}

const Table* Catalog::last_known_table(const TableName& name) const {
  return loaded().table(name.schema, name.name);
}

std::vector<TableName> Catalog::cascades(const TableName& table, bool deletes, bool updates) const {
  if (!deletes && !updates) return {};
  std::vector<TableName> reached = cascades_in_doubt_;
  const Table* known = last_known_table(table);
  if (known != nullptr && deletes)
    reached.insert(reached.end(), known->delete_cascades.begin(), known->delete_cascades.end());
  if (known != nullptr && updates)
    reached.insert(reached.end(), known->update_cascades.begin(), known->update_cascades.end());
  return reached;
}

std::shared_ptr<const Table> shared_copy(const Table& table) {
  thread_local std::map<TableName, std::weak_ptr<const Table>> copies;
  thread_local std::size_t sweep_at = 0;
  if (copies.size() >= sweep_at) {
    std::erase_if(copies, [](const auto& copy) { return copy.second.expired(); });
    sweep_at = 2 * copies.size() + 64;
  }
  std::weak_ptr<const Table>& known = copies[table.name];
  std::shared_ptr<const Table> copy = known.lock();
  if (copy == nullptr || *copy != table) known = copy = std::make_shared<const Table>(table);
  return copy;
}

}  // namespace rowstash::sql
