// Takes away all that a read's footprint says cannot matter, and asks the server whether the result is the
// same.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <random>

#include "mysql/catalog_loader.hpp"
#include "policy/values.hpp"
#include "sql/analysis.hpp"
#include "sql/footprint_text.hpp"
#include "support/database.hpp"

namespace rowstash::sql {
namespace {

/// Random queries in which every table, view and derived table has the columns id, k and v. Their results do
/// not depend on the plan, but for the order of rows.
class NestedQueries {
 public:
  static constexpr int tables = 4;
  int views = 0;

  explicit NestedQueries(unsigned seed) : random_(seed) {}

  int below(int bound) { return static_cast<int>(random_() % static_cast<unsigned>(bound)); }
  std::string value() { return below(7) == 0 ? "NULL" : std::to_string(below(4)); }

  std::string statement() {
    aliases_ = 0;
    if (below(6) != 0) return query(2);
    const std::string common = query(1);
    has_common_table_ = true;
    std::string text = fmt::format("WITH c AS ({}) {}", common, query(1));
    has_common_table_ = false;
    return text;
  }

  std::string query(int depth) {
    std::string text = select(depth);
    if (below(6) == 0) {
      text += any({" UNION ", " UNION ALL ", " UNION ALL ", " EXCEPT "});
      text += select(0);
    }
    return below(7) == 0 ? text + " ORDER BY 1, 2, 3 LIMIT 2" : text;
  }

 private:
  using Aliases = std::vector<int>;

  std::string any(std::initializer_list<const char*> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  std::string column(const Aliases& visible) {
    const int alias = visible[below(static_cast<int>(visible.size()))];
    return fmt::format("x{}.{}", alias, any({"id", "k", "v"}));
  }

  std::string select(int depth) {
    Aliases own;
    const std::string from = joined(1 + below(depth + 1), depth, own), where = condition(own, depth);
    const std::string a = column(own), b = column(own), c = column(own);
    const auto with = [&](const std::string& list, const std::string& rest = "") {
      return fmt::format("SELECT {} FROM {} WHERE {}{}", list, from, where, rest);
    };
    switch (below(10)) {
      case 0:
        return with(fmt::format("{} id, COUNT(*) k, MAX({}) v", a, b), " GROUP BY " + a);
      case 1:
        return with(fmt::format("{} id, {} k, COUNT({}) OVER () v", a, b, c));
      case 2:
        return with(fmt::format("DISTINCT {} id, {} k, {} v", a, b, c));
      case 3:
        return with(fmt::format("{} id, COALESCE({}, 1) k, {} v", a, b, subquery("MAX({})", own)));
      default:
        return with(fmt::format("{} id, {} k, {} v", a, b, c));
    }
  }

  std::string subquery(const std::string& item, Aliases visible) {
    Aliases own;
    const std::string from = joined(1, 0, own), shown = column(own);
    visible.push_back(own.front());
    const std::string left = column(own);
    const std::string where = below(2) == 0 ? left + " = " + column(visible) : condition(visible, 0);
    return fmt::format("(SELECT {} FROM {} WHERE {})", fmt::format(fmt::runtime(item), shown), from, where);
  }

  std::string joined(int count, int depth, Aliases& own) {
    if (count == 1) {
      const int kind = below(6);
      const std::string item = kind < 2 && depth > 0           ? '(' + query(depth - 1) + ')'
                               : kind == 2 && views > 0        ? fmt::format("v{}", below(views))
                               : kind > 2 && has_common_table_ ? "c"
                                                               : fmt::format("t{}", below(tables));
      own.push_back(aliases_++);
      return fmt::format("{} x{}", item, own.back());
    }
    const int on_left = 1 + below(count - 1);
    Aliases left, right;
    const std::string first = joined(on_left, depth, left), second = joined(count - on_left, depth, right);
    Aliases both = left;
    both.insert(both.end(), right.begin(), right.end());
    own.insert(own.end(), both.begin(), both.end());
    const std::string join = any({"JOIN", "LEFT JOIN", "RIGHT JOIN"}), a = column(left), b = column(right);
    const std::string on = below(2) == 0 ? "" : " AND " + term(both, 0);
    return fmt::format("({} {} {} ON {} = {}{})", first, join, second, a, b, on);
  }

  std::string condition(const Aliases& visible, int depth) {
    const std::string first = term(visible, depth), link = any({" AND ", " AND ", " OR "});
    return below(2) == 0 ? first : first + link + term(visible, depth);
  }

  std::string term(const Aliases& visible, int depth) {
    const std::string left = column(visible), sign = any({"=", "=", "<>", "<", ">=", "<=>"}), right = value();
    switch (below(depth > 0 ? 13 : 9)) {
      case 0:
        return left + any({" IS NULL", " IS NOT NULL", " IS NOT TRUE", " IS FALSE"});
      case 1:
        return left + any({" IN (1, 2)", " NOT IN (1, 2)", " BETWEEN 1 AND 2", " NOT BETWEEN 1 AND NULL"});
      case 2:
        return fmt::format("{} {} {}", left, sign, column(visible));
      case 3:
        return fmt::format("COALESCE({}, 1) + 1 {} {}", left, sign, right);
      case 4:
        return "NOT (" + condition(visible, 0) + ')';
      case 9:
      case 10:
      case 11: {
        const std::string test = any({" IN ", " IN ", " NOT IN ", " > ALL "});
        return left + test + subquery("{}", visible);
      }
      case 12:
        return (right == "1" ? "NOT EXISTS " : "EXISTS ") + subquery("{}", visible);
      default:
        return fmt::format("{} {} {}", left, sign, right);
    }
  }

  std::mt19937 random_;
  int aliases_ = 0;
  bool has_common_table_ = false;
};

test::Rows rows_in_any_order(test::Client& client, const std::string& read) {
  test::Rows rows = client.query(read).rows;
  std::ranges::sort(rows);
  return rows;
}

struct Pruned {
  std::size_t by_conditions = 0, by_far_side = 0, by_columns = 0;
};

/// SQL that is true of each row that may matter to the use.
std::string rows_that_matter(test::Client& client, const FootprintText& text, const TableUse& use,
                             Pruned& pruned) {
  std::string test = "TRUE";
  for (const Predicate& condition : use.conditions) {
    const std::string words = text.describe(condition, *use.table);
    if (words.find("...") == std::string::npos) test += " AND (" + words + ')';
  }
  pruned.by_conditions += test != "TRUE" ? 1 : 0;
  const std::optional<std::string> probe = text.near_probe(use, 100);
  if (!probe || !use.far_side) return test;
  ++pruned.by_far_side;
  test += " AND " + use.table->columns[use.far_side->column].name + " IN (NULL";
  for (const test::Row& row : client.query(*probe).rows) test += ", " + row[0];
  return test + ')';
}

void prune(test::Client& client, const Catalog& catalog, const std::string& read, Pruned& pruned) {
  Scan scan;
  sql::scan(read, {.server = catalog.server()}, scan);
  const Analysis analysis = analyze(scan, "footprints", &catalog);
  BOOST_REQUIRE_MESSAGE(!analysis.refusal, read << ": " << analysis.refusal.reason);
  const FootprintText text(*analysis.footprint, scan, {});
  std::vector<std::string> changes;
  for (const TableName& table : analysis.tables) {
    std::string matters = "FALSE", unread;
    std::vector<bool> is_read(3);
    for (const TableUse& use : analysis.footprint->uses) {
      if (use.table->name != table) continue;
      matters += " OR " + rows_that_matter(client, text, use, pruned);
      for (std::size_t i = 0; i < is_read.size(); ++i) is_read[i] = is_read[i] || use.read[i];
    }
    changes.push_back(fmt::format("DELETE FROM {} WHERE ({}) IS NOT TRUE", table.name, matters));
    changes.push_back(fmt::format("UPDATE {} SET id = id + {}, k = {}, v = {}", table.name,
                                  is_read[0] ? 0 : 50, is_read[1] ? "k" : "9", is_read[2] ? "v" : "9"));
    pruned.by_columns += std::ranges::count(is_read, false) != 0 ? 1 : 0;
  }
  for (const std::string& change : changes) client.query(change);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(footprints)

// Set ROWSTASH_FOOTPRINT_ROUNDS to run it for longer.
BOOST_AUTO_TEST_CASE(what_a_footprint_leaves_out_does_not_change_the_result) {
  const char* const asked = std::getenv("ROWSTASH_FOOTPRINT_ROUNDS");
  const int rounds = asked != nullptr ? std::stoi(asked) : 5;
  for (const test::Flavor flavor : test::flavors()) {
    test::Database& database = test::shared_database(flavor);
    test::Client client = database.fresh_schema("footprints");
    Pruned pruned;
    std::size_t with_rows = 0;
    for (int round = 0; round < rounds; ++round) {
      NestedQueries random(round);
      for (int table = 0; table < NestedQueries::tables; ++table) {
        client.query(fmt::format("DROP TABLE IF EXISTS t{}", table));
        client.query(fmt::format("CREATE TABLE t{} (id INT PRIMARY KEY, k INT, v INT)", table));
        for (int id = 0; id < 6; ++id) {
          const std::string k = random.value(), v = random.value();
          client.query(fmt::format("INSERT INTO t{} VALUES ({}, {}, {})", table, id, k, v));
        }
      }
      for (; random.views < 4; ++random.views)
        client.query(fmt::format("CREATE OR REPLACE VIEW v{} (k, v, id) AS {}", random.views,
                                 random.query(random.views % 2)));
      mysql::Connection connection(policy::parse_mysql_url(database.url()), {});
      const CatalogPtr catalog = mysql::load_catalog(connection);
      for (int i = 0; i < 100; ++i) {
        const std::string read = random.statement();
        const test::Rows before = rows_in_any_order(client, read);
        with_rows += before.empty() ? 0 : 1;
        client.query("BEGIN");
        prune(client, *catalog, read, pruned);
        BOOST_TEST((rows_in_any_order(client, read) == before),
                   flavor << ", round " << round << ": " << read);
        client.query("ROLLBACK");
      }
    }
    BOOST_TEST(std::min({with_rows, pruned.by_conditions, pruned.by_far_side, pruned.by_columns}) >
               25U * rounds);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
