#include "sql/catalog_changes.hpp"

#include <functional>
#include <map>

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// Calls `visit` with each list of objects, the member that names what each belongs to, and the kind of
/// change that a difference in it is.
template <typename Visit>
void for_each_list(Visit visit) {
  using Kind = Redefinition::Kind;
  visit(&Definitions::tables, &Table::name, Kind::rerouted);
  visit(&Definitions::views, &View::name, Kind::rerouted);
  visit(&Definitions::triggers, &Trigger::table, Kind::rerouted);
  visit(&Definitions::foreign_keys, &ForeignKey::child, Kind::rerouted);
  visit(&Definitions::routines, &Routine::name, Kind::routine);
}

template <typename Item>
std::map<TableName, std::vector<const Item*>> by_owner(const std::vector<Item>& items,
                                                       TableName Item::*owner) {
  std::map<TableName, std::vector<const Item*>> groups;
  for (const Item& item : items) groups[item.*owner].push_back(&item);
  return groups;
}

}  // namespace

std::vector<Redefinition> dependents(const Catalog& catalog, std::span<const Redefinition> objects) {
  const RedefinedNames names(objects, catalog.folds_names());
  Writes found;
  const auto add = [&](const TableName& name) {
    if (!names.has_table(name)) found.add({.redefined = {{name}}});
  };
  for (const ForeignKey& key : catalog.definitions().foreign_keys)
    if (names.has_table(key.parent)) add(key.child);
  for (const View& view : catalog.definitions().views) {
    const auto is_named = [&view](const Redefinition& object) {
      return lower(view.definition).find(lower(object.name.name)) != std::string::npos;
    };
    if (view.columns.empty() && !is_system_schema(view.name.schema) &&
        std::any_of(objects.begin(), objects.end(), is_named))
      add(view.name);
  }
  return found.redefined;
}

Definitions with_reloaded(const Catalog& catalog, std::span<const Redefinition> objects, Definitions loaded) {
  const RedefinedNames names(objects, catalog.folds_names());
  for_each_list([&](auto list, auto owner, Redefinition::Kind kind) {
    const auto is_reloaded = [&](const auto& item) {
      return kind == Redefinition::Kind::routine ? names.has_routine(item.*owner)
                                                 : names.has_table(item.*owner);
    };
    std::erase_if(loaded.*list, std::not_fn(is_reloaded));
    const auto& old = catalog.definitions().*list;
    std::remove_copy_if(old.begin(), old.end(), std::back_inserter(loaded.*list), is_reloaded);
  });
  loaded.loadable_functions = catalog.definitions().loadable_functions;
  loaded.accounts = catalog.definitions().accounts;
  return loaded;
}

Writes difference(const Catalog& before, const Catalog& after) {
  const Definitions &old = before.definitions(), &now = after.definitions();
  Writes writes;
  if (old.server != now.server || old.lower_case_table_names != now.lower_case_table_names ||
      old.loadable_functions != now.loadable_functions)
    writes.everything = writes.definitions = true;
  if (old.accounts.role_grants != now.accounts.role_grants ||
      old.accounts.need_certificate != now.accounts.need_certificate) {
    const auto had = old.accounts.role_grants.value_or(std::vector<RoleGrant>());
    const auto has = now.accounts.role_grants.value_or(std::vector<RoleGrant>());
    std::vector<RoleGrant> grants;
    std::set_symmetric_difference(had.begin(), had.end(), has.begin(), has.end(), std::back_inserter(grants));
    for (const RoleGrant& grant : grants) writes.add({.accounts = {grant.holder}});
    if (grants.empty()) writes.accounts = {any_role_holder};
  }
  for (const std::string& user : now.accounts.granted_by_host)
    if (!old.accounts.granted_by_host.contains(user)) writes.add({.accounts = {user}});
  for_each_list([&](auto list, auto owner, Redefinition::Kind kind) {
    auto had = by_owner(old.*list, owner);
    const auto same = [](const auto* one, const auto* other) { return *one == *other; };
    for (const auto& [name, items] : by_owner(now.*list, owner)) {
      if (!std::ranges::equal(items, had[name], same)) writes.add({.redefined = {{name, kind}}});
      had.erase(name);
    }
    for (const auto& gone : had) writes.add({.redefined = {{gone.first, kind}}});
  });
  return writes;
}

}  // namespace rowstash::sql
