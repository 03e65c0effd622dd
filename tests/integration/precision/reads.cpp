#include "reads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace rowstash::test {
namespace {

constexpr char constant_start = '\1', constant_end = '\2';
constexpr const char* source_columns = "id, k, c0, c1, c2, c3, c4, note, until, g";

std::optional<Parameter> parameter_for(const std::string& literal) {
  if (literal == "NULL") return nullptr;
  if (literal.starts_with('\'') && literal.find('\'', 1) == literal.size() - 1)
    return literal.substr(1, literal.size() - 2);
  const auto is_read = [&](auto& number) {
    const auto [end, error] = std::from_chars(literal.data(), literal.data() + literal.size(), number);
    return error == std::errc{} && end == literal.data() + literal.size();
  };
  if (std::int64_t integer = 0; is_read(integer)) return integer;
  if (double real = 0; is_read(real)) return real;
  return std::nullopt;
}

}  // namespace

std::string constant(const std::string& literal) {
  return constant_start + literal + constant_end;
}

SampleRead make_read(const std::string& marked, bool prepared, bool is_ordered) {
  SampleRead read{.is_ordered = is_ordered};
  std::vector<Parameter> parameters;
  std::size_t done = 0;
  for (std::size_t start = 0; (start = marked.find(constant_start, done)) != std::string::npos;) {
    read.sql += marked.substr(done, start - done);
    done = marked.find(constant_end, start) + 1;
    const std::string literal = marked.substr(start + 1, done - start - 2);
    const auto parameter = prepared ? parameter_for(literal) : std::nullopt;
    read.sql += parameter ? "?" : literal;
    if (parameter) parameters.push_back(*parameter);
  }
  read.sql += marked.substr(done);
  if (prepared) read.parameters = std::move(parameters);
  return read;
}

std::string ReadMaker::literal_for(const SampleType& type) {
  return constant(values_.percent(3) ? "NULL" : values_.among(values_.percent(15) ? type.near : type.values));
}

ConditionMaker ReadMaker::conditions_on(const Source& source) {
  std::vector<SampleColumn> columns;
  for (const SampleType& type : source.table->types)
    columns.push_back({fmt::format("{}.c{}", source.alias, columns.size()), &type});
  return {std::move(columns), schema_.flavor, dice_, values_};
}

// Those that the table gives have operands that suit each other. The others mix all types.
std::string ReadMaker::typed_test(const Source& source) {
  if (const std::size_t kind = dice_.below(10); kind < 6) {
    ConditionMaker maker = conditions_on(source);
    const auto made = kind == 0 ? maker.unlisted() : maker.listed(dice_.among(listed_operations()));
    if (made) return fmt::format("({}({}))", dice_.word({"", "", "NOT "}), *made);
  }
  const std::size_t index = dice_.below(Schema::typed_columns);
  const SampleType& type = source.table->types[index];
  const std::string name = fmt::format("{}.c{}", source.alias, index), first = literal_for(type),
                    second = literal_for(type);
  const std::string sign = dice_.word({"=", "=", "=", "<>", "<", "<=", ">", ">=", "<=>"}),
                    negation = dice_.word({"", "", "NOT "});
  const bool is_text = type.family == SampleType::Family::text;
  switch (dice_.below(14)) {
    case 0:
      return fmt::format("{} {}IN ({}, {})", name, negation, first, second);
    case 1:
      return fmt::format("{} {}BETWEEN {} AND {}", name, negation, first, second);
    case 2:
      return fmt::format("{} IS {}NULL", name, negation);
    case 3:
      return fmt::format("{} {} {}", first, sign, name);
    case 4:
      return fmt::format("{}({}, {}) {} {}", dice_.word({"COALESCE", "IFNULL", "NULLIF"}), name, first, sign,
                         second);
    case 5:
      if (is_text)
        return fmt::format("{} {}LIKE {}", name, negation,
                           constant(values_.word({"'a%'", "'_'", "'%b'", "'A'", "'a_'", "'%'"})));
      return fmt::format("({} {} {}) IS {}{}", name, sign, first, negation,
                         dice_.word({"TRUE", "FALSE", "NULL"}));
    case 6:
      if (is_text)
        return fmt::format("{}({}) {} {}", dice_.word({"LOWER", "UPPER", "TRIM", "CONCAT"}), name, sign,
                           first);
      if (type.family == SampleType::Family::temporal)
        return fmt::format("DATE({}) {} {}", name, sign, first);
      return fmt::format("{} {} {}.k {} {}", name, dice_.word({"+", "-", "*", "/", "%", "DIV", "&"}),
                         source.alias, sign, first);
    case 7:
      return fmt::format("({}.k, {}) = ({}, {})", source.alias, name,
                         constant(std::to_string(values_.roll(4))), first);
    default:
      return fmt::format("{} {} {}", name, sign, first);
  }
}

std::string ReadMaker::subquery_test(const Source& source) {
  ++nesting_;
  const Source inner = this->source();
  const std::string filter = condition({inner}, 1), negation = dice_.word({"", "NOT "});
  const std::string name = dice_.word({"id", "k", "c0", "c1"});
  --nesting_;
  const std::string tail = fmt::format("FROM {} WHERE {}", inner.sql, filter);
  switch (dice_.below(4)) {
    case 0:
      return fmt::format("{}.{} {}IN (SELECT {}.{} {})", source.alias, name, negation, inner.alias, name,
                         tail);
    case 1:
      return fmt::format("({}EXISTS (SELECT {} {} AND {}))", negation, dice_.word({"1", "*"}), tail,
                         link(source, inner));
    case 2:
      return fmt::format("{}.k {} (SELECT {}.k {})", source.alias, dice_.word({"> ALL", "= ANY", "<= ANY"}),
                         inner.alias, tail);
    default:
      return fmt::format("{}.k >= (SELECT COUNT(*) {} AND {})", source.alias, tail, link(source, inner));
  }
}

std::string ReadMaker::condition(const Sources& sources, int depth) {
  const Source& source = dice_.among(sources);
  const std::size_t kind = dice_.below(depth < 2 ? 20 : 14);
  if (kind < 8) return typed_test(source);
  if (kind < 11)
    return fmt::format("{}.{} {} {}", source.alias, dice_.word({"k", "k", "g"}),
                       dice_.word({"=", "=", "<", ">=", "<>"}), constant(std::to_string(values_.roll(4))));
  if (kind == 11 && dice_.percent(50)) {
    const auto some_id = [&] { return constant(std::to_string(values_.roll(3) * 2)); };
    const std::string first = some_id(), second = some_id();
    return fmt::format("{}.id {}IN ({}, {}, {})", source.alias, dice_.word({"", "", "NOT "}), first, second,
                       some_id());
  }
  if (kind < 13)
    return fmt::format("{}.id {} {}", source.alias, dice_.word({"=", "=", "<", ">"}),
                       constant(std::to_string(values_.roll(Schema::max_id))));
  if (kind < 14) return nesting_ == 0 ? subquery_test(source) : source.alias + ".id IS NOT NULL";
  const std::string left = condition(sources, depth + 1);
  if (kind < 15) return fmt::format("(NOT ({}))", left);
  return fmt::format("({} {} {})", left, dice_.word({"AND", "AND", "AND", "OR", "OR", "XOR"}),
                     condition(sources, depth + 1));
}

std::string ReadMaker::where(const Sources& sources) {
  return dice_.percent(15) ? "" : " WHERE " + condition(sources);
}

std::string ReadMaker::link(const Source& left, const Source& right) {
  if (dice_.percent(50))
    return fmt::format("{}.{} = {}.{}", right.alias, dice_.word({"id", "k"}), left.alias,
                       dice_.word({"id", "k"}));
  return fmt::format("{0}.c{1} {2} {3}.c{1}", right.alias, dice_.below(Schema::typed_columns),
                     dice_.word({"=", "=", "=", "<=>", "<"}), left.alias);
}

// Each keeps `id` unique, which is what makes every order a total one.
std::string ReadMaker::rows_of(const SampleTable& table) {
  ++nesting_;
  const Sources own = {{&table, table.name, table.name}};
  const std::string filter = where(own), typed = fmt::format("c{}", dice_.below(Schema::typed_columns));
  --nesting_;
  const std::string rows = fmt::format("SELECT {} FROM {}", source_columns, table.name);
  switch (dice_.below(8)) {
    case 0:
      return fmt::format("{}{} ORDER BY {}, id LIMIT {}", rows, filter,
                         dice_.word({"k", "until DESC", typed.c_str()}), dice_.roll(8));
    case 1:
      return fmt::format("SELECT id, {} AS k, c0, c1, c2, c3, c4, note, until, g FROM {}{}",
                         dice_.word({"k + 1", "COALESCE(g, 1)", "2", "COUNT(*) OVER (PARTITION BY k)",
                                     "ROW_NUMBER() OVER (ORDER BY id)"}),
                         table.name, filter);
    case 2:
      return fmt::format("{0} WHERE id < 6 UNION ALL {0} WHERE id >= 6 AND k > 1", rows);
    case 3:
      return fmt::format("SELECT k AS g, id, g AS k, c0, c1, c2, c3, c4, note, until FROM {}{}", table.name,
                         filter);
    default:
      return rows + filter;
  }
}

std::string ReadMaker::view_of(const SampleTable& table) {
  return make_read(fmt::format("CREATE VIEW {}_view AS {}", table.name, rows_of(table)), false, false).sql;
}

ReadMaker::Source ReadMaker::source() {
  const SampleTable& table = dice_.among(schema_.tables);
  const std::string alias = fmt::format("t{}", ++aliases_);
  const std::size_t kind = dice_.below(10);
  if (kind == 0) return {&table, alias, fmt::format("({}) {}", rows_of(table), alias)};
  if (kind == 1) return {&table, alias, fmt::format("{}_view {}", table.name, alias)};
  if (kind > 2) return {&table, alias, fmt::format("{} {}", table.name, alias)};
  common_tables_.push_back(fmt::format("{} AS ({})", alias, rows_of(table)));
  return {&table, alias, alias};
}

std::string ReadMaker::from(Sources& sources) {
  sources = {source()};
  std::string sql = sources[0].sql;
  while (sources.size() < 3 && dice_.percent(sources.size() == 1 ? 45 : 20)) {
    const Source next = source(), earlier = dice_.among(sources);
    const std::string join =
        dice_.word({"JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "STRAIGHT_JOIN", "CROSS JOIN"});
    sources.push_back(next);
    if (sources.size() == 2 && join != "STRAIGHT_JOIN" && dice_.percent(15))
      return sql + fmt::format(" {} {} USING ({})", join, next.sql, dice_.word({"id", "k", "c0", "k, c1"}));
    if (sources.size() == 2 && dice_.percent(5))
      return sql + fmt::format(" NATURAL {}JOIN (SELECT id, k FROM {}) {}", dice_.word({"", "LEFT "}),
                               next.table->name, (sources.pop_back(), next.alias));
    if (join == "CROSS JOIN" && dice_.percent(50)) return sql + ", " + next.sql;
    sql += fmt::format(" {} {} ON {}", join, next.sql, link(earlier, next));
    if (dice_.percent(35)) sql += " AND " + condition(sources, 1);
  }
  return sql;
}

std::string ReadMaker::column(const Sources& sources) {
  return dice_.among(sources).alias + '.' +
         dice_.word({"id", "k", "c0", "c1", "c2", "c3", "c4", "until", "g"});
}

std::string ReadMaker::item(const Sources& sources) {
  const Source& outer = dice_.among(sources);
  switch (dice_.below(24)) {
    case 0:
      return outer.alias + ".*";
    case 1:
      return fmt::format("CONCAT({0}.note, {0}.k)", outer.alias);
    case 2:
      return fmt::format("CASE WHEN {} THEN {}.note END AS chosen", typed_test(outer), outer.alias);
    case 3: {
      const Source inner = source();
      return fmt::format("(SELECT MAX({}.note) FROM {} WHERE {}) AS latest", inner.alias, inner.sql,
                         link(outer, inner));
    }
    case 4:
      return fmt::format("{} OVER (PARTITION BY {}.k)", dice_.word({"COUNT(*)", "SUM(1)"}), outer.alias);
    case 5:
      return dice_.percent(50) ? fmt::format("count_of({}.k)", outer.alias) : outer.alias + ".note";
    default:
      return dice_.percent(25) ? outer.alias + ".note" : column(sources);
  }
}

// It ends in every id, so it leaves no ties. Most of its keys are added to the select list.
std::string ReadMaker::order(const Sources& sources, std::string& items) {
  std::vector<std::string> keys;
  for (std::size_t i = dice_.below(3); i > 0; --i) keys.push_back(column(sources));
  for (const Source& source : sources) keys.push_back(source.alias + ".id");
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (dice_.percent(80)) {
      items += fmt::format(", {} AS key{}", keys[i], i);
      if (dice_.percent(30)) keys[i] = fmt::format("key{}", i);
    }
    keys[i] += dice_.word({"", " DESC"});
  }
  is_ordered_ = true;
  return fmt::format(" ORDER BY {}", fmt::join(keys, ", "));
}

std::string ReadMaker::limit() {
  const std::string count = constant(std::to_string(values_.roll(5))),
                    offset = constant(std::to_string(values_.below(4)));
  return " LIMIT " + (dice_.percent(70)   ? count
                      : dice_.percent(50) ? offset + ", " + count
                                          : count + " OFFSET " + offset);
}

std::string ReadMaker::listing() {
  Sources sources;
  const std::string tables = from(sources);
  std::string items = dice_.percent(60) ? sources[0].alias + ".id" : item(sources), tail = where(sources);
  for (std::size_t i = dice_.roll(3); i > 0; --i) items += ", " + item(sources);
  if (dice_.percent(60)) {
    tail += order(sources, items);
    if (dice_.percent(85)) tail += limit();
  }
  return fmt::format("SELECT {} FROM {}{}", items, tables, tail);
}

// It shows no text that it groups by, since any of the spellings in a group may stand for it.
std::string ReadMaker::summary() {
  Sources sources;
  const std::string tables = from(sources), rows = "FROM " + tables + where(sources);
  const std::string key = dice_.among(sources).alias + ".k", any = column(sources),
                    id = sources[0].alias + ".id";
  switch (dice_.below(6)) {
    case 0:
      return fmt::format("SELECT COUNT(*), COUNT({}), SUM({}), MAX({}) {}", any, key, id, rows);
    case 1:
      return fmt::format("SELECT COUNT(*) AS n, MIN({}) {} GROUP BY {}{}", id, rows, any,
                         dice_.word({"", " HAVING n > 1"}));
    case 2:
      return fmt::format("SELECT {0}, COUNT({1}) {2} GROUP BY {0} WITH ROLLUP", key, any, rows);
    case 3:
      is_ordered_ = true;
      return fmt::format("SELECT DISTINCT {0} {1} ORDER BY 1 DESC{2}", key, rows, limit());
    case 4:
      is_ordered_ = true;
      return fmt::format("SELECT {0}, COUNT(*) AS n {1} GROUP BY {0} ORDER BY {2}1{3}", id, rows,
                         dice_.word({"", "n DESC, "}), limit());
    default:
      return fmt::format("SELECT {0}, GROUP_CONCAT({1} ORDER BY {1}) {2} GROUP BY {0}", key, id, rows);
  }
}

std::string ReadMaker::set_operation() {
  const auto part = [&] {
    const Sources one = {source()};
    const std::string rows =
        fmt::format("SELECT {0}.id, {0}.k FROM {1}{2}", one[0].alias, one[0].sql, where(one));
    return dice_.percent(25) ? fmt::format("({} ORDER BY 2, 1{})", rows, limit()) : rows;
  };
  std::string sql = part();
  sql += dice_.word({" UNION ", " UNION ALL ", " UNION ALL ", " EXCEPT ", " INTERSECT "});
  sql += part();
  is_ordered_ = dice_.percent(50);
  return is_ordered_ ? sql + " ORDER BY k, id" + limit() : sql;
}

std::string ReadMaker::unexpired() {
  const Sources one = {source()};
  std::string items = one[0].alias + dice_.word({".until", ".until", ".*", ".note"});
  const std::string other = condition(one, 2), tail = dice_.percent(30) ? order(one, items) + " LIMIT 2" : "";
  return fmt::format("SELECT {} FROM {} WHERE {} {} {}.until {} {}{}", items, one[0].sql, other,
                     dice_.word({"AND", "AND", "AND", "OR"}), one[0].alias, dice_.word({">", ">", ">=", "<"}),
                     constant(Schema::instant(values_)), tail);
}

std::string ReadMaker::partnered() {
  const Sources outer = {source()};
  const std::string key = dice_.word({"id", "k", "k", "c0"});
  ++nesting_;
  const Source inner = source();
  const std::string filter = condition({inner}, 1);
  --nesting_;
  std::string items = outer[0].alias + '.' + key;
  const std::string tail = dice_.percent(50) ? order(outer, items) + (dice_.percent(50) ? limit() : "") : "";
  const char* const test = dice_.percent(50) ? "{0}.{1} IN (SELECT {2}.{1} FROM {3} WHERE {4})"
                                             : "EXISTS (SELECT 1 FROM {3} WHERE {2}.{1} = {0}.{1} AND {4})";
  return fmt::format("SELECT {} FROM {} WHERE {}{}", items, outer[0].sql,
                     fmt::format(fmt::runtime(test), outer[0].alias, key, inner.alias, inner.sql, filter),
                     tail);
}

std::string ReadMaker::side_read() {
  const std::string id = constant(std::to_string(values_.roll(Schema::max_id))),
                    code = constant(Schema::code(values_));
  const std::string search =
      fmt::format("MATCH (body) AGAINST ({} IN BOOLEAN MODE)",
                  constant(values_.word({"'+wool'", "'wool -socks'", "'st*'", "'lamp socks'"})));
  switch (dice_.below(8)) {
    case 0:
      return "SELECT n, code FROM parts WHERE a_id " + dice_.word({"= ", "= ", "< ", "<> "}) + id;
    case 1:
      return "SELECT COUNT(*) FROM " +
             dice_.word({"parts WHERE a_id IS NULL", "labels WHERE code IS NULL", "labels"});
    case 2:
      return "SELECT n, code FROM labels WHERE " +
             dice_.word({"code = ", "code = ", "code > ", "code LIKE BINARY ",
                         "FIND_IN_SET(code, 'c1,c2') OR code = "}) +
             code;
    case 3:
      return "SELECT p.n, l.n FROM parts p LEFT JOIN labels l ON l.code = p.code WHERE p.a_id = " + id;
    case 4:
      return "SELECT a.id, p.n FROM a JOIN parts p ON p.a_id = a.id WHERE a.k = " +
             constant(std::to_string(values_.roll(4)));
    case 5:
      return "SELECT COUNT(*) FROM texts WHERE " + search;
    case 6:
      return "SELECT id, k FROM b WHERE k = 1 AND id >= " + id;
    default:
      is_ordered_ = true;
      return fmt::format("SELECT n, k FROM texts WHERE n < {} AND {} ORDER BY n{}", id, search,
                         dice_.word({"", " LIMIT 2"}));
  }
}

SampleRead ReadMaker::read() {
  const std::size_t kind = dice_.below(48);
  std::string sql = kind < 25   ? listing()
                    : kind < 33 ? summary()
                    : kind < 36 ? set_operation()
                    : kind < 39 ? unexpired()
                    : kind < 42 ? partnered()
                    : kind < 47 ? side_read()
                                : "";
  if (sql.starts_with("SELECT ") && dice_.percent(4))
    sql.insert(7, ConditionMaker({}, schema_.flavor, dice_, values_).setting_hint());
  if (sql.empty())
    sql = "WITH RECURSIVE up AS (SELECT id, k FROM a WHERE id = " +
          constant(std::to_string(values_.roll(Schema::max_id))) +
          " UNION SELECT b.id, b.k FROM b JOIN up ON b.id = up.k) SELECT * FROM up";
  else if (!common_tables_.empty())
    sql = fmt::format("WITH {} {}", fmt::join(common_tables_, ", "), sql);
  return make_read(sql, dice_.percent(30), is_ordered_);
}

}  // namespace rowstash::test
