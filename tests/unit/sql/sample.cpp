#include "sample.hpp"

#include <array>

namespace rowstash::sql {
namespace {

void add_word(std::string& words, std::string_view word) {
  if (!word.empty()) words.append(words.empty() ? "" : " ").append(word);
}

void add_code(Definitions& all) {
  const auto view = [&](const char* name, const char* definition) {
    all.views.push_back({{"d", name}, definition});
  };
  view("inner_view", "select `d`.`t`.`v` AS `v` from `d`.`t` where `d`.`t`.`id` = 1");
  view("outer_view",
       "select 1 from ((`d`.`inner_view` `i` join `d`.`u` on(`i`.`v` = `d`.`u`.`v`)) left join `e`.`t` "
       "on(1))");
  view("clock_view", "select current_timestamp() AS `at` from `d`.`t`");
  view("calling_view", "select `bump`() AS `n`");
  view("logged_view", "select `d`.`logged`.`v` AS `v` from `d`.`logged`");
  view("loop_view", "select 1 from `d`.`loop_view` join `d`.`t`");
  view("withheld_view", "");

  using Event = Trigger::Event;
  all.triggers = {{{"d", "logged"}, Event::insert, "INSERT INTO audit VALUES (NEW.v)"},
                  {{"d", "logged"},
                   Event::update,
                   "BEGIN SET NEW.v = 1, @seen = 1; IF NEW.v THEN DELETE FROM parent; END IF; END"},
                  {{"d", "logged"}, Event::remove, "UPDATE \"u\" SET v = 1", "ANSI_QUOTES"},
                  {{"d", "sealed"}, Event::insert, ""}};

  const auto function = [&](const char* name, const char* body) {
    all.routines.push_back({{"d", name}, Routine::Type::function, body});
  };
  function("bump", "BEGIN UPDATE t SET v = v + 1; RETURN (SELECT v FROM u); END");
  function("twice", "RETURN x * 2");
  function("NVL", "BEGIN DELETE FROM u; RETURN 1; END");
  const auto procedure = [&](const char* name, const char* body) {
    all.routines.push_back({{"d", name}, Routine::Type::procedure, body});
  };
  procedure("again", "BEGIN CALL again(); DO bump(); END");
  procedure("sets", "SET div_precision_increment = 8, sql_log_bin = 0");
  procedure("commits", "BEGIN START TRANSACTION; DELETE FROM u; COMMIT; END");
  procedure("scratch", "CREATE TEMPORARY TABLE t (v INT)");
  procedure("dynamic", "BEGIN PREPARE s FROM @q; EXECUTE s; END");
  procedure("withheld", "");
  procedure("winding", R"(top: BEGIN
    DECLARE n DECIMAL(9, 2) DEFAULT bump();
    DECLARE gone CONDITION FOR SQLSTATE '02000';
    DECLARE c CURSOR FOR SELECT v FROM t;
    DECLARE EXIT HANDLER FOR SQLSTATE VALUE '23000', NOT FOUND, 1062 INSERT INTO audit VALUES (1);
    OPEN c;
    l: LOOP FETCH c INTO n; IF CASE WHEN n THEN 1 END THEN LEAVE l; ELSEIF n THEN DELETE FROM u; ELSE ITERATE l; END IF; END LOOP l;
    WHILE n > 0 DO REPEAT DELETE FROM child; UNTIL n END REPEAT; END WHILE;
    CASE n WHEN 1 THEN UPDATE e.t SET v = 1; WHEN 2 THEN BEGIN END; END CASE;
    CLOSE c;
  END top)");
}

}  // namespace

Table sample_table(const std::string& name, const std::string& engine) {
  return {.name = {"d", name},
          .engine = engine,
          .columns = {{.name = "id", .type = ColumnType("bigint")},
                      {.name = "k", .type = ColumnType("int")},
                      {.name = "name", .type = {"varchar(9)", "utf8mb4_general_ci"}},
                      {.name = "turkish", .type = {"varchar(9)", "utf8mb4_turkish_ci"}},
                      {.name = "v", .type = ColumnType("int")}},
          .indexes = {{"PRIMARY", true, {0}}, {"k", false, {1}}, {"name", false, {2, 3}}}};
}

Definitions sample_definitions(ServerVersion server) {
  Definitions all{.server = server, .loadable_functions = {"udf"}};
  for (const char* name :
       {"t", "u", "audit", "logged", "sealed", "parent", "child", "grandchild", "nulled", "é"})
    all.tables.push_back(sample_table(name));
  all.tables.push_back(sample_table("plain", "MyISAM"));
  all.tables.push_back(sample_table("merged", "MRG_MyISAM"));
  all.tables.emplace_back(sample_table("t")).name.schema = "e";
  all.tables.emplace_back(sample_table("seq")).is_sequence = true;
  all.tables.emplace_back(sample_table("aging"))
      .columns.push_back({.name = "age",
                          .type = ColumnType("int"),
                          .generated = true,
                          .expression = "to_days(curdate()) - `v`"});
  all.tables.emplace_back(sample_table("hours"))
      .columns.push_back({.name = "opens", .type = ColumnType("time(3)")});
  all.tables.emplace_back(sample_table("binary_names")).columns[2].type = {"varchar(9)", "utf8mb4_bin"};

  using Action = ForeignKey::Action;
  all.foreign_keys = {{{"d", "child"}, {"d", "parent"}, Action::cascade, Action::none},
                      {{"d", "grandchild"}, {"d", "child"}, Action::cascade, Action::cascade},
                      {{"d", "nulled"}, {"d", "parent"}, Action::set, Action::cascade}};
  add_code(all);
  return all;
}

const Catalog& sample_catalog(ServerVersion server) {
  static const Catalog mariadb(sample_definitions(mariadb_10_11)), mysql(sample_definitions(mysql_8_4));
  return server.flavor == Flavor::mariadb ? mariadb : mysql;
}

Scan scanned(std::string_view text, std::string_view sql_mode, ServerVersion server,
             std::string_view character_set) {
  Scan out;
  scan(text, Dialect::of(server, sql_mode, character_set), out);
  return out;
}

Analysis analyzed(std::string_view text, const Catalog* catalog) {
  return analyze(scanned(text, "", catalog != nullptr ? catalog->server() : mariadb_10_11), "d", catalog);
}

std::string listed(std::span<const TableName> tables) {
  std::string list;
  for (const TableName& table : tables)
    list.append(list.empty() ? "" : ",")
        .append(table.schema == "d" ? "" : table.schema + '.')
        .append(table.name);
  return list;
}

std::string writes_of(const Analysis& analysis) {
  const Writes& writes = analysis.writes;
  std::string words = listed(writes.tables);
  for (const TableName& table : analysis.unknown_writes) add_word(words, '?' + table.name);
  // A table that is redefined has a "=", and one that is also rerouted a "~".
  for (const auto& [name, kind] : writes.redefined) {
    constexpr const char* before[] = {"=", "~", "", "", ""};
    constexpr const char* after[] = {"", "", "()", "*", "schemas"};
    const std::string shown = name.schema.empty() ? "" : listed({&name, 1});
    add_word(words, before[static_cast<int>(kind)] + shown + after[static_cast<int>(kind)]);
  }
  for (const std::string& account : writes.accounts) add_word(words, '@' + account);
  if (writes.everything) add_word(words, "everything");
  if (writes.definitions) add_word(words, "definitions");
  if (writes.privileges) add_word(words, "privileges");
  if (writes.immediate && !writes.everything && !writes.defines() && writes.accounts.empty())
    add_word(words, "immediate");
  if (writes.unlogged) add_word(words, "unlogged");
  return words;
}

std::string effects_of(const Analysis& analysis) {
  if (analysis.has(opaque)) return "opaque";
  constexpr std::array names = {"ends",    "locks_rows", "settings",   "isolation",
                                "next",    "log_bin",    "hides",      "locks_tables",
                                "unlocks", "named_lock", "found_rows", "diagnostics"};
  std::string words;
  for (std::size_t bit = 0; bit < names.size(); ++bit)
    if (analysis.has(1U << bit)) add_word(words, names[bit]);
  return words;
}

}  // namespace rowstash::sql
