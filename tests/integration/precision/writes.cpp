#include "writes.hpp"

#include <fmt/format.h>

namespace rowstash::test {
namespace {

std::string random_assignment(Dice& dice, const SampleTable& table) {
  const std::size_t kind = dice.below(10), index = dice.below(Schema::typed_columns);
  if (kind == 0) return "idle = idle + 1";
  if (kind == 1) return "until = " + Schema::instant(dice);
  if (kind < 4) return fmt::format("note = 'note {}'", dice.below(1000));
  if (kind == 4) return fmt::format("k = {}", dice.roll(4));
  return fmt::format("c{} = {}", index, Schema::value(dice, table.types[index]));
}

std::string side_statement(Dice& dice) {
  const std::size_t n = dice.roll(Schema::max_id);
  const std::string table = dice.word({"parts", "labels", "texts"});
  switch (dice.below(6)) {
    case 0:
      return fmt::format("DELETE FROM {} WHERE n = {}", table, n);
    case 1:
      return fmt::format("UPDATE IGNORE parts SET code = {} WHERE n = {}", Schema::code(dice), n);
    case 2:
      return fmt::format("UPDATE texts SET {} WHERE n = {}",
                         dice.percent(50) ? "k = k % 4 + 1" : "body = " + Schema::words(dice), n);
    case 3:
      return fmt::format("DELETE FROM a WHERE id = {}", n);
    default:
      return Schema::side_row(dice, table, n);
  }
}

std::string random_statement(Dice& dice, const Schema& schema) {
  if (dice.percent(15)) return side_statement(dice);
  const SampleTable& table = dice.among(schema.tables);
  const std::size_t id = dice.roll(Schema::max_id), kind = dice.below(20);
  const std::string set = random_assignment(dice, table);
  const std::string row =
      fmt::format("INTO {} ({}) VALUES {}", table.name, Schema::stored_columns, Schema::row(dice, table, id));
  if (kind < 2) return fmt::format("DELETE FROM {} WHERE id = {}", table.name, id);
  if (kind < 5) return "INSERT IGNORE " + row;
  if (kind == 5) return "REPLACE " + row;
  if (kind == 6) return fmt::format("INSERT {} ON DUPLICATE KEY UPDATE {}", row, set);
  if (kind == 7)
    return fmt::format("UPDATE IGNORE {} SET id = {} WHERE id = {}", table.name, dice.roll(Schema::max_id),
                       id);
  if (kind == 8) return fmt::format("UPDATE {} SET {} WHERE k = {}", table.name, set, dice.roll(4));
  const std::string more = kind < 11 ? ", " + random_assignment(dice, table) : "";
  return fmt::format("UPDATE {} SET {}{} WHERE id = {}", table.name, set, more, id);
}

}  // namespace

std::string random_write(Dice& dice, const Schema& schema) {
  std::string sql = random_statement(dice, schema);
  const std::size_t kind = dice.below(40);
  if (kind == 0)
    return fmt::format("SET binlog_row_image = {}; {}; SET binlog_row_image = FULL",
                       dice.word({"MINIMAL", "NOBLOB"}), sql);
  if (kind > 5) return sql;
  const std::string second = random_statement(dice, schema);
  // MariaDB's full-text index does not follow such a rollback, and then contradicts its table.
  const bool may_undo = schema.flavor == Flavor::mysql || second.find(" texts ") == std::string::npos;
  sql += kind == 1 && may_undo ? "; SAVEPOINT s; " + second + "; ROLLBACK TO s" : "; " + second;
  return fmt::format("BEGIN; {}; {}", sql, kind == 2 ? "ROLLBACK" : "COMMIT");
}

Trial trial_of(std::size_t rule, Dice& dice, const Schema& schema) {
  const SampleTable& table = schema.tables[1];
  const std::size_t index = dice.below(Schema::typed_columns);
  const std::string typed = fmt::format("c{}", index);
  const std::string test = fmt::format("{} {} {}", typed, dice.word({"<", ">=", "<>"}),
                                       constant(dice.among(table.types[index].values)));
  const std::string moves = "UPDATE b SET k = k % 4 + 1 WHERE ", link = dice.word({"id", typed.c_str()});
  const bool prepared = dice.percent(30);
  const auto trial = [&](const std::string& read, const std::string& write) -> Trial {
    return {[made = make_read(read, prepared, false)](std::size_t) { return made; },
            make_read(write, false, false).sql};
  };
  switch (rule) {
    case 0:
      return trial(fmt::format("SELECT k, COUNT({}) FROM b GROUP BY k", typed),
                   "UPDATE b SET idle = idle + 1 LIMIT 2");
    case 1:
      return trial("SELECT SUM(k) FROM b WHERE " + test, moves + "(" + test + ") IS NOT TRUE LIMIT 1");
    case 2:
      return trial(fmt::format("SELECT {0}, k, id FROM b ORDER BY {0}, k, id LIMIT 2", typed),
                   fmt::format("{}TRUE ORDER BY {} DESC, k DESC, id DESC LIMIT 1", moves, typed));
    case 3:
      return trial(fmt::format("SELECT id, note, {} FROM b WHERE CRC32(id) % 2 = 0", typed),
                   "UPDATE b SET note = LEFT(MD5(note), 9) WHERE CRC32(id) % 2 = 1 LIMIT 1");
    case 4:
      return trial(
          fmt::format("SELECT SUM(b.k) FROM a JOIN b ON b.{0} = a.{0} WHERE a.k = 1", link),
          fmt::format(
              "{0}{1} IS NOT NULL AND NOT EXISTS (SELECT 1 FROM a WHERE a.k = 1 AND a.{1} = b.{1}) LIMIT 1",
              moves, link));
    case 5:
      return trial("SELECT id, k FROM a WHERE k IN (SELECT k FROM b WHERE idle = 1) ORDER BY id",
                   "UPDATE b SET idle = 1 WHERE k = (SELECT * FROM (SELECT MIN(k) FROM b) least) AND idle <> "
                   "1 LIMIT 1");
    case 6:
      return trial("SELECT COUNT(*) FROM parts WHERE a_id = 99",
                   "UPDATE a SET id = id + 100 WHERE id = (SELECT * FROM (SELECT MIN(a_id) FROM parts) "
                   "least) AND id < 100;"
                   "UPDATE a SET id = id - 100 WHERE id > 100");
    case 7:
      return trial("SELECT n FROM texts WHERE MATCH (body) AGAINST (" + constant("'+wool'") +
                       " IN BOOLEAN MODE) ORDER BY n",
                   "UPDATE texts SET k = k % 4 + 1 LIMIT 1");
    case 8:
      return {[=](std::size_t step) {
                std::vector<std::string> ids = {constant("1"), constant("2"), constant("3"), constant("4"),
                                                constant("10")};
                std::rotate(ids.begin(), ids.begin() + static_cast<std::ptrdiff_t>(step), ids.end());
                return make_read(fmt::format("SELECT id, k FROM b WHERE id IN ({})", fmt::join(ids, ", ")),
                                 prepared, false);
              },
              "UPDATE b SET idle = idle + 1 LIMIT 1"};
    case 9:
      return {[=](std::size_t step) {
                return make_read("SELECT id, k FROM b WHERE id > " + constant(std::to_string(1000 + step)),
                                 prepared, false);
              },
              "UPDATE b SET idle = idle + 1 LIMIT 1"};
    default: {
      const std::string read =
          fmt::format("SELECT id, until, {} FROM b WHERE k = {} AND until > ", typed, dice.roll(4));
      return {[=](std::size_t step) {
                return make_read(read + constant(fmt::format("'2029-12-31 23:59:59.{:06}'", step)), prepared,
                                 false);
              },
              "UPDATE b SET idle = idle + 1 LIMIT 1"};
    }
  }
}

}  // namespace rowstash::test
