#include "sql/statement.hpp"

#include "sql/builtins.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// The position of the word that says what a CREATE, ALTER, DROP or RENAME is of.
std::size_t kind_of_object(const Tokens& t, Range statement) {
  constexpr std::string_view modifiers =
      "or replace temporary unique fulltext spatial vector online offline ignore aggregate undo sql security "
      "invoker";
  for (std::size_t at = statement.first + 1;;) {
    at = t.skip(at, modifiers);
    if (t.word(at, "algorithm") && t.symbol(at + 1, "=")) {
      at += 3;
    } else if (!t.word(at, "definer")) {
      return at;
    } else if (!t.symbol(++at, "=")) {
      continue;  // SQL SECURITY DEFINER
    } else {
      at = t.symbol(at + 2, "(") ? t.next(at + 2) : at + 2;
      if (t.is(at, Token::Kind::variable)) at += t.text(at) == "@" ? 2 : 1;
    }
  }
}

constexpr std::string_view committing_objects =
    "table tables sequence view index trigger function procedure event database schema";

class DdlReader {
 public:
  DdlReader(QueryWalker& query, Range statement, bool alone)
      : query_(query),
        t_(query.tokens()),
        findings_(query.findings()),
        catalog_(findings_.catalog()),
        statement_(statement),
        object_(kind_of_object(t_, statement)),
        first_name_(t_.word(object_ + 1, "if") ? t_.skip(object_ + 1, "if not exists") : object_ + 1),
        at_(first_name_),
        alone_(alone) {}

  void read() {
    // A foreign key is checked against its parent's rows.
    for (std::size_t at = at_; at < statement_.end; ++at)
      if (t_.word(at, "references")) findings_.result.reads_unlisted = true;
    const bool temporary = t_.word(object_ - 1, "temporary");
    const bool has_rows = does("create") && is_of("table") && read_source();
    if (is_of("table") && (has_rows || temporary || does("alter"))) read_columns(temporary);
    query_.assigns_none(
        {statement_.first, is_of("view trigger function procedure") ? statement_.end : object_});
    if (!is_of(committing_objects) && !is_of("tablespace logfile resource instance server"))
      findings_.add_use(leaves_unknown);
    if (temporary) return read_temporary();
    findings_.add(ends_transaction);
    // MySQL's CREATE TABLE ... START TRANSACTION stays open.
    if (alone_ && is_of(committing_objects) && !(is_of("table") && t_.has(rest(), "transaction")))
      findings_.result.commits = true;
    if (!read_object()) findings_.change_definitions();
  }

 private:
  using Kind = Redefinition::Kind;

  bool does(std::string_view verbs) const { return t_.word(statement_.first, verbs); }
  bool is_of(std::string_view objects) const { return t_.word(object_, objects); }
  Range rest() const { return {at_, statement_.end}; }

  /// False if it cannot tell what the statement names.
  bool read_object() {
    if (is_of("table tables sequence")) return does("rename") ? read_renames() : read_table();
    if (is_of("view")) return redefine_list(does("drop") ? Kind::table : Kind::rerouted);
    if (is_of("index")) return read_table_after_on(Kind::table);
    if (is_of("trigger")) return does("drop") ? read_dropped_trigger() : read_table_after_on(Kind::rerouted);
    if (is_of("function procedure")) return read_routine();
    if (is_of("database schema")) return read_schema();
    // An event's statements are logged when it runs, and the rest only say where rows are kept.
    return is_of("event tablespace logfile resource instance");
  }

  bool redefine_list(Kind kind) {
    const std::vector<TableName> names = object_names(query_, at_);
    for (const TableName& name : names) findings_.redefine(name, kind);
    return !names.empty() && !t_.symbol(at_, ".");
  }

  bool read_table() {
    if (does("drop")) return redefine_list(Kind::table);
    const std::optional<TableName> name = query_.object_name(at_);
    if (!name) return false;
    std::vector<TableName> names{*name};
    bool reroutes = may_write_elsewhere() || has_cascade();
    // ALTER TABLE does not say whether its table is temporary.
    if (does("alter") && may_write_elsewhere()) findings_.add(merges_tables);
    // RENAME TO, EXCHANGE PARTITION and CONVERT name a second table.
    for (std::size_t at = at_; does("alter") && at < statement_.end; at = t_.next(at)) {
      const bool renames = t_.word(at, "rename") && !t_.word(at + 1, "column index key");
      if (!renames && !t_.word(at, "table")) continue;
      std::size_t other_at =
          renames && (t_.word(at + 1, "to as") || t_.symbol(at + 1, "=")) ? at + 2 : at + 1;
      const std::optional<TableName> other = query_.object_name(other_at);
      if (!other) return false;
      names.push_back(*other);
      reroutes = reroutes || (renames && !stands_apart(*name));
    }
    for (const TableName& each : names) findings_.redefine(each, reroutes ? Kind::rerouted : Kind::table);
    return true;
  }

  /// RENAME TABLE a [WAIT n | NOWAIT] TO b, ...
  bool read_renames() {
    std::vector<TableName> names;
    bool reroutes = false;
    do {
      const std::optional<TableName> from = query_.object_name(at_);
      at_ = t_.find(rest(), "to") + 1;
      const std::optional<TableName> to = query_.object_name(at_);
      if (!from || !to) return false;
      reroutes = reroutes || (std::count(names.begin(), names.end(), *from) == 0 && !stands_apart(*from));
      names.insert(names.end(), {*from, *to});
    } while (t_.symbol(at_++, ","));
    for (const TableName& name : names) findings_.redefine(name, reroutes ? Kind::rerouted : Kind::table);
    return true;
  }

  bool read_table_after_on(Kind kind) {
    // A trigger's table is in the trigger's schema, unless it names its own.
    const bool qualified = is_of("trigger") && t_.symbol(at_ + 1, ".");
    const std::optional<TableName> trigger = qualified ? query_.object_name(at_) : std::nullopt;
    at_ = t_.find(rest(), "on") + 1;
    const bool names_schema = t_.symbol(at_ + 1, ".");
    const std::optional<TableName> table = query_.object_name(at_);
    if (table) findings_.redefine(*table, kind);
    if (table && trigger && !names_schema) findings_.redefine({trigger->schema, table->name}, kind);
    return table.has_value();
  }

  bool read_dropped_trigger() {
    const std::optional<TableName> name = query_.object_name(at_);
    if (!name || catalog_ == nullptr || !is_ascii(name->schema + name->name)) return false;
    for (const Trigger& trigger : catalog_->definitions().triggers)
      if (same_word(trigger.name, name->name) && same_word(trigger.table.schema, name->schema))
        findings_.redefine(trigger.table, Kind::table);
    // It may be too new for the catalog.
    for (const Redefinition& doubt : catalog_->doubts().objects)
      if (doubt.kind == Kind::rerouted) findings_.redefine(doubt.name, Kind::table);
    return true;
  }

  bool read_routine() {
    const std::optional<TableName> name = query_.object_name(at_);
    if (!name || (does("create") && !t_.symbol(at_, "("))) return false;
    // A loadable function is of no schema, and a built-in name would come to mean something else.
    if (is_of("function") && (catalog_ == nullptr || catalog_->is_loadable_function(name->name) ||
                              builtin(name->name) != Builtin::unknown))
      return false;
    findings_.redefine(*name, Kind::routine);
    return true;
  }

  bool read_schema() {
    findings_.add(changes_settings);
    findings_.result.writes.add({.redefined = {{{}, Kind::schema_options}}, .immediate = true});
    // ALTER DATABASE need not name one, and none of its options changes a table that exists.
    if (does("alter")) return !t_.has(rest(), "upgrade");
    const std::optional<TableName> name = query_.object_name(at_);
    if (!name || does("rename")) return false;
    if (does("drop") || t_.word(object_ - 1, "replace")) findings_.redefine({name->name, ""}, Kind::schema);
    return true;
  }

  /// Whether the name is that of a table whose writes reach no other, and that no other's writes reach.
  bool stands_apart(const TableName& name) const {
    if (catalog_ == nullptr || catalog_->doubt(name) == Doubt::rerouted) return false;
    const Table* table = catalog_->last_known_table(name);
    if (table == nullptr) return catalog_->doubt(name) == Doubt::table;
    return !table->has_triggers && !table->in_foreign_key && writes_only_itself(table->engine);
  }

  bool has_cascade() const {
    for (std::size_t at = at_; at < statement_.end; ++at)
      if (t_.word(at, "delete update") && t_.word(at + 1, "cascade set")) return true;
    return false;
  }

  /// Of the name after CREATE TABLE name LIKE, or else zero.
  std::size_t position_of_model() const {
    std::size_t at = first_name_;
    if (!does("create") || !query_.object_name(at)) return 0;
    if (t_.symbol(at, "(")) ++at;
    return t_.word(at, "like") ? at + 1 : 0;
  }

  /// A new column's default runs for each row, and the catalog will not have those of a temporary table.
  void read_columns(bool temporary) {
    findings_.defines_columns = true;
    for (std::size_t at = at_; at < statement_.end; ++at) query_.note_sequence(at);
    if (!temporary) return;
    findings_.asks_defaults = true;
    if (std::size_t like = position_of_model(); like != 0)
      if (const std::optional<TableName> model = query_.object_name(like)) findings_.read(*model);
  }

  /// Whether the table may be given an engine, such as MERGE, whose writes go to other tables.
  bool may_write_elsewhere() const {
    if (std::size_t like = position_of_model(); like != 0) {
      const std::optional<TableName> model = query_.object_name(like);
      if (!model || catalog_ == nullptr || catalog_->doubt(*model) == Doubt::rerouted) return true;
      const Table* table = catalog_->last_known_table(*model);
      return table != nullptr ? !writes_only_itself(table->engine) : catalog_->doubt(*model) == Doubt::none;
    }
    return t_.find_if(rest(), [&](std::size_t at) {
      const std::size_t value = t_.symbol(at + 1, "=") ? at + 2 : at + 1;
      if (t_.word(at, "union"))
        return value > at + 1 || (t_.symbol(value, "(") && !query_.opens_query(value));
      return t_.word(at, "engine") && !(t_.is_name(value) && writes_only_itself(t_.name(value)));
    }) < statement_.end;
  }

  /// The query of CREATE TABLE ... SELECT. False if there is none.
  bool read_source() {
    const auto starts_query = [&](std::size_t at) {
      if (t_.symbol(at, "(")) return query_.opens_query(at);
      return t_.word(at, "select values table") || (t_.word(at, "with") && !t_.word(at + 1, "system"));
    };
    const Range source{t_.find_if({at_ + 1, statement_.end}, starts_query), statement_.end};
    if (!source.empty()) findings_.add(locks_rows);
    query_.walk(source);
    return !source.empty();
  }

  void read_temporary() {
    const std::vector<TableName> names = object_names(query_, at_);
    Analysis& result = findings_.result;
    // A write to a MERGE table, or to a copy of one, goes to other tables, so its name must stay unknown.
    const bool merges = does("create") && may_write_elsewhere();
    if (merges) findings_.add(merges_tables);
    if (!alone_ || names.empty() || merges)
      findings_.add(hides_tables);
    else
      (does("create") ? result.temporary_created : result.temporary_dropped) = names;
  }

  QueryWalker& query_;
  const Tokens& t_;
  Findings& findings_;
  const Catalog* const catalog_;
  const Range statement_;
  const std::size_t object_, first_name_;
  std::size_t at_;
  const bool alone_;
};

}  // namespace

std::vector<TableName> object_names(const QueryWalker& query, std::size_t& at) {
  std::vector<TableName> names;
  for (;; ++at) {
    std::optional<TableName> name = query.object_name(at);
    if (!name) return {};
    names.push_back(std::move(*name));
    if (!query.tokens().symbol(at, ",")) return names;
  }
}

bool read_ddl(QueryWalker& query, Range statement, bool alone) {
  if (!query.tokens().word(statement.first, "create alter drop rename")) return false;
  DdlReader(query, statement, alone).read();
  return true;
}

// A column may be called `begin`, and an empty block's END follows no semicolon. Both mistakes leave the
// depth too high for good, so if it does come back to zero there were none.
bool is_one_definition(const Tokens& t, Range range) {
  if (!t.word(range.first, "create alter") || t.dialect().oracle ||
      !t.word(kind_of_object(t, range), "function procedure trigger event"))
    return false;
  std::size_t depth = 0;
  for (std::size_t at = range.first; at < range.end; at = t.next(at)) {
    if (t.word(at, "begin")) ++depth;
    if (!t.symbol(at, ";")) continue;
    if (depth == 0) return false;
    if (t.word(at + 1, "end") && !t.word(at + 2, "if loop while repeat case for")) --depth;
  }
  return depth == 0;
}

}  // namespace rowstash::sql
