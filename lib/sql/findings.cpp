#include "sql/findings.hpp"

#include "sql/builtins.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// Engines whose rows change only by statements.
constexpr std::string_view cached_engines = "InnoDB MyISAM Aria MEMORY ARCHIVE ROCKSDB";
constexpr std::string_view functions_giving_time =
    "addtime maketime sec_to_time str_to_date subtime timediff";
constexpr std::string_view functions_that_drift =
    "curdate current_date current_time current_timestamp curtime localtime localtimestamp now sysdate "
    "unix_timestamp utc_date utc_time utc_timestamp";
constexpr std::string_view functions_that_wait =
    "get_lock is_free_lock is_used_lock master_gtid_wait master_pos_wait source_pos_wait "
    "wait_for_executed_gtid_set wait_until_sql_thread_after_gtids wsrep_sync_wait_upto_gtid "
    "service_get_read_locks service_get_write_locks";
/// Every supported server has these, so no stored function takes their place.
constexpr std::string_view functions_of_all_servers =
    "coalesce concat concat_ws connection_id current_user database found_rows get_lock if ifnull "
    "last_insert_id release_lock replace row_count user version";
/// From this version on, MySQL can fire the triggers of the rows that a foreign key changes.
constexpr std::uint32_t mysql_with_cascade_triggers = 90700;

std::string dotted(const TableName& name) {
  return name.schema.empty() ? name.name : name.schema + '.' + name.name;
}

bool is_innodb(const Table* table) {
  return same_word(table->engine, "InnoDB");
}

unsigned edit_of(Trigger::Event event) {
  return event == Trigger::Event::insert ? inserts : event == Trigger::Event::update ? updates : deletes;
}

}  // namespace

void Findings::refuse(std::string_view code, std::string_view subject, std::string_view reason) {
  if (!result.refusal || result.refusal.only_drifts)
    result.refusal = {code, std::string(subject).append(reason)};
}

void Findings::refuse_function(std::string_view name, std::string_view reason) {
  if (!among(name, functions_that_drift)) return refuse("function", name, reason);
  if (!result.refusal)
    result.refusal = {"function", std::string(name).append(reason) + ", or give it a max_stale", true};
}

const Table* Findings::find_table(const TableName& name) const {
  return catalog_ == nullptr || is_system_schema(name.schema) ? nullptr
                                                              : catalog_->table(name.schema, name.name);
}

const View* Findings::find_view(const TableName& name) const {
  return catalog_ == nullptr || is_system_schema(name.schema) ? nullptr
                                                              : catalog_->view(name.schema, name.name);
}

void Findings::enqueue(const void* identity, const Code& code) {
  if (seen_.emplace(identity, code.edits).second) queue_.push_back(code);
}

std::optional<Code> Findings::next_code() {
  if (queue_.empty() && asks_defaults)
    for (const Table* table : tables_) read_defaults(*table);
  if (queue_.empty()) return std::nullopt;
  const Code code = queue_.back();
  queue_.pop_back();
  return code;
}

void Findings::name(const TableName& name) {
  const Table* table = find_table(name);
  const View* view = find_view(name);
  named_.insert(table != nullptr ? table->name : view != nullptr ? view->name : name);
}

void Findings::use(const Table& table) {
  if (!tables_.insert(&table).second) return;
  if (table.rows_expire)
    refuse("engine", dotted(table.name), " has a ttl_duration, so its rows go without a write");
  else if (table.is_sequence)
    refuse("engine", dotted(table.name), " is a sequence, which changes without a write");
  else if (!among(table.engine, cached_engines))
    refuse("engine", dotted(table.name),
           " uses the " + table.engine + " engine, whose rows can change unseen");
  for (const Column& column : table.columns)
    if (column.type.kind == ColumnType::Kind::time) result.handles_time = true;
  // Only MariaDB lets a virtual column read the clock or the connection.
  if (catalog_->server().flavor != Flavor::mariadb) return;
  for (const Column& column : table.columns)
    if (!column.expression.empty())
      enqueue(&column, {.text = column.expression, .schema = table.name.schema});
}

void Findings::miss(const TableName& name) {
  opens = true;
  if (!is_system_schema(name.schema)) result.rests_on_doubt = true;
}

void Findings::read_defaults(const Table& table) {
  for (const Column& column : table.columns)
    if (column.default_kind == Column::Default::expression && !column.default_text.empty())
      enqueue(&column.default_text, {Code::Kind::column_default, column.default_text, table.name.schema});
}

std::optional<TableName> Findings::use_sequence(const std::optional<TableName>& name, bool advances) {
  opens = true;
  if (!name || !is_ascii(name->schema + name->name)) {
    add_use(leaves_unknown);
    return std::nullopt;
  }
  const Table* table = find_table(*name);
  if (table == nullptr) miss(*name);
  if (table == nullptr || !table->is_sequence || (advances && catalog_->code_asks().last_value))
    add_use(leaves_unknown);
  if (catalog_ != nullptr) table = catalog_->last_known_table(*name);
  const TableName& spelt = table != nullptr ? table->name : *name;
  if (advances) advanced_.insert(spelt);
  return spelt;
}

void Findings::may_read(const TableName& name) {
  if (catalog_ == nullptr || is_system_schema(name.schema) || find_view(name) != nullptr ||
      catalog_->doubt(name) != Doubt::none)
    read(name);
}

const Table* Findings::read(const TableName& name) {
  opens = true;
  if (const Table* table = find_table(name)) {
    objects_.insert(table->name);
    use(*table);
    return table;
  }
  if (const View* view = find_view(name)) {
    objects_.insert(view->name);
    enqueue(view, {.text = view->definition, .schema = view->name.schema});
    return nullptr;
  }
  result.reads_unlisted = true;
  miss(name);
  // The views of sys call functions that keep their options in user variables.
  if (same_word(name.schema, "sys")) add_use(leaves_unknown);
  if (is_system_schema(name.schema)) add_use(shows_variables);
  if (is_system_schema(name.schema))
    refuse("system_schema", dotted(name), " is a system table, which changes without a write");
  else if (catalog_ == nullptr)
    refuse(Refusal::no_catalog, "", "the catalog is being loaded; reads are cached again once it is");
  else if (catalog_->doubt(name) != Doubt::none)
    refuse(Refusal::no_catalog, dotted(name),
           " has just changed; reads of it are cached again once it is loaded");
  else
    refuse("unknown_table", dotted(name), " is not in the catalog: it is temporary, very new or misspelt");
  return nullptr;
}

void Findings::read_in_function(const TableName& name) {
  if (const Table* table = find_table(name)) read_in_functions_.insert(table->name);
  function_reads_view_ = function_reads_view_ || find_view(name) != nullptr;
}

std::vector<TableName> Findings::tables_of_functions() const {
  return function_reads_view_ ? result.tables
                              : std::vector(read_in_functions_.begin(), read_in_functions_.end());
}

void Findings::write(const TableName& name, unsigned edits) {
  if (find_table(name) == nullptr && find_view(name) == nullptr) miss(name);
  if (catalog_ == nullptr) run_unseen();
  if (is_system_schema(name.schema)) return write_system_table(name);
  if (catalog_ == nullptr) return;
  if (const View* view = find_view(name))
    return enqueue(view, {.text = view->definition, .schema = view->name.schema, .edits = edits});
  const Doubt doubt = catalog_->doubt(name);
  const Table* table = catalog_->last_known_table(name);
  if (doubt == Doubt::rerouted || (table == nullptr && doubt == Doubt::none)) {
    unknown_writes_.insert(name);
  } else if (table == nullptr || seen_.emplace(table, edits).second) {
    if (doubt != Doubt::none || !is_innodb(table)) result.writes.immediate = true;
    write_rows(table != nullptr ? table->name : name, table, edits);
  }
}

void Findings::write_system_table(const TableName& name) {
  result.writes.immediate = true;
  if (defines_server(name)) {
    write_everything();
    result.writes.definitions = result.writes.privileges = true;
  } else if (catalog_ == nullptr || !can_match(name) || catalog_->view(name.schema, name.name) != nullptr ||
             catalog_->doubt(name) == Doubt::rerouted) {
    write_everything();
  } else {
    // Hosting services write heartbeats to tables in `mysql`, where the server allows no trigger.
    write_rows(name, nullptr, 0);
  }
}

/// `table` is null if the catalog has yet to load it, and it is known to have no triggers.
void Findings::write_rows(const TableName& name, const Table* table, unsigned edits) {
  written_.insert(name);
  const ServerVersion server = catalog_->server();
  for (const TableName& other :
       catalog_->cascades(name, (edits & deletes) != 0, (edits & (updates | keeps_keys)) == updates)) {
    written_.insert(other);
    if (table != nullptr && server.flavor == Flavor::mysql && server.number >= mysql_with_cascade_triggers)
      write(other, updates | deletes);
  }
  if (table == nullptr) return;
  if (table->has_full_text()) result.writes.moves_scores = true;
  if ((edits & inserts) != 0) read_defaults(*table);
  if (!writes_only_itself(table->engine)) write_everything();
  for (const Trigger& trigger : catalog_->triggers(*table)) {
    if ((edits & edit_of(trigger.event)) == 0) continue;
    result.reads_unlisted = true;
    enqueue(&trigger, {Code::Kind::contained, trigger.body, table->name.schema, trigger.sql_mode});
  }
}

/// Whether every spelling that the server takes for this name has the same key in the catalog.
bool Findings::can_match(const TableName& name) const {
  const std::string whole = name.schema + name.name;
  if (name.schema.empty() || whole.find('\0') != std::string::npos) return false;
  return is_ascii(whole) || (catalog_ != nullptr && !catalog_->folds_names());
}

void Findings::reorganize(const TableName& name) {
  if (catalog_ == nullptr || !can_match(name)) return write_everything();
  const Table* table = catalog_->last_known_table(name);
  // CHECK and REPAIR also take views.
  if (catalog_->view(name.schema, name.name) != nullptr) return write(name, 0);
  written_.insert(table != nullptr ? table->name : name);
  result.writes.immediate = true;
}

void Findings::redefine(const TableName& name, Redefinition::Kind kind) {
  // The names of routines are compared without regard to accents.
  if (!can_match(name) || (kind == Redefinition::Kind::routine && !is_ascii(name.name)) ||
      defines_server(name) || (name.name.empty() && is_system_schema(name.schema)))
    return change_definitions();
  const Table* table = catalog_ != nullptr ? catalog_->last_known_table(name) : nullptr;
  result.writes.add({.redefined = {{table != nullptr ? table->name : name, kind}}, .immediate = true});
  add(ends_transaction);
}

void Findings::change_account(std::string_view name) {
  // Every account has what the nameless user and PUBLIC are granted.
  if (name.empty() || same_word(name, "public") || !is_ascii(name)) return change_privileges();
  result.writes.add({.accounts = {account_name(name)}, .immediate = true});
  add(ends_transaction | changes_settings);
}

void Findings::truncate(const TableName& name) {
  if (catalog_ == nullptr) return write_everything();
  write(name, 0);
  result.writes.immediate = true;
}

void Findings::call_function(const TableName& name, bool qualified, bool bare) {
  const bool may_be_builtin = !qualified || among(name.schema, "mariadb_schema oracle_schema maxdb_schema");
  const Builtin kind = may_be_builtin ? builtin(name.name) : Builtin::unknown;
  if (kind == Builtin::reserved && bare) return;
  if (may_be_builtin && among(name.name, functions_that_wait)) add(waits_for_others);
  // A space before the parenthesis, or the other server, can turn a built-in name into a stored function's.
  const Routine* stored =
      catalog_ != nullptr ? catalog_->routine(name.schema, name.name, Routine::Type::function) : nullptr;
  // A function of a built-in name retires the whole catalog when it is made.
  if (catalog_ == nullptr && !(bare && among(name.name, functions_of_all_servers))) miss(name);
  if (stored != nullptr) {
    opens = true;
    objects_.insert(stored->name);
    // Its arguments and its result may be of any type, and on MariaDB it may be an aggregate.
    calls_stored_function = result.handles_time = aggregates = true;
    enqueue(stored, {Code::Kind::contained, stored->body, stored->name.schema, stored->sql_mode, 0, stored});
  }
  if (!qualified && catalog_ != nullptr && catalog_->is_loadable_function(name.name)) {
    aggregates = opens = true;  // It may be an aggregate.
    add_use(leaves_unknown);
    return refuse("function", name.name, "() is a loadable function, which may give another value each time");
  }
  if (kind == Builtin::aggregate) aggregates = true;
  if (same_word(name.name, "against")) ++text_searches;
  if (among(name.name, functions_giving_time)) result.handles_time = true;
  const bool of_sys = qualified && same_word(name.schema, "sys");
  if (of_sys && stored == nullptr) add_use(leaves_unknown | shows_variables);
  if (kind == Builtin::changing || of_sys) {
    refuse_function(name.name, "() may give another value each time; pass its value from the app");
    if (same_word(name.name, "get_lock")) add(takes_named_lock);
    if (same_word(name.name, "found_rows")) add(asks_found_rows);
    if (same_word(name.name, "row_count")) add(asks_diagnostics);
  } else if (stored == nullptr && (kind == Builtin::unknown || kind == Builtin::reserved)) {
    refuse("unknown_function", name.name, "() is neither a known built-in function nor in the catalog");
    miss(name);
    run_unseen();
    if (qualified && same_word(name.schema, "mysql")) add(names_log_bin);
  }
}

void Findings::call_procedure(const TableName& name) {
  result.reads_unlisted = true;
  const Routine* stored =
      catalog_ != nullptr ? catalog_->routine(name.schema, name.name, Routine::Type::procedure) : nullptr;
  if (stored != nullptr)
    return enqueue(stored, {Code::Kind::procedure, stored->body, stored->name.schema, stored->sql_mode});
  miss(name);
  run_unseen();
  // The procedures that hosting services keep there are how their users turn the binary log off.
  add(is_system_schema(name.schema) ? ends_transaction | names_log_bin : ends_transaction);
}

void Findings::lose_track() {
  refuse("not_understood", "", "its tables could not be made out; write its FROM clause in a plainer way");
  result.reads_unlisted = opens = true;
}

void Findings::write_everything() {
  result.writes.everything = result.writes.immediate = true;
}

void Findings::change_definitions() {
  write_everything();
  result.writes.definitions = true;
  add(ends_transaction);
}

void Findings::change_privileges() {
  write_everything();
  result.writes.privileges = true;
  add(ends_transaction | changes_settings);
}

void Findings::run_unseen() {
  refuse("not_understood", "", "it runs a view or stored code that could not be read");
  write_everything();
  add(changes_settings | hides_tables | locks_rows | waits_for_others);
  add_use(leaves_unknown | shows_variables);
  // Without a catalog every write comes here, and would weigh on its connection for good.
  if (catalog_ != nullptr) add(merges_tables);
  set_variable("*");
  result.reads_unlisted = true;
}

void Findings::run_opaque() {
  const Analysis& worst = not_understood();
  refuse(worst.refusal.code, "", worst.refusal.reason);
  result.writes.add(worst.writes);
  add(worst.effects);
  add_use(worst.session_use);
  result.sets_globals = true;
  set_variable("*");
  result.reads_unlisted = true;
}

void Findings::finish() {
  // The catalog knows nothing of what one of several statements has rerouted for those after it.
  if (result.writes.reroutes() && !result.writes.definitions) {
    if (!written_.empty()) write_everything();
    for (const Redefinition& object : std::vector(result.writes.redefined))
      if (object.kind == Redefinition::Kind::table)
        result.writes.add({.redefined = {{object.name, Redefinition::Kind::rerouted}}});
  }
  // Any write may set @@last_gtid, and no value can be written into the stored code that reads it.
  const bool writes = writes_anything() || !advanced_.empty();
  if ((writes && catalog_ != nullptr && catalog_->code_asks().last_gtid) ||
      (defines_columns && !advanced_.empty()))
    add_use(leaves_unknown);
  result.opens_nothing = !opens && !writes && !result.uses(leaves_unknown);
  result.advanced_sequences.assign(advanced_.begin(), advanced_.end());
  result.set_variables.assign(set_variables_.begin(), set_variables_.end());
  result.writes.tables.assign(written_.begin(), written_.end());
  result.unknown_writes.assign(unknown_writes_.begin(), unknown_writes_.end());
  if (result.has(merges_tables) && result.writes_rows())
    result.writes.merged = result.writes.immediate = true;
  if (result.kind != Kind::select && result.kind != Kind::change) {
    result.reads_unlisted = result.reads_unlisted || !tables_.empty();
    return;
  }
  result.named.assign(named_.begin(), named_.end());
  result.objects.assign(objects_.begin(), objects_.end());
  // The catalog keeps its tables sorted, so their addresses are in the order of their names.
  for (const Table* table : tables_) result.tables.push_back(table->name);
  result.transactional =
      !tables_.empty() && !result.reads_unlisted && std::all_of(tables_.begin(), tables_.end(), is_innodb);
  if (tables_.empty()) result.refusal.only_drifts = false;
  if (tables_.empty()) refuse("no_table", "", "it reads no table, so the server answers it about as fast");
}

}  // namespace rowstash::sql
