// The objects that DDL names.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "sql/table_name.hpp"

namespace rowstash::sql {

struct Redefinition {
  enum class Kind : std::uint8_t {
    table,     ///< A table or a view, whose writes reach no more tables than they did.
    rerouted,  ///< The same, but with a new body, trigger or engine, or a foreign key that cascades to it.
    routine,   ///< The function and the procedure of that name.
    schema,    ///< All that is in it, which is dropped. The name has only its schema.
    /// Some schema is made, dropped or altered, which changes what USE does. It has no name, and puts no
    /// object in doubt.
    schema_options,
  };

  TableName name;
  Kind kind = Kind::table;

  bool reroutes() const { return kind == Kind::rerouted || kind == Kind::routine; }
  auto operator<=>(const Redefinition&) const = default;
};

/// What is known of a name that may have been redefined since it was loaded.
enum class Doubt : std::uint8_t {
  none,
  table,     ///< Writes to it reach at most the tables that they did, and none if the name is new.
  rerouted,  ///< Nothing is known.
};

/// What has changed since a catalog was loaded.
struct Doubts {
  std::vector<Redefinition> objects;
  std::vector<std::string> accounts;  ///< Sorted. These may hold other roles or grants now.
};

/// Finds names among redefinitions, as the server matches them.
class RedefinedNames {
 public:
  RedefinedNames() = default;
  RedefinedNames(std::span<const Redefinition> objects, bool folds_names);

  /// For a table or a view.
  Doubt of_table(const TableName& name) const;
  bool has_table(const TableName& name) const { return of_table(name) != Doubt::none; }
  bool has_routine(const TableName& name) const;

 private:
  std::string key(const TableName& name, Redefinition::Kind kind) const;
  Doubt find(const TableName& name, Redefinition::Kind kind) const;

  std::unordered_map<std::string, Doubt> doubts_;
  bool folds_names_ = false;
};

}  // namespace rowstash::sql
