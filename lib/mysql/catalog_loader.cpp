#include "mysql/catalog_loader.hpp"

#include <fmt/format.h>
#include <mysqld_error.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "mysql/grants.hpp"
#include "mysql/stored_code.hpp"
#include "policy/values.hpp"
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
    if (!text->starts_with('\'') || text->find('\'', 1) != text->size() - 1) return;
    text = text->substr(1, text->size() - 2);
  }
  column.default_kind = Default::constant;
  column.default_text = std::move(*text);
}

class Loader {
 public:
  explicit Loader(Connection& connection) : connection_(connection) {}

  sql::Definitions load() {
    prepare_session();
    read_tables();
    read_columns();
    read_indexes();
    read_checks();
    read_views();
    read_triggers();
    read_foreign_keys();
    read_routines();
    for (const Row& row : connection_.query("SELECT name FROM mysql.func").rows)
      found_.loadable_functions.push_back(row[0].value_or(""));

    // The server could not open these, or they were dropped meanwhile. Unknown tables are never cached.
    std::erase_if(found_.tables, [](const sql::Table& table) { return table.columns.empty(); });
    return std::move(found_);
  }

 private:
  bool is_mysql() const { return found_.server.flavor == sql::Flavor::mysql; }

  void prepare_session() {
    const Row server = connection_.query("SELECT VERSION(), @@lower_case_table_names").rows.at(0);
    found_.server = sql::ServerVersion::parse(server[0].value_or(""));
    found_.lower_case_table_names = std::stoi(server[1].value_or("0"));
    // A generated primary key is in row events, even if it is hidden from information_schema.
    connection_.query(fmt::format(
        "SET sql_mode = '', sql_quote_show_create = 1, lock_wait_timeout = 60, {}",
        is_mysql()
            ? "max_execution_time = 0 /*!80030 , show_gipk_in_create_table_and_information_schema = 1 */"
            : "max_statement_time = 0, max_error_count = 65535"));
  }

  /// `columns` come after the object's schema, which is in the column `schema`.
  void read(std::string_view view, std::string_view schema, std::string_view columns,
            const std::function<void(Fields)>& on_row, std::string_view order = "") {
    connection_.stream(
        fmt::format("SELECT {0}, {1} FROM information_schema.{2} WHERE CAST({0} AS BINARY) NOT IN "
                    "('mysql', 'sys', 'information_schema', 'performance_schema') {3}",
                    schema, columns, view, order),
        [&on_row](RowView row) { on_row(Fields(row)); });
    // A table that the server could not lock is left out with only a warning, and its triggers with it.
    for (const Row& warning : connection_.query("SHOW WARNINGS").rows) {
      const unsigned code = std::stoul(warning[1].value_or("0"));
      if (code == ER_LOCK_WAIT_TIMEOUT || code == ER_LOCK_DEADLOCK || code == ER_WARN_I_S_SKIPPED_TABLE)
        throw Error(code, "HY000", warning[2].value_or(""));
    }
  }

  std::string key_of(const sql::TableName& name) const {
    std::string key = name.schema + '\0' + name.name;
    if (found_.lower_case_table_names != 0)
      std::transform(key.begin(), key.end(), key.begin(), policy::lower);
    return key;
  }

  /// Null for a view, or a table made since the tables were read.
  sql::Table* find(const sql::TableName& name) {
    const auto position = positions_.find(key_of(name));
    return position == positions_.end() ? nullptr : &found_.tables[position->second];
  }

  void read_tables() {
    read("TABLES", "TABLE_SCHEMA", "TABLE_NAME, TABLE_TYPE, ENGINE, CREATE_OPTIONS LIKE '%partitioned%'",
         [this](Fields row) {
           sql::Table table{.name = row.name()};
           const std::string type = row.text();
           table.engine = row.text();
           table.partitioned = row.flag();
           table.system_versioned = type == "SYSTEM VERSIONED";
           table.is_sequence = type == "SEQUENCE";
           if (table.engine.empty() || !(type == "BASE TABLE" || table.system_versioned || table.is_sequence))
             return;
           positions_.emplace(key_of(table.name), found_.tables.size());
           found_.tables.push_back(std::move(table));
         });
  }

  void read_columns() {
    constexpr std::string_view columns =
        "TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, COLLATION_NAME, IS_NULLABLE = 'YES', GENERATION_EXPRESSION, "
        "LOWER(EXTRA), COLUMN_DEFAULT";
    const auto add = [this](Fields row) {
      sql::Table* table = find(row.name());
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
    read("COLUMNS", "TABLE_SCHEMA", columns, add, "ORDER BY ORDINAL_POSITION");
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
      if (column != nullptr) index->columns.push_back(column - table->columns.data());
    };
    read("STATISTICS", "TABLE_SCHEMA",
         "TABLE_NAME, INDEX_NAME, NON_UNIQUE = 0, COLUMN_NAME, SUB_PART IS NOT NULL", add,
         "ORDER BY SEQ_IN_INDEX, CAST(INDEX_NAME AS BINARY)");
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
           "CONSTRAINT_SCHEMA", "TABLE_NAME, CHECK_CLAUSE", add,
           is_mysql() ? "AND CONSTRAINT_TYPE = 'CHECK'" : "");
    } catch (const Error& error) {
      // A server that lacks the view enforces no checks.
      if (error.code != ER_UNKNOWN_TABLE) throw;
    }
  }

  void read_views() {
    read("VIEWS", "TABLE_SCHEMA", "TABLE_NAME, VIEW_DEFINITION, SECURITY_TYPE = 'INVOKER'",
         [this](Fields row) {
           found_.views.push_back({row.name(), row.text(), row.flag()});
         });
  }

  void read_triggers() {
    using Event = sql::Trigger::Event;
    struct Listed {
      sql::TableName name;
      std::string table, events, body, sql_mode;
    };
    std::vector<Listed> triggers;
    read("TRIGGERS", "EVENT_OBJECT_SCHEMA",
         "TRIGGER_NAME, EVENT_OBJECT_TABLE, EVENT_MANIPULATION, ACTION_STATEMENT, SQL_MODE",
         [&triggers](Fields row) {
           triggers.push_back({row.name(), row.text(), row.text(), row.text(), row.text()});
         });
    for (Listed& trigger : triggers) {
      mend_body("TRIGGER", trigger.name, trigger.body);
      for (const auto& [word, event] :
           {std::pair{"INSERT", Event::insert}, {"UPDATE", Event::update}, {"DELETE", Event::remove}})
        if (trigger.events.find(word) != std::string::npos)
          found_.triggers.push_back(
              {{trigger.name.schema, trigger.table}, event, trigger.body, trigger.sql_mode});
    }
  }

  void read_foreign_keys() {
    std::map<std::pair<sql::TableName, std::string>, sql::ForeignKey> keys;
    read("REFERENTIAL_CONSTRAINTS", "CONSTRAINT_SCHEMA",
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
      read("KEY_COLUMN_USAGE", "TABLE_SCHEMA",
           "TABLE_NAME, CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_COLUMN_NAME", add_column,
           "AND REFERENCED_COLUMN_NAME IS NOT NULL ORDER BY ORDINAL_POSITION");
    for (auto& [name, key] : keys) found_.foreign_keys.push_back(std::move(key));
  }

  void read_routines() {
    read("ROUTINES", "ROUTINE_SCHEMA", "ROUTINE_NAME, ROUTINE_TYPE, ROUTINE_DEFINITION, SQL_MODE",
         [this](Fields row) {
           const sql::TableName name = row.name();
           const std::string type = row.text();
           if (type != "FUNCTION" && type != "PROCEDURE") return;
           found_.routines.push_back(
               {name, type == "FUNCTION" ? sql::Routine::Type::function : sql::Routine::Type::procedure,
                row.text(), row.text()});
         });
    for (sql::Routine& routine : found_.routines)
      mend_body(routine.type == sql::Routine::Type::function ? "FUNCTION" : "PROCEDURE", routine.name,
                routine.body);
  }

  void mend_body(std::string_view kind, const sql::TableName& name, std::string& body) {
    body = exact_body(connection_, found_.server, kind, name, std::move(body));
  }

  Connection& connection_;
  sql::Definitions found_;
  std::unordered_map<std::string, std::size_t> positions_;
};

}  // namespace

sql::CatalogPtr load_catalog(Connection& connection) {
  if (const std::string fault = check_grants(connection).catalog; !fault.empty())
    throw Error(ER_SPECIFIC_ACCESS_DENIED_ERROR, "42000", fault);
  return std::make_shared<const sql::Catalog>(Loader(connection).load());
}

}  // namespace rowstash::mysql
