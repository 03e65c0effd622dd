#include "computable.hpp"

#include <fmt/format.h>

namespace rowstash::test {

std::string ComputableMaker::column(const Uses& uses) {
  const std::string& alias = dice_.among(uses).alias;
  return alias + '.' + dice_.word({"id", "k", "c0", "c1", "c2", "c3", "c4", "c0", "c1", "note", "until"});
}

std::string ComputableMaker::add_use(Uses& uses) {
  const SampleTable& table = dice_.among(schema_.tables);
  const Use& use = uses.emplace_back(Use{&table, fmt::format("t{}", ++aliases_)});
  if (dice_.percent(94)) return table.name + ' ' + use.alias;
  return fmt::format("(SELECT {} FROM {} WHERE k <> {}) {}", Schema::stored_columns, table.name, number(4),
                     use.alias);
}

std::string ComputableMaker::link(const Use& one, const Use& other) {
  if (dice_.percent(25))
    return fmt::format("{0}.c{1} = {2}.c{1}", one.alias, dice_.below(Schema::typed_columns), other.alias);
  const std::string own = dice_.word({"id", "id", "k"});
  return fmt::format("{}.{} = {}.{}", one.alias, own, other.alias, dice_.word({"id", "k"}));
}

std::string ComputableMaker::test(const Uses& uses) {
  const Use& use = dice_.among(uses);
  const std::size_t index = dice_.below(Schema::typed_columns), kind = dice_.below(22);
  const SampleType& type = use.table->types[index];
  const auto literal = [&] { return constant(values_.among(values_.percent(10) ? type.near : type.values)); };
  const std::string typed = fmt::format("{}.c{}", use.alias, index), first = literal(), second = literal();
  if (kind < 3) return fmt::format("{}.id = {}", use.alias, number(Schema::max_id));
  if (kind < 6) return fmt::format("{}.k = {}", use.alias, number(4));
  if (kind < 8) {
    const std::string ids[] = {number(Schema::max_id), number(Schema::max_id), number(4)};
    return fmt::format("{}.{} IN ({})", use.alias, dice_.word({"id", "id", "k"}), fmt::join(ids, ", "));
  }
  if (kind < 9)
    return fmt::format("{}.id {} {}", use.alias, dice_.word({"<", ">=", "<>"}), number(Schema::max_id));
  if (kind < 12) return fmt::format("{} {} {}", typed, dice_.word({"=", "=", "=", "<", ">=", "<>"}), first);
  if (kind < 13)
    return fmt::format(
        fmt::runtime(dice_.word({"{} IN ({}, {})", "{} NOT IN ({}, {})", "{} BETWEEN {} AND {}"})), typed,
        first, second);
  if (kind < 14) return typed + dice_.word({" IS NULL", " IS NOT NULL"});
  if (kind < 15) return fmt::format("({} OR {}.k = {})", test(uses), use.alias, dice_.roll(4));
  if (kind < 18) {
    std::vector<SampleColumn> columns;
    for (const SampleType& each : use.table->types)
      columns.push_back({fmt::format("{}.c{}", use.alias, columns.size()), &each});
    const auto listed =
        ConditionMaker(columns, schema_.flavor, dice_, values_).listed(dice_.among(listed_operations()));
    return fmt::format("({}({}))", dice_.word({"", "", "NOT "}), listed.value_or("TRUE"));
  }
  Uses inner;
  const std::string from = add_use(inner), filter = test(inner), negation = dice_.word({"", "", "NOT "});
  if (kind >= 20) {
    const std::string name = dice_.word({"id", "k", "c0", "c1"}), compares = dice_.word({"=", "<", ">="});
    if (kind == 20)
      return fmt::format("{0}.{1} {2} (SELECT {3}.{1} FROM {4} WHERE {3}.id = {5})", use.alias, name,
                         compares, inner[0].alias, from,
                         dice_.percent(70) ? number(Schema::max_id) : use.alias + ".k");
    return fmt::format("{0}.{1} {2} (SELECT {3}({4}.{1}) FROM {5} WHERE {6})", use.alias, name, compares,
                       dice_.word({"MAX", "MIN", "COUNT", "AVG"}), inner[0].alias, from,
                       dice_.percent(60) ? filter : link(inner[0], use));
  }
  if (kind == 18)
    return fmt::format("({}EXISTS (SELECT 1 FROM {} WHERE {} AND {}))", negation, from, link(inner[0], use),
                       filter);
  return fmt::format("{0}.{1} {2}IN (SELECT {3}.{1} FROM {4} WHERE {5})", use.alias,
                     dice_.word({"id", "k", "c0"}), negation, inner[0].alias, from, filter);
}

std::string ComputableMaker::rows(Uses& uses) {
  std::string sql = "FROM " + add_use(uses);
  while (uses.size() < 3 && dice_.percent(30)) {
    const Use earlier = dice_.among(uses);
    sql += dice_.word({" JOIN ", " LEFT JOIN "});
    sql += add_use(uses);
    sql += " ON " + link(uses.back(), earlier);
    if (dice_.percent(25)) sql += " AND " + test(uses);
  }
  for (const char* word = " WHERE "; dice_.percent(word[1] == 'W' ? 88 : 25); word = " AND ")
    sql += word + test(uses);
  return sql;
}

std::string ComputableMaker::value(const Uses& uses) {
  std::string first = column(uses), second = column(uses);
  if (dice_.percent(80)) return first;
  if (dice_.percent(40)) return amount(uses);
  if (dice_.percent(85))
    return fmt::format(fmt::runtime(dice_.word({"{0} + {1}",
                                                "{0} * {1}",
                                                "{0} - 1.5",
                                                "-{0}",
                                                "ABS({0})",
                                                "{0} DIV 2",
                                                "COALESCE({0}, 0)",
                                                "IFNULL({0}, 'x')",
                                                "UPPER({0})",
                                                "LENGTH({0})",
                                                "DATE({0})",
                                                "YEAR({0})",
                                                "MONTH({0})",
                                                "({0} = {1})",
                                                "({0} IS NULL)",
                                                "CAST({0} AS SIGNED)",
                                                "CAST({0} AS DECIMAL(12,3))",
                                                "7",
                                                "'x'",
                                                "NULL"})),
                       first, second);
  Uses inner;
  const std::string from = add_use(inner), what = figure(dice_.percent(10) ? uses : inner);
  return fmt::format("(SELECT {} FROM {} WHERE {})", what, from, link(inner[0], uses[0]));
}

// A number that is chosen, divided or rounded.
std::string ComputableMaker::amount(const Uses& uses, int depth) {
  const auto part = [&] {
    if (depth < 2 && dice_.percent(15)) return amount(uses, depth + 1);
    if (dice_.percent(25))
      return constant(dice_.word({"0", "1", "3", "-7", "0.5", "100.0", "1.2345", "NULL"}));
    const SampleTable& table = *uses.front().table;
    const std::size_t index = dice_.below(Schema::typed_columns);
    return uses.front().alias + (table.types[index].family == SampleType::Family::number
                                     ? fmt::format(".c{}", index)
                                     : "." + std::string(dice_.word({"id", "k"})));
  };
  const std::string first = part(), second = part(), condition = test(uses), key = uses.back().alias + ".k";
  return fmt::format(
      fmt::runtime(dice_.word({"CASE WHEN {2} THEN {0} ELSE {1} END", "CASE WHEN {2} THEN {0} END",
                               "CASE WHEN {2} THEN 1 ELSE 0 END",
                               "CASE {3} WHEN 1 THEN {0} WHEN 2 THEN {1} ELSE 0 END", "IF({2}, {0}, {1})",
                               "NULLIF({3}, {0})", "({0} / {1})", "({0} / {3})", "({0} / 3)",
                               "({0} / NULLIF({3}, 1))", "ROUND({0})", "ROUND({0}, 1)", "ROUND({0} / 7, 2)",
                               "COALESCE({0} * {3}, 0)", "({0} - {1} + {3})"})),
      first, second, condition, key);
}

std::string ComputableMaker::aggregate(const Uses& uses) {
  const std::string argument = dice_.percent(65)   ? column(uses)
                               : dice_.percent(80) ? amount(uses)
                                                   : fmt::format("{0}.k * {0}.c0", uses[0].alias);
  return fmt::format(
      fmt::runtime(dice_.word({"COUNT(*)", "COUNT({})", "COUNT(DISTINCT {})", "SUM({})", "AVG({})", "AVG({})",
                               "MIN({})", "MAX({})", "COALESCE(SUM({}), 0)"})),
      argument);
}

// An aggregate, or what a report makes of some.
std::string ComputableMaker::figure(const Uses& uses) {
  std::string first = aggregate(uses);
  if (dice_.percent(60)) return first;
  const std::string second = aggregate(uses),
                    number = dice_.percent(50) ? amount(uses)
                                               : dice_.among(uses).alias + dice_.word({".id", ".k"});
  return fmt::format(fmt::runtime(dice_.word(
                         {"ROUND({0})", "ROUND(AVG({2}), 1)", "ROUND(AVG({2}), 3)", "IFNULL(AVG({2}), 0)",
                          "COALESCE(ROUND(AVG({2}), 2), 0)", "{0} / COUNT(*)", "SUM({2}) / {1}",
                          "ROUND(100 * SUM({2}) / NULLIF(COUNT({2}), 0), 1)", "AVG({2}) * 100", "{0} - {1}",
                          "CASE WHEN COUNT(*) = 0 THEN 0 ELSE SUM({2}) / COUNT(*) END",
                          "IF(AVG({2}) > 2.5, {0}, 0)", "(AVG({2}) = {0})"})),
                     first, second, number);
}

std::string ComputableMaker::limit() {
  if (dice_.percent(50)) return "";
  const std::string count = number(5);
  return " LIMIT " + count + (dice_.percent(30) ? " OFFSET " + number(3) : "");
}

std::string ComputableMaker::listing() {
  Uses uses;
  const std::string from = rows(uses);
  std::vector<std::string> items(dice_.roll(3)), keys(dice_.below(3));
  for (std::string& item : items) item = value(uses);
  const std::string option =
      dice_.percent(12) ? dice_.word({"DISTINCT ", "DISTINCT ", "SQL_CALC_FOUND_ROWS "}) : "";
  for (std::string& key : keys)
    key = option.starts_with('D') || dice_.percent(15) ? std::to_string(dice_.roll(items.size()))
                                                       : column(uses);
  if (!option.starts_with('D') && dice_.percent(keys.empty() ? 30 : 70))
    for (const Use& use : uses) keys.push_back(use.alias + ".id");
  for (std::string& key : keys) key += dice_.word({"", " DESC"});
  return fmt::format("SELECT {}{} {}{}{}{}", option, fmt::join(items, ", "), from,
                     keys.empty() ? "" : " ORDER BY ", fmt::join(keys, ", "), limit());
}

std::string ComputableMaker::summary() {
  Uses uses;
  const std::string from = rows(uses), first = figure(uses), second = figure(uses);
  if (dice_.percent(45)) return fmt::format("SELECT {}, {} {}", first, second, from);
  const std::string key = dice_.percent(40) ? uses[0].alias + ".k" : value(uses),
                    by = dice_.word({"1", "g", "g"});
  const std::string having = dice_.percent(75)
                                 ? ""
                                 : fmt::format(" HAVING {} {} {}",
                                               dice_.percent(40)   ? "COUNT(*)"
                                               : dice_.percent(50) ? "total"
                                                                   : second,
                                               dice_.word({">", ">", "<=", "="}),
                                               constant(values_.word({"1", "2", "2.5", "3.3333", "7"})));
  const std::string order = dice_.word({" ORDER BY 1", " ORDER BY 1 DESC", " ORDER BY total DESC, 1", ""});
  // This has the server find the groups by sorting, as COUNT(DISTINCT) does.
  const std::string option = dice_.percent(15) ? "SQL_BIG_RESULT " : "";
  return fmt::format("SELECT {}{} AS grouped, {} AS total {} GROUP BY {}{}{}{}", option, key, first, from,
                     by == "1" ? by : key, having, order, limit());
}

SampleRead ComputableMaker::read() {
  Uses uses;
  const std::size_t kind = dice_.below(40);
  const std::string sql = kind == 0 ? "SELECT EXISTS (SELECT 1 " + rows(uses) + ") AS found"
                          : kind < 3
                              ? "SELECT COUNT(*) FROM (" + (kind == 1 ? listing() : summary()) + ") counted"
                          : kind < 24 ? listing()
                                      : summary();
  return make_read(sql, dice_.percent(40), true);
}

}  // namespace rowstash::test
