#include "sql/redefinition.hpp"

#include "sql/text.hpp"

namespace rowstash::sql {

RedefinedNames::RedefinedNames(std::span<const Redefinition> objects, bool folds_names)
    : folds_names_(folds_names) {
  for (const Redefinition& object : objects) {
    Doubt& doubt = doubts_[key(object.name, object.kind)];
    doubt = std::max(doubt, object.reroutes() ? Doubt::rerouted : Doubt::table);
  }
}

std::string RedefinedNames::key(const TableName& name, Redefinition::Kind kind) const {
  std::string joined = name.schema;
  if (kind == Redefinition::Kind::routine)
    joined.append(2, '\0').append(lower(name.name));
  else if (kind != Redefinition::Kind::schema)
    joined.append(1, '\0').append(name.name);
  return folds_names_ ? lower(joined) : joined;
}

Doubt RedefinedNames::find(const TableName& name, Redefinition::Kind kind) const {
  if (doubts_.empty()) return Doubt::none;
  if (const auto own = doubts_.find(key(name, kind)); own != doubts_.end()) return own->second;
  return doubts_.contains(key(name, Redefinition::Kind::schema)) ? Doubt::table : Doubt::none;
}

Doubt RedefinedNames::of_table(const TableName& name) const {
  return find(name, Redefinition::Kind::table);
}

bool RedefinedNames::has_routine(const TableName& name) const {
  return find(name, Redefinition::Kind::routine) != Doubt::none;
}

}  // namespace rowstash::sql
