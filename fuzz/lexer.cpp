// Scans, analyses and tags any text in any dialect. The first byte chooses the dialect.
#include <algorithm>
#include <array>
#include <cstdlib>

#include "cache/bound_read.hpp"
#include "cache/tags.hpp"
#include "sql/analysis.hpp"

namespace rowstash::sql {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

/// `code` is the text of one view, one trigger and one procedure.
Catalog catalog_with(ServerVersion server, const std::string& code) {
  Definitions all{.server = server};
  for (const char* name : {"t", "u", "t1", "t2"})
    all.tables.push_back({.name = {"d", name},
                          .engine = "InnoDB",
                          .columns = {{.name = "a", .type = ColumnType("int")},
                                      {.name = "b", .type = {"varchar(9)", "utf8mb4_bin"}}},
                          .indexes = {{"PRIMARY", true, {0, 1}}}});
  all.views = {{{"d", "v"}, code}};
  all.triggers = {{{"d", "u"}, Trigger::Event::insert, code}};
  all.routines = {{{"d", "p"}, Routine::Type::procedure, code}};
  return Catalog(std::move(all));
}

void check_read(const Analysis& analysis, const Scan& scan) {
  require(analysis.kind == Kind::select && analysis.effects == 0 && analysis.writes.empty() &&
          !analysis.reads_unlisted);
  for (const TableName& table : analysis.tables)
    require(std::ranges::any_of(analysis.footprint->uses,
                                [&](const TableUse& use) { return use.table->name == table; }));
  const std::array parameters{wire::Parameter{.type = wire::Type::tiny, .is_null = false, .bytes = "1"},
                              wire::Parameter{.type = wire::Type::string, .is_null = false, .bytes = "a"}};
  const cache::BoundRead read(*analysis.footprint, scan, parameters,
                              cache::Conventions::of("", "utf8mb4", "utf8mb4_bin", "UTC", 1024));
  const std::size_t tags = cache::read_tags(read).size();
  require(tags > 0 && tags <= cache::max_tags && !cache::describe_tags(read).empty());
}

void check(std::uint8_t choice, std::string_view text) {
  constexpr std::array modes = {"", "ANSI_QUOTES,PIPES_AS_CONCAT", "NO_BACKSLASH_ESCAPES", "ORACLE,MSSQL"};
  constexpr std::array character_sets = {"utf8mb4", "utf8mb3", "latin1", "gbk",
                                         "big5",    "sjis",    "ujis",   "swe7"};
  const ServerVersion server =
      (choice & 1) != 0 ? ServerVersion{Flavor::mysql, 80402} : ServerVersion{Flavor::mariadb, 101119};
  const char* const mode = modes[(choice >> 1) % modes.size()];
  Scan scan;
  sql::scan(text, Dialect::of(server, mode, character_sets[(choice >> 3) % character_sets.size()]), scan);
  require(text.find(scan.trimmed) != std::string_view::npos);

  const Catalog catalog = catalog_with(server, std::string(text));
  const Analysis analysis = analyze(scan, "d", (choice & 0x40) != 0 ? nullptr : &catalog);
  operand(scan, analysis.kind);
  if (!analysis.refusal) check_read(analysis, scan);
  if ((choice & 0x80) == 0) return;
  sql::scan("UPDATE v SET a = 1; INSERT u SET a = 1; CALL p()", {.server = server}, scan);
  require(!analyze(scan, "d", &catalog).writes.empty());
}

}  // namespace
}  // namespace rowstash::sql

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) rowstash::sql::check(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
