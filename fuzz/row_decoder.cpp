// The binary log's events, through the interpreter: table maps, rows, values, statements and compression.
// The input is a run of events, each a type, a length (2) and a body. A table map also becomes the catalog's
// table, so that its rows are decoded to the last value.
#include "changes/binlog/row_decoder.hpp"

#include <cstdlib>

#include "changes/binlog/interpreter.hpp"

namespace {

using namespace rowstash;
using namespace rowstash::changes;

void require(bool holds) {
  if (!holds) std::abort();
}

struct Checks final : Effects, RowSubscriber {
  sql::CatalogPtr known;

  sql::CatalogPtr catalog() override { return known; }
  void on_start(cache::Stamp /*from*/) override {}
  void on_transaction(const cache::CommittedRows& transaction) override {
    for (const cache::TableChange* change : transaction.tables) {
      change->for_each_row([&](const cache::RowChange& row) {
        const auto& columns = change->table().columns;
        require(!row.before.empty() || !row.after.empty());
        for (const auto image : {row.before, row.after}) {
          require(image.empty() || image.size() == columns.size());
          for (std::size_t i = 0; i < image.size(); ++i)
            require(image[i].value(columns[i].type).is_null() ||
                    image[i].state != cache::ImageCell::State::null);
        }
      });
    }
  }
};

sql::ColumnType type_for(const ColumnFormat& format) {
  for (const char* name :
       {"tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double", "bit", "year",
        "date", "datetime", "timestamp", "time", "enum('a')", "set('a')", "varbinary"}) {
    sql::ColumnType type(name);
    type.precision = format.digits;
    type.scale = format.decimals;
    if (is_format_of(format, type)) return type;
  }
  return sql::ColumnType("json");
}

sql::CatalogPtr catalog_for(const TableMap& map) {
  sql::Table table{.name = map.name, .engine = "InnoDB", .indexes = {{.name = "PRIMARY"}}};
  for (const auto& format : map.columns) {
    table.indexes[0].columns.push_back(table.columns.size());
    table.columns.push_back({.name = std::to_string(table.columns.size()), .type = type_for(format)});
  }
  return std::make_shared<const sql::Catalog>(sql::Definitions{.tables = {table}});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  wire::Reader in({reinterpret_cast<const char*>(data), size});
  Checks checks;
  Subscribers subscribers;
  Interpreter interpreter({}, position_of(1, 4), checks, subscribers);
  while (!in.empty()) {
    const auto type = in.u8();
    const std::size_t length = in.u16();
    const auto body = in.bytes(std::min(length, in.rest().size()));
    const auto map =
        static_cast<EventType>(type) == EventType::table_map ? parse_table_map(body) : std::nullopt;
    if (map && !checks.known) {
      checks.known = catalog_for(*map);
      subscribers.add(checks, {map->name});
    }
    std::string event(4, '\0');
    wire::put_fixed(event, type, 5);
    wire::put_fixed(event, event_header_size + body.size(), 8);
    wire::put_fixed(event, 0, 2);
    const auto before = interpreter.boundary();
    if (!interpreter.read(event.append(body))) break;
    require(before <= interpreter.boundary() && interpreter.boundary() <= interpreter.position());
  }
  subscribers.finish(interpreter.position());
  return 0;
}
