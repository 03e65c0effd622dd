#include "conditions.hpp"

#include <fmt/format.h>

#include <map>
#include <sstream>

#include "reads.hpp"
#include "sql/text.hpp"

namespace rowstash::test {
namespace {

namespace types = sql::types;
using Form = sql::Operation::Form;

sql::Types type_of_sample(const SampleType& type) {
  const std::string declared = sql::lower(type.declaration);
  const std::size_t collate = declared.find(" collate ");
  if (collate != std::string::npos)
    return sql::type_of(sql::ColumnType(declared, declared.substr(collate + 9)));
  return sql::type_of(sql::ColumnType(declared, declared.ends_with("text") ? "utf8mb4_general_ci" : ""));
}

sql::Types type_of_literal(const std::string& literal) {
  if (literal.starts_with("DATE ") || literal.starts_with("TIMESTAMP ")) return types::date;
  if (literal.starts_with("TIME ")) return types::time;
  if (literal.starts_with("x'") || literal.starts_with("0x") || literal.starts_with("_binary"))
    return types::binary;
  return literal.ends_with('\'') ? types::text : sql::type_of(sql::Value::parse_number(literal));
}

/// A constant that only the server can evaluate, for each name among the table's probed rows.
const std::string& probed_example(const std::string& name) {
  static const std::map<std::string, std::string> examples = {
      {"interval", "'2024-03-01' - INTERVAL '12:0' HOUR_MINUTE"},
      {"date_add", "DATE_ADD('2024-01-31', INTERVAL 1 MONTH)"},
      {"date_sub", "DATE_SUB(DATE '2024-03-31', INTERVAL 1 MONTH)"},
      {"adddate", "ADDDATE('2024-02-28 12:00:00', 1)"},
      {"subdate", "SUBDATE('2024-02-29 12:00:01', INTERVAL 0.5 SECOND)"},
      {"date", "DATE('2024-2-29 13:00')"},
      {"timestamp", "TIMESTAMP('2024-02-29', '12:00:00')"},
      {"last_day", "LAST_DAY('2024-02-03')"},
      {"from_unixtime", "FROM_UNIXTIME(1709208000)"},
      {"str_to_date", "STR_TO_DATE('29.2.2024', '%d.%m.%Y')"},
      {"as_date", "CAST('2024-02-29 12:00:00' AS DATE)"},
      {"as_datetime", "CAST(20240229120000 AS DATETIME)"},
      {"+", "FLOOR(1.5) + 1"},
      {"-", "-FLOOR(1.5)"},
      {"*", "FLOOR(2.5) * 5"},
      {"div", "2.5 DIV 2"},
      {"%", "CRC32('a') % 3"},
      {"floor", "FLOOR(-0.5)"},
      {"round", "ROUND(14, -1)"},
      {"unix_timestamp", "UNIX_TIMESTAMP('2024-02-29 12:00:00')"},
      {"to_days", "TO_DAYS('0001-01-01')"},
      {"datediff", "DATEDIFF('2024-03-01', '2024-02-28')"},
      {"crc32", "CRC32('')"},
      {"inet_aton", "INET_ATON('0.0.0.10')"},
      {"as_signed", "CAST('-1' AS SIGNED)"},
      {"as_unsigned", "CAST('18446744073709551615' AS UNSIGNED)"},
      {"concat", "CONCAT('A', 'b')"},
      {"lower", "LOWER(CONCAT('I'))"},
      {"upper", "UPPER(CONCAT('ch'))"},
      {"trim", "TRIM(' a ')"},
      {"left", "LEFT('a b', 2)"},
      {"substring", "SUBSTRING('101', 2)"},
      {"replace", "REPLACE('a+b', '+', '-')"},
      {"date_format", "DATE_FORMAT('2024-10-01', '%m')"},
      {"md5", "MD5(CONCAT('a'))"},
      {"sha1", "SHA1('a')"},
      {"sha2", "SHA2('a', 256)"},
      {"unhex", "UNHEX(CONCAT('61', '00'))"},
      {"inet6_aton", "INET6_ATON('97.98.0.0')"},
      {"uuid_to_bin", "UUID_TO_BIN('61626364-e89b-12d3-a456-426614174000')"}};
  return examples.at(name);
}

}  // namespace

const std::vector<ListedOperation>& listed_operations() {
  static const std::vector<ListedOperation> all = [] {
    std::vector<ListedOperation> found;
    for (const sql::Operation& row : sql::operations()) {
      std::istringstream names{std::string(row.names)};
      for (std::string name; names >> name;) found.push_back({&row, name});
    }
    return found;
  }();
  return all;
}

const SampleColumn* ConditionMaker::column_of(sql::Types types, const SampleColumn* other_than) {
  std::vector<const SampleColumn*> fitting;
  for (const SampleColumn& column : columns_)
    if ((type_of_sample(*column.type) & types) != 0 && &column != other_than) fitting.push_back(&column);
  return fitting.empty() ? nullptr : dice_.among(fitting);
}

// Most are near the column's values, where a mistake shows.
std::string ConditionMaker::constant_for(const SampleColumn& column, sql::Types types) {
  std::vector<std::string> fitting;
  const auto consider = [&](const std::string& literal) {
    if ((type_of_literal(literal) & types) != 0) fitting.push_back(literal);
  };
  for (const std::string& value : column.type->values) {
    consider(value);
    if ((type_of_literal(value) & types::number) != 0 && (types & types::number) == 0)
      consider('\'' + value + '\'');
  }
  if (fitting.empty() || values_.percent(20)) std::ranges::for_each(column.type->near, consider);
  if (fitting.empty()) std::ranges::for_each(std::vector<std::string>{"1", "2", "1.5", "'a'"}, consider);
  return constant(fitting.empty() ? "NULL" : values_.among(fitting));
}

std::string ConditionMaker::operand_for(const SampleColumn& column, sql::Types types) {
  const SampleColumn* other = dice_.percent(15) ? column_of(types, &column) : nullptr;
  return other != nullptr ? other->name : constant_for(column, types);
}

std::string ConditionMaker::sign() {
  return dice_.word({"=", "=", "<>", "<", "<=", ">", ">="});
}

std::string ConditionMaker::comparison(const ListedOperation& operation, const SampleColumn& column) {
  const sql::Types second = operation.row->second;
  std::vector<std::string> operands = {column.name, constant_for(column, second),
                                       constant_for(column, second)};
  if (operation.row->form == Form::column_list) {
    const SampleColumn* other = column_of(operation.row->first);
    operands[1] = (other != nullptr && dice_.percent(60) ? *other : column).name;
    if (dice_.percent(50)) std::swap(operands[0], operands[2]);
  }
  if (operation.name == "in") return fmt::format("{} IN ({}, {})", operands[0], operands[1], operands[2]);
  if (operation.name == "between")
    return fmt::format("{} BETWEEN {} AND {}", operands[0], operands[1], operands[2]);
  operands[1] = operand_for(column, second);
  if (dice_.percent(25)) std::swap(operands[0], operands[1]);
  return fmt::format("{} {} {}", operands[0], operation.name, operands[1]);
}

std::string ConditionMaker::function(const ListedOperation& operation, const SampleColumn& column) {
  const std::string& name = operation.name;
  const std::string compares = sign(), small = constant(values_.word({"0", "1", "2", "12", "29", "2024"}));
  if (operation.row->needs == sql::Operation::Needs::constants) {
    const std::string argument = constant(values_.word({"'61'", "'6100'", "'4142'", "10"}));
    return fmt::format("{} {} {}({})", column.name, compares, name, argument);
  }
  if (name == "find_in_set") {
    const std::string list = constant(values_.word({"'a,b'", "'A,,ab,10'", "'b ,1,i'", "'z,ch'", "''"}));
    return dice_.percent(50) ? fmt::format("FIND_IN_SET({}, {}) {} {}", column.name, list, compares, small)
                             : fmt::format("FIND_IN_SET({}, {})", constant_for(column), column.name);
  }
  if (name.starts_with("as_")) {
    const std::string type = name == "as_decimal"
                                 ? dice_.word({"DECIMAL(9, 2)", "DECIMAL(3, 0)", "DECIMAL(30, 1)"})
                             : name == "as_double" ? "DOUBLE"
                                                   : name.substr(3) + dice_.word({"", " INTEGER"});
    return fmt::format("CAST({} AS {}){} {} {}", column.name, type, dice_.word({"", "", " - 1"}), compares,
                       constant_for(column));
  }
  if (name == "round")
    return fmt::format(
        "ROUND({}{}) {} {}", column.name,
        operation.row->second != 0 ? ", " + constant(values_.word({"0", "1", "1", "5", "-1"})) : "", compares,
        constant_for(column));
  if (operation.row->second != 0) {
    const std::string other = dice_.percent(70) ? constant(values_.word({"1", "2", "3"}))
                                                : operand_for(column, operation.row->second);
    return fmt::format("({} {} {}) {} {}", column.name, name, other, compares, small);
  }
  const bool keeps_type = sql::among(name, "- abs date lower lcase upper ucase");
  return fmt::format("{}({}) {} {}", name, column.name, compares,
                     keeps_type       ? constant_for(column)
                     : name == "year" ? constant("2024")
                                      : small);
}

std::optional<std::string> ConditionMaker::listed(const ListedOperation& operation) {
  const sql::Operation& row = *operation.row;
  // A constant is compared with a column of its type, under a collation that is known.
  const bool is_constant = row.form == Form::probed || row.needs == sql::Operation::Needs::constants;
  const SampleColumn* column = column_of(
      is_constant && (row.first & types::string) != 0 ? row.first & (types::collated_text | types::binary)
      : row.form == Form::shift && dice_.percent(85)  ? types::date | types::timestamp
                                                      : row.first);
  if (column == nullptr || (operation.name == "uuid_to_bin" && flavor_ != Flavor::mysql)) return std::nullopt;
  const std::string& name = column->name;
  const std::string first = constant_for(*column, row.second), second = constant_for(*column, row.second);
  switch (row.form) {
    case Form::comparison:
    case Form::column_list:
      return comparison(operation, *column);
    case Form::constants: {
      const auto small = [&] { return constant(values_.word({"0", "1", "2"})); };
      const std::string subject = small(), low = small(), high = small();
      if (operation.name == "in") return fmt::format("{} IN ({}, {})", subject, low, high);
      if (operation.name == "between") return fmt::format("{} BETWEEN {} AND {}", subject, low, high);
      return fmt::format("{} {} {}", subject, operation.name, low);
    }
    case Form::row_list: {
      const std::string third = constant_for(*column, row.second);
      return fmt::format("({0}, {0}) IN (({1}, {1}), ({2}, {3}))", name, first, second, third);
    }
    case Form::like:
      return fmt::format(
          "{} LIKE {}", name,
          values_.percent(30) ? first : constant(values_.word({"'a%'", "'_'", "'%B'", "'a\\_'"})));
    case Form::null_test:
      return name + " IS NULL";
    case Form::truth:
      return dice_.percent(25) ? name : name + " IS " + operation.name;
    case Form::function:
    case Form::division:
      return function(operation, *column);
    case Form::choice: {
      const std::string other = operand_for(*column, row.first), near = constant_for(*column, row.first);
      const char* const form = operation.name == "if"         ? "IF({0} > {2}, {0}, {1})"
                               : operation.name == "nullif"   ? "NULLIF({0}, {1})"
                               : operation.name == "coalesce" ? "COALESCE({0} + 1, {1})"
                               : dice_.percent(50)
                                   ? "CASE {0} WHEN {2} THEN {1} WHEN {1} THEN 1 END"
                                   : "CASE WHEN {0} IS NULL THEN 0 WHEN {0} < {2} THEN {1} ELSE {0} END";
      return fmt::format("{} {} {}", fmt::format(fmt::runtime(form), name, other, near), sign(), near);
    }
    case Form::fallback:
      return fmt::format("{}({}, {}) {} {}", operation.name, name, first, sign(), second);
    case Form::shift: {
      const std::string start = constant_for(*column, row.first),
                        count = constant(values_.word({"0", "1", "1", "-1", "12", "3600"}));
      const char* const form = operation.name != "interval" ? "{0}({1}, INTERVAL {2} {3})"
                               : dice_.percent(50)          ? "{1} + INTERVAL {2} {3}"
                                                            : "{1} - INTERVAL {2} {3}";
      const std::string bound = fmt::format(fmt::runtime(form), operation.name, start, count,
                                            dice_.word({"SECOND", "MINUTE", "HOUR", "DAY", "DAY", "WEEK"}));
      return dice_.percent(80) ? fmt::format("{} {} {}", name, sign(), bound)
                               : fmt::format("{} BETWEEN {} AND {}", name, bound, start);
    }
    case Form::probed:
      return fmt::format("{} {} {}", name, sign(), probed_example(operation.name));
  }
  return std::nullopt;
}

std::optional<std::string> ConditionMaker::unlisted() {
  const std::size_t kind = dice_.below(10);
  // MariaDB's JSON is text, so only its other opaque types will do.
  const SampleColumn* column = column_of(kind == 0   ? types::opaque
                                         : kind == 1 ? types::other_text
                                         : kind < 4  ? types::collated_text
                                         : kind == 4 ? types::choice | types::set | types::year | types::time
                                                     : types::any & ~types::opaque);
  if (column == nullptr || (column->type->declaration == "JSON" && flavor_ == Flavor::mariadb))
    return std::nullopt;
  const std::string &name = column->name, compares = sign();
  const std::string first = constant_for(*column), second = constant_for(*column);
  switch (kind) {
    case 0:
    case 1:
      return fmt::format("{} {} {}", name, compares, first);
    case 2:
      return fmt::format("{} IN ('b', _utf8mb4 'A' COLLATE {})", name,
                         dice_.word({"utf8mb4_bin", "utf8mb4_general_ci"}));
    case 3: {
      const SampleColumn* other = column_of(types::binary | types::other_text);
      if (other == nullptr) return std::nullopt;
      return fmt::format(fmt::runtime(dice_.word({"{} IN ({}, {})", "{} BETWEEN {} AND {}"})), first, name,
                         other->name);
    }
    case 4:
      return fmt::format("({0}, {0}) IN (({1}, {1}), ({2}, {2}))", name, first, second);
    case 5:
      return fmt::format("({0}, {0}) {1} ({2}, {3})", name, dice_.word({"<", ">=", "<>", "<=>"}), first,
                         second);
    case 6:
      return fmt::format("{} {} {} (SELECT k FROM a WHERE k > {})", name, compares,
                         dice_.word({"ANY", "SOME", "ALL"}), constant(values_.word({"2", "9"})));
    case 7:
      return fmt::format("CAST({} AS {}) {} {}", name, dice_.word({"CHAR", "BINARY"}), compares, first);
    case 8:
      return fmt::format("{} {} CAST({} AS {})", name, compares, first,
                         dice_.word({"CHAR", "BINARY", "DECIMAL(9, 1)", "DOUBLE", "FLOAT"}));
    default:
      return fmt::format("{} {} {}", name, compares,
                         flavor_ == Flavor::mysql
                             ? dice_.word({"CAST('1' AS JSON)", "JSON_EXTRACT('[\"a\"]', '$[0]')"})
                             : dice_.word({"CAST('::1' AS INET6)", "IF(1, 'a', 2)",
                                           "CAST('123e4567-e89b-12d3-a456-426614174000' AS UUID)"}));
  }
}

std::string ConditionMaker::setting_hint() {
  return fmt::format("/*+ SET_VAR({}) */",
                     dice_.word({"time_zone = '+09:00'", "sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'",
                                 "div_precision_increment = 0"}));
}

}  // namespace rowstash::test
