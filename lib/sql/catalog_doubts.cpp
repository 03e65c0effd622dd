// The part of Catalog that stands in for objects while they are loaded again.
#include <algorithm>
#include <set>

#include "sql/catalog.hpp"

namespace rowstash::sql {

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

}  // namespace rowstash::sql
