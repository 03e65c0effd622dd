#include "mysql/catalog_loader.hpp"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "mysql/account_loader.hpp"
#include "mysql/grants.hpp"
#include "mysql/stored_code.hpp"
#include "policy/values.hpp"
#include "sql/text.hpp"
#include "sql/value.hpp"

namespace rowstash::mysql {

namespace {

/// Hands out a row's values from left to right. NULL is empty.
class Fields {
 public:
  explicit Fields(RowView row) : row_(row) {}

  std::string text() { return std::string(row_[next_++].value_or("")); }
  std::optional<std::string> text_or_null() { return std::optional<std::string>(row_[next_++]); }
  bool flag() { return row_[next_++] == "1"; }
  sql::TableName name() { return {text(), text()}; }

 private:
  RowView row_;
  std::size_t next_ = 0;
};

/// MariaDB gives a default as SQL. MySQL gives the value, and marks an expression.
void set_default(sql::Column& column, std::optional<std::string> text, bool is_sql, bool is_marked) {
  using Default = sql::Column::Default;
  if (!is_marked && (!text || (is_sql && *text == "NULL"))) {
    column.default_kind = column.nullable ? Default::null : Default::none;
    return;
  }
  column.default_kind = Default::expression;
  if (is_marked) return;
  if (is_sql && !sql::Value::parse_number(*text).is_number()) {
    column.default_text = *text;
    if (!text->starts_with('\'') || text->find('\'', 1) != text->size() - 1) return;
    text = text->substr(1, text->size() - 2);
  }
  column.default_kind = Default::constant;
  column.default_text = std::move(*text);
}

class CatalogReader {
 public:
  explicit CatalogReader(Connection& connection) : connection_(connection) {
    if (const std::string fault = check_grants(connection).catalog; !fault.empty())
      throw QueryError(ER_SPECIFIC_ACCESS_DENIED_ERROR, "42000", fault);
    prepare_session();
  }

  /// Reads what has this name, or all of its schema if it has only that, or all if it is empty.
  void read_relations(const sql::TableName& only) {
    only_ = only;
    const std::size_t tables = found_.tables.size();
    const bool has_views = read_tables();
    if (has_views) read_views();
    if (has_views || found_.tables.size() > tables) read_columns();
    if (found_.tables.size() == tables) return;
    read_indexes();
    read_checks();
    read_triggers();
    read_foreign_keys();
  }

  void read_routines(const sql::TableName& only) {
    only_ = only;
    std::vector<sql::Routine> routines;
    // The servers differ in whether information_schema compares these names by case.
    read("ROUTINES", "ROUTINE_SCHEMA", "",
         "ROUTINE_NAME, ROUTINE_TYPE, ROUTINE_DEFINITION, SQL_MODE, " + definer_sql(), [&](Fields row) {
           const sql::TableName name = row.name();
           const std::string type = row.text();
           if (type != "FUNCTION" && type != "PROCEDURE") return;
           if (!only.name.empty() && !sql::same_word(name.name, only.name)) return;
           routines.push_back(
               {name, type == "FUNCTION" ? sql::Routine::Type::function : sql::Routine::Type::procedure,
                row.text(), row.text(), sql::account_name_in(row.text())});
         });
    for (sql::Routine& routine : routines) {
      const char* const kind = routine.type == sql::Routine::Type::function ? "FUNCTION" : "PROCEDURE";
      routine.body = exact_body(connection_, kind, routine.name, std::move(routine.body));
      found_.routines.push_back(std::move(routine));
    }
  }

  std::string fold(const std::string& name) const {
    return found_.lower_case_table_names != 0 ? sql::lower(name) : name;
  }

  sql::Definitions take() {
    // The server could not open these, or they were dropped meanwhile. Unknown tables are never cached.
    std::erase_if(found_.tables, [](const sql::Table& table) { return table.columns.empty(); });
    return std::move(found_);
  }

 private:
  bool is_mysql() const { return found_.server.flavor == sql::Flavor::mysql; }
  static std::string definer_sql() { return "IF(SECURITY_TYPE = 'INVOKER', '', DEFINER)"; }

  void prepare_session() {
    const sql::ServerFacts& facts = *connection_.facts();
    found_.server = facts.version;
    found_.lower_case_table_names =
        std::stoi(connection_.value("SELECT @@lower_case_table_names").value_or("0"));
    std::string sql = "SET sql_mode = '', sql_quote_show_create = 1, lock_wait_timeout = 60";
    // A generated primary key is in row events, even if it is hidden from information_schema.
    for (const auto& [name, value] : {std::pair{"max_execution_time", 0},
                                      {"max_statement_time", 0},
                                      {"show_gipk_in_create_table_and_information_schema", 1}})
      if (facts.has_variable(name)) sql += fmt::format(", {} = {}", name, value);
    connection_.query(is_mysql() ? sql : sql + ", max_error_count = 65535");
  }

  /// Only an equality lets the server pass over the other tables without opening them.
  std::string filter(std::string_view view, std::string_view schema, std::string_view name) {
    // A view in `mysql` could lead a write to any table.
    std::string sql =
        fmt::format("CAST({} AS BINARY) NOT IN ({}'sys', 'information_schema', 'performance_schema')", schema,
                    view == "VIEWS" || view == "TABLES" ? "" : "'mysql', ");
    if (!only_.schema.empty()) sql += fmt::format(" AND {} = {}", schema, connection_.quote(only_.schema));
    if (!only_.name.empty() && !name.empty())
      sql += fmt::format(" AND {} = {}", name, connection_.quote(only_.name));
    return sql;
  }

  /// `schema` and `name` are the columns that hold the table's. `columns` come after `schema`.
  void read(std::string_view view, std::string_view schema, std::string_view name, std::string_view columns,
            const std::function<void(Fields)>& on_row, std::string_view order = "") {
    connection_.stream(fmt::format("SELECT {}, {} FROM information_schema.{} WHERE {} {}", schema, columns,
                                   view, filter(view, schema, name), order),
                       [&on_row](RowView row) { on_row(Fields(row)); });
    if (connection_.warnings() == 0) return;
    // A table that the server could not lock is left out with only a warning, and its triggers with it.
    for (const Row& warning : connection_.query("SHOW WARNINGS").rows) {
      const unsigned code = std::stoul(warning[1].value_or("0"));
      if (code == ER_LOCK_WAIT_TIMEOUT || code == ER_LOCK_DEADLOCK || code == ER_WARN_I_S_SKIPPED_TABLE)
        throw QueryError(code, "HY000", warning[2].value_or(""));
    }
  }

  std::string key_of(const sql::TableName& name) const { return fold(name.schema + '\0' + name.name); }

  /// Null for a view, or a table made since the tables were read.
  sql::Table* find(const sql::TableName& name) {
    const auto position = positions_.find(key_of(name));
    return position == positions_.end() ? nullptr : &found_.tables[position->second];
  }

  /// Gives whether there are views too.
  bool read_tables() {
    bool has_views = false;
    read("TABLES", "TABLE_SCHEMA", "TABLE_NAME",
         "TABLE_NAME, TABLE_TYPE, ENGINE, CREATE_OPTIONS LIKE '%partitioned%', TABLE_COMMENT LIKE "
         "'%ttl_duration%'",
         [&](Fields row) {
           sql::Table table{.name = row.name()};
           const std::string type = row.text();
           table.engine = row.text();
           table.partitioned = row.flag();
           table.rows_expire = row.flag() && sql::same_word(table.engine, "ROCKSDB");
           table.system_versioned = type == "SYSTEM VERSIONED";
           table.is_sequence = type == "SEQUENCE";
           has_views = has_views || type == "VIEW";
           if (table.engine.empty() || sql::is_system_schema(table.name.schema) ||
               !(type == "BASE TABLE" || table.system_versioned || table.is_sequence))
             return;
           positions_.emplace(key_of(table.name), found_.tables.size());
           found_.tables.push_back(std::move(table));
         });
    return has_views;
  }

  void read_columns() {
    constexpr std::string_view columns =
        "TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE = 'YES', GENERATION_EXPRESSION, "
        "LOWER(EXTRA), COLUMN_DEFAULT";
    const auto add = [this](Fields row) {
      const sql::TableName owner = row.name();
      if (const auto view = view_positions_.find(key_of(owner)); view != view_positions_.end())
        return found_.views[view->second].columns.push_back(row.text());
      sql::Table* table = find(owner);
      if (table == nullptr) return;
      sql::Column& column = table->columns.emplace_back();
      column.name = row.text();
      const std::string declared = row.text();
      column.type = {declared, row.text()};
      column.nullable = row.flag();
      column.expression = is_mysql() ? exact_expression(row.text()) : row.text();
      column.generated = !column.expression.empty();
      const auto is = [extra = row.text()](std::string_view phrase) {
        return extra.find(phrase) != std::string::npos;
      };
      column.auto_increment = is("auto_increment");
      column.on_update = is("on update");
      column.is_virtual = is("virtual");
      column.invisible = is("invisible");
      const auto preset = row.text_or_null();
      // MySQL 5.7 does not mark the one expression that it allows.
      const bool is_clock = column.type.kind != sql::ColumnType::Kind::text && preset &&
                            preset->starts_with("CURRENT_TIMESTAMP");
      set_default(column, preset, !is_mysql(), is_clock || is("default_generated"));
    };
    read("COLUMNS", "TABLE_SCHEMA", "TABLE_NAME", columns, add, "ORDER BY ORDINAL_POSITION");
  }

  void read_indexes() {
    const auto add = [this](Fields row) {
      sql::Table* table = find(row.name());
      if (table == nullptr) return;
      const std::string name = row.text();
      auto index = std::find_if(table->indexes.begin(), table->indexes.end(),
                                [&name](const sql::Index& other) { return other.name == name; });
      if (index == table->indexes.end()) index = table->indexes.insert(index, {.name = name});
      index->unique = row.flag();
      const sql::Column* column = table->column(row.text());
      index->partial |= row.flag() || column == nullptr;
      index->has_expression |= column == nullptr;
      index->full_text = row.flag();
      index->ascends = row.flag() && index->ascends;
      if (column != nullptr) index->columns.push_back(column - table->columns.data());
    };
    read(
        "STATISTICS", "TABLE_SCHEMA", "TABLE_NAME",
        "TABLE_NAME, INDEX_NAME, NON_UNIQUE = 0, COLUMN_NAME, SUB_PART IS NOT NULL, INDEX_TYPE = 'FULLTEXT', "
        "INDEX_TYPE = 'BTREE' AND COLLATION <=> 'A'",
        add, "ORDER BY SEQ_IN_INDEX, CAST(INDEX_NAME AS BINARY)");
  }

  void read_checks() {
    const auto add = [this](Fields row) {
      if (sql::Table* table = find(row.name())) table->checks.push_back(row.text());
    };
    try {
      // MySQL names a check within its schema, and MariaDB within its table.
      read(is_mysql() ? "CHECK_CONSTRAINTS JOIN information_schema.TABLE_CONSTRAINTS USING "
                        "(CONSTRAINT_SCHEMA, CONSTRAINT_NAME)"
                      : "CHECK_CONSTRAINTS",
           "CONSTRAINT_SCHEMA", "TABLE_NAME", "TABLE_NAME, CHECK_CLAUSE", add,
           is_mysql() ? "AND CONSTRAINT_TYPE = 'CHECK'" : "");
    } catch (const QueryError& error) {
      // A server that lacks the view enforces no checks.
      if (error.code != ER_UNKNOWN_TABLE) throw;
    }
  }

  void read_views() {
    const std::size_t first = found_.views.size();
    read("VIEWS", "TABLE_SCHEMA", "TABLE_NAME",
         "TABLE_NAME, VIEW_DEFINITION, SECURITY_TYPE = 'INVOKER', " + definer_sql(), [this](Fields row) {
           sql::View view{row.name(), row.text(), row.flag(), {}, sql::account_name_in(row.text())};
           view_positions_.emplace(key_of(view.name), found_.views.size());
           found_.views.push_back(std::move(view));
         });
    for (sql::View& view : std::span(found_.views).subspan(first))
      if (view.definition.empty()) view.definition = shown_view(connection_, view.name);
  }

  void read_triggers() {
    using Event = sql::Trigger::Event;
    struct Listed {
      sql::TableName name;
      std::string table, events, body, sql_mode;
    };
    std::vector<Listed> triggers;
    read("TRIGGERS", "EVENT_OBJECT_SCHEMA", "EVENT_OBJECT_TABLE",
         "TRIGGER_NAME, EVENT_OBJECT_TABLE, EVENT_MANIPULATION, ACTION_STATEMENT, SQL_MODE",
         [&triggers](Fields row) {
           triggers.push_back({row.name(), row.text(), row.text(), row.text(), row.text()});
         });
    for (Listed& trigger : triggers) {
      trigger.body = exact_body(connection_, "TRIGGER", trigger.name, std::move(trigger.body));
      for (const auto& [word, event] :
           {std::pair{"INSERT", Event::insert}, {"UPDATE", Event::update}, {"DELETE", Event::remove}})
        if (trigger.events.find(word) != std::string::npos)
          found_.triggers.push_back({{trigger.name.schema, trigger.table},
                                     event,
                                     trigger.body,
                                     trigger.sql_mode,
                                     trigger.name.name});
    }
  }

  void read_foreign_keys() {
    std::map<std::pair<sql::TableName, std::string>, sql::ForeignKey> keys;
    read("REFERENTIAL_CONSTRAINTS", "CONSTRAINT_SCHEMA", "TABLE_NAME",
         "TABLE_NAME, CONSTRAINT_NAME, UNIQUE_CONSTRAINT_SCHEMA, REFERENCED_TABLE_NAME, DELETE_RULE, "
         "UPDATE_RULE",
         [&keys](Fields row) {
           const std::pair name{row.name(), row.text()};
           keys[name] = {name.first, row.name(), sql::ForeignKey::action(row.text()),
                         sql::ForeignKey::action(row.text())};
         });
    const auto add_column = [&keys](Fields row) {
      const auto key = keys.find({row.name(), row.text()});
      if (key == keys.end()) return;
      key->second.columns.push_back(row.text());
      key->second.parent_columns.push_back(row.text());
    };
    if (!keys.empty())
      read("KEY_COLUMN_USAGE", "TABLE_SCHEMA", "TABLE_NAME",
           "TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_COLUMN_NAME", add_column,
           "AND REFERENCED_COLUMN_NAME IS NOT NULL ORDER BY ORDINAL_POSITION");
    for (auto& [name, key] : keys) found_.foreign_keys.push_back(std::move(key));
  }

  Connection& connection_;
  sql::Definitions found_;
  std::unordered_map<std::string, std::size_t> positions_, view_positions_;
  sql::TableName only_;
};

std::vector<std::string> load_loadable_functions(Connection& connection) {
  auto rows = connection.rows_if_allowed("SELECT name FROM mysql.func");
  if (!rows)
    rows = connection.rows_if_allowed("SELECT UDF_NAME FROM performance_schema.user_defined_functions");
  std::vector<std::string> names;
  for (const Row& row : rows.value_or(std::vector<Row>())) names.push_back(row[0].value_or(""));
  return names;
}

}  // namespace

sql::CatalogPtr load_catalog(Connection& connection) {
  CatalogReader reader(connection);
  reader.read_relations({});
  reader.read_routines({});
  sql::Definitions found = reader.take();
  found.loadable_functions = load_loadable_functions(connection);
  found.accounts = load_accounts(connection);
  return std::make_shared<const sql::Catalog>(std::move(found));
}

sql::Definitions load_objects(Connection& connection, std::span<const sql::Redefinition> objects) {
  using Kind = sql::Redefinition::Kind;
  // Each name takes several queries, so past this many in a schema it is cheaper to read all of that.
  constexpr std::size_t most_by_name = 64;
  CatalogReader reader(connection);
  struct Names {
    std::set<std::string> relations, routines;
  };
  std::map<std::string, Names> schemas;
  for (const auto& [name, kind] : objects) {
    if (kind == Kind::schema_options) continue;
    Names& names = schemas[reader.fold(name.schema)];
    if (kind != Kind::routine) names.relations.insert(reader.fold(name.name));
    if (kind == Kind::routine || kind == Kind::schema) names.routines.insert(sql::lower(name.name));
  }
  for (auto& [schema, names] : schemas) {
    if (names.relations.contains("") || names.relations.size() > most_by_name) names.relations = {""};
    if (names.routines.size() > 1) names.routines = {""};
    for (const std::string& name : names.relations) reader.read_relations({schema, name});
    for (const std::string& name : names.routines) reader.read_routines({schema, name});
  }
  return reader.take();
}

}  // namespace rowstash::mysql
