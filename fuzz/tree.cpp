// Parses, resolves and footprints a statement made of SQL's own words. Each byte picks one, so that most
// inputs get far past the lexer. The words before the first ";" are also the definition of a view.
#include <cstdlib>

#include "sql/analysis.hpp"
#include "sql/footprint_text.hpp"

namespace rowstash::sql {
namespace {

constexpr std::string_view vocabulary =
    "SELECT|SELECT * FROM|SELECT a, b FROM t|FROM|WHERE|GROUP BY|HAVING|ORDER "
    "BY|DESC|LIMIT|OFFSET|FETCH|DISTINCT|"
    "UNION|UNION ALL|EXCEPT|WITH|WITH c AS (|RECURSIVE|AS|TABLE|VALUES|WITH ROLLUP|WINDOW w AS|OVER|WITHIN "
    "GROUP|"
    "JOIN|LEFT JOIN|RIGHT JOIN|NATURAL|ON|USING|USING (a)|LATERAL|JSON_TABLE|PARTITION|USE INDEX|DUAL|"
    "INSERT|UPDATE|DELETE|SET|INTO|GLOBAL|DEFAULT|ON DUPLICATE KEY|FOR UPDATE|"
    "AND|OR|XOR|NOT|IS|NULL|TRUE|IN|BETWEEN|LIKE|ESCAPE|EXISTS|CASE|WHEN|THEN|END|INTERVAL|BINARY|COLLATE|"
    "ROW|"
    "MAX|LOWER|f|DATE|_x|(|(|)|)|) x|,|.|*|=|=|>|<=>|+|-|!|{|}|:=|;|@|@@x|1|?|'s'|"
    "t|u|v|c|x|d|a|b|g|t.a|u.a|x.a|t.b|u.b|t.*|é";

void require(bool holds) {
  if (!holds) std::abort();
}

std::string text_of(std::span<const std::uint8_t> picks) {
  static const std::vector<std::string_view> words = [] {
    std::vector<std::string_view> all;
    for (std::size_t at = 0; at < vocabulary.size(); at += all.back().size() + 1)
      all.push_back(vocabulary.substr(at, vocabulary.find('|', at) - at));
    return all;
  }();
  std::string text;
  for (const std::uint8_t pick : picks) text.append(words[pick % words.size()]).push_back(' ');
  return text;
}

Catalog catalog_with(const std::string& view) {
  Definitions all{.server = {Flavor::mariadb, 101119}, .views = {{{"d", "v"}, view}}};
  for (const char* name : {"t", "u"})
    all.tables.push_back(
        {.name = {"d", name},
         .engine = "InnoDB",
         .columns = {{.name = "a", .type = ColumnType("int")},
                     {.name = "b", .type = ColumnType("datetime")},
                     {.name = "g", .type = ColumnType("int"), .generated = true, .expression = "`a`"}},
         .indexes = {{"PRIMARY", true, {0}}}});
  all.routines = {{{"d", "f"}, Routine::Type::function, "RETURN (SELECT MAX(a) FROM u)"}};
  return Catalog(std::move(all));
}

void check_tree(const Tree& tree, const Scan& scan) {
  for (const Expression& node : tree.expressions) {
    require(node.tokens.empty() ||
            node.tokens.end <= (node.text != nullptr ? *node.text : scan).tokens.size());
    if (const auto base = base_column(node)) require(base->index < base->from->table->columns.size());
  }
}

void check_footprint(const Analysis& analysis, const Scan& scan) {
  const Footprint& footprint = *analysis.footprint;
  const FootprintText text(footprint, scan, {});
  require(text.describe().size() >= analysis.tables.size());
  for (const TableUse& use : footprint.uses) {
    require(use.read.size() == use.table->columns.size());
    require(!use.far_side || &footprint.uses.at(use.far_side->near) < &use);
    text.near_probe(use, 1);
    for (const ShownColumn& shown : use.shown)
      require(shown.position < footprint.width && use.read[shown.column]);
    for (const ColumnPin& pin : use.pins) text.constant_probe(*pin.values.at(0));
  }
}

void check(const std::string& text) {
  const std::size_t split = text.find(';');
  const Catalog catalog = catalog_with(text.substr(0, split));
  Scan scan;
  sql::scan(std::string_view(text).substr(split + 1), {.server = catalog.server()}, scan);
  const Analysis analysis = analyze(scan, "d", &catalog);
  if (analysis.tree != nullptr) check_tree(*analysis.tree, scan);
  if (!analysis.refusal) check_footprint(analysis, scan);
}

}  // namespace
}  // namespace rowstash::sql

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rowstash::sql::check(rowstash::sql::text_of({data, size}));
  return 0;
}
