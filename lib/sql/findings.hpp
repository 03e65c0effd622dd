// Gathers what a statement reaches, looking its names up in the catalog. Private to this library.
#pragma once

#include <set>

#include "sql/analysis.hpp"

namespace rowstash::sql {

/// The ways in which a statement may change a table's rows, as a set.
enum Edit : unsigned {
  inserts = 1,
  updates = 2,
  deletes = 4,
  keeps_keys = 8,  ///< Its updates change no column that a foreign key refers to.
};

/// SQL from the catalog that the statement runs.
struct Code {
  enum class Kind : std::uint8_t {
    query,           ///< A view's definition or a column's expression.
    column_default,  ///< It may use variables and sequences, but no table and no stored function.
    contained,       ///< A trigger or a function, in which the server allows no commit, DDL or dynamic SQL.
    procedure,
  };

  Kind kind = Kind::query;
  std::string_view text, schema, sql_mode;
  unsigned edits = 0;                 ///< Those made through a view.
  const Routine* function = nullptr;  ///< If it is the body of one.
};

/// What one statement was found to do. Code that it reaches is queued, each piece once, so neither cycles
/// nor long chains use the stack.
class Findings {
 public:
  explicit Findings(const Catalog* catalog) : catalog_(catalog) {}

  Analysis result;
  bool aggregates = false;  ///< An aggregate function was seen.
  bool calls_stored_function = false;
  std::size_t text_searches = 0;  ///< Each MATCH, in views and stored code too.
  bool opens = false;             ///< It is not known to open nothing.
  bool asks_defaults = false;     ///< It may evaluate the defaults of any table that it reaches.
  bool defines_columns = false;   ///< The defaults that it finds may run now, or stay in a temporary table.

  const Catalog* catalog() const { return catalog_; }
  bool writes_anything() const { return !written_.empty() || !result.writes.empty(); }
  void add(std::uint32_t effects) { result.effects |= effects; }
  void add_use(std::uint16_t use) { result.session_use |= use; }
  /// A call of this function is refused. Whether max_stale lifts that goes by its name.
  void refuse_function(std::string_view name, std::string_view reason);
  /// The first refusal stands, unless max_stale would lift it.
  void refuse(std::string_view code, std::string_view subject, std::string_view reason);

  /// Gives the table, if the name is that of a base table.
  const Table* read(const TableName& name);
  /// For a name that may or may not be a table's. It follows a view, which may call functions.
  void may_read(const TableName& name);
  void read_defaults(const Table& table);
  /// Gives the name as the catalog spells it. Nothing stands for a name that could not be made out.
  std::optional<TableName> use_sequence(const std::optional<TableName>& name, bool advances);
  /// Notes a table or a view that a stored function reads, which the statement's tree does not show.
  void read_in_function(const TableName& name);
  /// Those of `result.tables` that stored functions may read.
  std::vector<TableName> tables_of_functions() const;
  void write(const TableName& name, unsigned edits);
  void truncate(const TableName& name);
  /// Notes upkeep of a table, which may change the order in which its rows come.
  void reorganize(const TableName& name);
  /// `qualified` if the statement gave the schema; `bare` if the name is one unquoted word.
  void call_function(const TableName& name, bool qualified, bool bare);
  void call_procedure(const TableName& name);

  /// Notes a table that the statement names itself.
  void name(const TableName& name);
  /// Notes a read of tables that could not be made out.
  void lose_track();
  void set_variable(std::string name) { set_variables_.insert(std::move(name)); }
  void write_everything();
  void redefine(const TableName& name, Redefinition::Kind kind);
  void change_definitions();
  /// `name` is a user's or a role's, without a host.
  void change_account(std::string_view name);
  void change_privileges();
  /// Notes code that may run and cannot be read, but that is unlikely to do more than write and set.
  void run_unseen();
  void run_opaque();

  std::optional<Code> next_code();
  /// Completes `result`.
  void finish();

 private:
  const Table* find_table(const TableName& name) const;
  const View* find_view(const TableName& name) const;
  void use(const Table& table);
  /// Notes an object that the catalog does not give.
  void miss(const TableName& name);
  void write_system_table(const TableName& name);
  void write_rows(const TableName& name, const Table* table, unsigned edits);
  bool can_match(const TableName& name) const;
  void enqueue(const void* identity, const Code& code);

  const Catalog* catalog_;
  std::set<const Table*> tables_;
  std::set<TableName> named_, objects_, written_, unknown_writes_, advanced_;
  std::set<TableName> read_in_functions_;
  bool function_reads_view_ = false;
  std::set<std::string> set_variables_;
  std::set<std::pair<const void*, unsigned>> seen_;  ///< Code and tables, with the edits made to them.
  std::vector<Code> queue_;
};

}  // namespace rowstash::sql
