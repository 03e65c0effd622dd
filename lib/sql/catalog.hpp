// The server's tables, views, triggers, foreign keys and routines, as an immutable value.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "sql/accounts.hpp"
#include "sql/column_type.hpp"
#include "sql/dialect.hpp"
#include "sql/redefinition.hpp"

namespace rowstash::sql {

struct Column {
  /// What an insert that leaves the column out gives it.
  enum class Default : std::uint8_t { none, null, constant, expression };

  std::string name;
  ColumnType type;
  bool nullable = true;
  bool generated = false;  ///< Virtual or stored; not a column that only has an expression as its default.
  std::string expression;  ///< GENERATION_EXPRESSION
  bool auto_increment = false;
  bool on_update = false;  ///< ON UPDATE CURRENT_TIMESTAMP
  bool is_virtual = false;
  bool invisible = false;
  Default default_kind = Default::none;
  /// A constant default's value, without quotes. It may hold an escape, or '?' for what the catalog cannot
  /// spell. Or an expression on MariaDB, where it may use the session.
  std::string default_text;

  // The Catalog derives this.
  bool indexed = false;  ///< Part of any index.

  bool operator==(const Column&) const = default;
};

struct Index {
  std::string name;  ///< "PRIMARY" for the primary key.
  bool unique = false;
  std::vector<std::size_t> columns;  ///< Indexes into the table's columns, less parts that are expressions.
  bool partial = false;              ///< Some part is a prefix or an expression.
  bool has_expression = false;
  bool full_text = false;
  bool ascends = true;  ///< It is a B-tree, and no part is descending.
  bool operator==(const Index&) const = default;
};

struct ForeignKey {
  /// `none` is RESTRICT or NO ACTION; `set` is SET NULL or SET DEFAULT.
  enum class Action : std::uint8_t { none, cascade, set };

  TableName child, parent;
  Action on_delete = Action::none, on_update = Action::none;
  std::vector<std::string> columns, parent_columns;

  /// From DELETE_RULE or UPDATE_RULE.
  static Action action(std::string_view rule);
  bool operator==(const ForeignKey&) const = default;
};

/// A foreign key that changes its child, as its parent sees it.
struct Reference {
  TableName child;
  ForeignKey::Action on_delete = ForeignKey::Action::none, on_update = ForeignKey::Action::none;
  /// Indexes into the columns of the parent and of the child. Empty if one of their names was not found.
  std::vector<std::size_t> columns, child_columns;

  bool operator==(const Reference&) const = default;
};

struct Table {
  TableName name;
  std::string engine;           ///< As the server spells it: "InnoDB".
  std::vector<Column> columns;  ///< In the order of row events.
  std::vector<Index> indexes;
  bool system_versioned = false;
  bool is_sequence = false;
  bool partitioned = false;
  std::vector<std::string> checks;  ///< The clause of each CHECK constraint, with names in backticks.
  bool rows_expire = false;         ///< By MyRocks's ttl_duration.

  // The Catalog derives these.
  std::vector<std::size_t> primary_key;  ///< Indexes into `columns`.
  /// Tables whose rows a delete or an update here can change through foreign keys, at any depth.
  std::vector<TableName> delete_cascades, update_cascades;
  std::vector<Reference> references;
  bool has_triggers = false;
  bool in_foreign_key = false;  ///< As parent or as child.

  bool has_full_text() const { return std::ranges::any_of(indexes, &Index::full_text); }
  /// Whatever the case of its ASCII letters.
  const Column* column(std::string_view column_name) const;
  std::optional<std::size_t> position_of(std::string_view column_name) const;
  bool operator==(const Table&) const = default;
};

struct View {
  TableName name;
  std::string definition;  ///< VIEW_DEFINITION. Empty if the server withheld it.
  bool runs_as_invoker = false;
  /// Their names, which MySQL may leave out of the definition. Empty if the server could not open the view.
  std::vector<std::string> columns;
  std::string definer;  ///< As account_name() gives it. Empty if it runs as the invoker.
  bool operator==(const View&) const = default;
};

struct Trigger {
  enum class Event : std::uint8_t { insert, update, remove };

  TableName table;
  Event event = Event::insert;
  std::string body;  ///< As it was written, escapes and all. Empty if the server withheld it.
  std::string sql_mode;
  std::string name;
  bool operator==(const Trigger&) const = default;
};

struct Routine {
  enum class Type : std::uint8_t { function, procedure };

  TableName name;
  Type type = Type::function;
  std::string body;  ///< As it was written, escapes and all. Empty if the server withheld it.
  std::string sql_mode;
  std::string definer;  ///< As account_name() gives it. Empty if it runs as the invoker.
  bool operator==(const Routine&) const = default;
};

/// What a loader reads from the server, in any order, with all text in UTF-8. Reads of the system schemas
/// are never cached, so their tables may be left out.
struct Definitions {
  ServerVersion server;
  int lower_case_table_names = 0;
  std::vector<Table> tables;  ///< Sequences too.
  std::vector<View> views;
  std::vector<Trigger> triggers;
  std::vector<ForeignKey> foreign_keys;
  std::vector<Routine> routines;
  std::vector<std::string> loadable_functions;  ///< The names in mysql.func.
  Accounts accounts;
  bool operator==(const Definitions&) const = default;
};

/// What some routine, trigger, view or column outside the system schemas may ask of its session.
struct CodeAsks {
  bool found_rows = false, row_count = false;
  bool last_value = false;  ///< Of a sequence.
  bool last_gtid = false;
};

class Catalog;
using CatalogPtr = std::shared_ptr<const Catalog>;

/// Safe to share between threads. What it returns lives as long as it does. Names are matched under the
/// server's rule for their case, for ASCII letters; other letters must be spelt as the catalog has them.
class Catalog {
 public:
  explicit Catalog(Definitions definitions);
  /// `loaded`, which has no doubts, less the objects that have changed since. It shares all with `loaded`.
  Catalog(CatalogPtr loaded, Doubts doubts);

  /// A base table or a sequence.
  const Table* table(std::string_view schema, std::string_view name) const;
  const View* view(std::string_view schema, std::string_view name) const;
  const Routine* routine(std::string_view schema, std::string_view name, Routine::Type type) const;
  /// `table` is one of this catalog's.
  std::span<const Trigger> triggers(const Table& table) const;
  bool is_loadable_function(std::string_view name) const;
  const CodeAsks& code_asks() const { return loaded().code_asks_; }
  /// Whether stored code may ask for FOUND_ROWS() and for ROW_COUNT(). Code that is in doubt may.
  bool asks_both_counts() const { return has_new_code_ || (code_asks().found_rows && code_asks().row_count); }

  const Doubts& doubts() const { return doubts_; }
  /// Whether clients on two hosts may have different grants as one account of this user. One in doubt may.
  bool grants_by_host(std::string_view user) const;
  /// For a table or a view.
  Doubt doubt(const TableName& name) const;
  /// As it was loaded, even if it is in doubt.
  const Table* last_known_table(const TableName& name) const;
  /// The tables whose rows may change through foreign keys when rows of this one are deleted or updated.
  std::vector<TableName> cascades(const TableName& table, bool deletes, bool updates) const;
  /// Those of them that the foreign keys of tables in doubt may lead to, from any table.
  const std::vector<TableName>& cascades_in_doubt() const { return cascades_in_doubt_; }

  /// Sorted, with the derived fields filled in, and with the objects that are in doubt.
  const Definitions& definitions() const { return loaded().definitions_; }
  const std::vector<Table>& tables() const { return definitions().tables; }
  ServerVersion server() const { return definitions().server; }
  /// Whether the case of schema and table names is ignored.
  bool folds_names() const { return definitions().lower_case_table_names != 0; }

  /// Whether two loads found the same, in whatever order.
  bool operator==(const Catalog& other) const { return definitions() == other.definitions(); }

 private:
  using Positions = std::unordered_map<std::string, std::size_t>;

  const Catalog& loaded() const { return loaded_ ? *loaded_ : *this; }
  std::string key(std::string_view schema, std::string_view name) const;
  std::string routine_key(std::string_view schema, std::string_view name, Routine::Type type) const;
  void link_triggers();
  void link_foreign_keys();

  Definitions definitions_;
  Positions tables_, views_, routines_;
  CodeAsks code_asks_;

  // A catalog with doubts has only these.
  CatalogPtr loaded_;
  Doubts doubts_;
  RedefinedNames doubted_;
  std::vector<TableName> cascades_in_doubt_;
  bool has_new_code_ = false;
};

/// mysql, sys, information_schema or performance_schema, which change without a statement that names them.
bool is_system_schema(std::string_view schema);
/// Whether it is one of the system tables that hold privileges, routines and time zones.
bool defines_server(const TableName& table);
/// Whether a write to a table of this engine changes no other table, as one to a MERGE table does.
bool writes_only_itself(std::string_view engine);

/// A copy that may outlive the catalog. The trees that one thread makes share it.
std::shared_ptr<const Table> shared_copy(const Table& table);

}  // namespace rowstash::sql
