// Events that a real server cannot be made to write, or only at great cost. The rest are in integration/.
#include "changes/binlog/interpreter.hpp"

#include <boost/test/unit_test.hpp>
#include <set>

#include "cache/tags.hpp"

namespace rowstash::changes {
namespace {

sql::CatalogPtr one_table() {
  sql::Definitions definitions;
  definitions.tables.push_back({.name = {"s", "t"},
                                .engine = "InnoDB",
                                .columns = {{.name = "id", .type = sql::ColumnType("int")}},
                                .indexes = {{.name = "PRIMARY", .unique = true, .columns = {0}}}});
  return std::make_shared<const sql::Catalog>(std::move(definitions));
}

struct WrittenLog : Effects, RowSubscriber {
  sql::CatalogPtr known = one_table();
  const sql::Table& table = known->tables()[0];
  Subscribers subscribers;
  cache::Position end = position_of(3, 0xFFFFFF00);
  Interpreter interpreter{{}, end, *this, subscribers};
  std::set<cache::Tag> touched;
  sql::Writes widened;

  std::string heard;  ///< Each transaction's number of rows, or "?" if they are hidden.

  WrittenLog() { subscribers.add_for_all(*this); }

  void on_start(cache::Stamp /*from*/) override {}
  void on_transaction(const cache::CommittedRows& transaction) override {
    for (const cache::TableChange* change : transaction.tables) {
      int rows = 0;
      change->for_each_row([&](const cache::RowChange& /*row*/) { ++rows; });
      heard += change->is_hidden() ? "?;" : std::to_string(rows) + ';';
    }
  }

  sql::CatalogPtr catalog() override { return known; }
  void touch(cache::Tag tag, cache::Position /*position*/) override { touched.insert(tag); }
  void on_wide_change(const sql::Writes& writes, cache::Position /*position*/) override {
    widened.add(writes);
  }

  bool send(EventType type, std::string_view body, std::uint16_t flags = 0, bool has_offset = true) {
    std::string bytes(4, '\0');
    end += event_header_size + body.size();
    wire::put_fixed(bytes, static_cast<std::uint8_t>(type), 5);
    wire::put_fixed(bytes, event_header_size + body.size(), 4);
    wire::put_fixed(bytes, has_offset ? end : 0, 4);
    wire::put_fixed(bytes, flags, 2);
    return interpreter.read(bytes.append(body));
  }

  void begin(std::string_view column_types = "\x03") {
    send(EventType::mariadb_gtid, std::string(13, '\0'));
    std::string map(8, '\0');
    map.append("\1s\0\1t\0", 6);
    wire::put_lenenc_string(map, column_types);
    send(EventType::table_map, map + '\0');
  }

  static std::string inserts(std::size_t count) {
    auto body = std::string(8, '\0') + "\1\1";
    for (std::size_t id = 0; id < count; ++id) wire::put_fixed(body, id << 8, 5);
    return body;
  }

  bool is_bulk() const { return touched.contains(cache::bulk_tag(table.name)); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(interpreter, WrittenLog)

BOOST_AUTO_TEST_CASE(a_row_touches_its_value_and_its_table) {
  begin();
  send(EventType::write_rows_v1, inserts(1));
  const std::set expected{cache::table_tag(table.name), cache::rows_tag(table.name),
                          cache::value_tag(table, table.columns[0], sql::Value::of_integer(0)).value_or(0)};
  BOOST_CHECK(touched == expected);
  BOOST_TEST(widened.empty());
}

BOOST_AUTO_TEST_CASE(rows_are_told_only_at_their_commit_and_once) {
  begin();
  send(EventType::write_rows_v1, inserts(2));
  subscribers.abandon();
  begin();
  send(EventType::write_rows_v1, inserts(2));
  send(EventType::write_rows_v1, inserts(1));
  BOOST_TEST(heard == "");
  send(EventType::xid, "12345678");
  BOOST_TEST(heard == "3;");
}

BOOST_AUTO_TEST_CASE(rows_that_may_not_have_been_committed_are_hidden) {
  begin();
  send(EventType::write_rows_v1, inserts(1));
  send(EventType::query, std::string(14, '\0') + "ROLLBACK");
  begin();
  send(EventType::write_rows_v1, inserts(1));
  send(EventType::rotate, std::string("\4\0\0\0\0\0\0\0", 8) + "binlog.000004");
  BOOST_TEST(heard == "?;?;");
}

BOOST_AUTO_TEST_CASE(offsets_go_past_32_bits) {
  const auto start = end;
  begin();
  send(EventType::write_rows_v1, inserts(100));
  BOOST_TEST(interpreter.boundary() == start);
  send(EventType::xid, "12345678");
  BOOST_TEST(offset_of(end) > 0xFFFFFFFF);
  BOOST_TEST(interpreter.boundary() == end);
}

BOOST_AUTO_TEST_CASE(an_event_without_an_offset_still_moves_on) {
  begin();
  send(EventType::write_rows_v1, inserts(1), 0, false);
  BOOST_TEST(interpreter.position() == end);
}

BOOST_AUTO_TEST_CASE(a_large_transaction_touches_the_table) {
  begin();
  send(EventType::write_rows_v1, inserts(Interpreter::max_tagged_rows));
  BOOST_TEST(!is_bulk());
  send(EventType::write_rows_v1, inserts(2 * Interpreter::max_tagged_rows));
  BOOST_TEST(is_bulk());
  BOOST_TEST(touched.size() == Interpreter::max_tagged_rows + 3);
}

BOOST_AUTO_TEST_CASE(rows_that_cannot_be_read_touch_the_table) {
  const auto whole = inserts(2);
  const std::pair<std::string, std::string> cases[] = {
      {"\x03", whole.substr(0, whole.size() - 1)}, {"\x03\x03", whole}, {"\x0A", whole}, {"\x77", whole}};
  for (const auto& [types, rows] : cases) {
    touched.clear();
    begin(types);
    send(EventType::write_rows_v1, rows);
    BOOST_TEST(is_bulk());
  }
}

BOOST_AUTO_TEST_CASE(what_is_not_understood_changes_anything) {
  for (const int type : {2, 26, 30, 40, 99, 165}) {
    widened = {};
    BOOST_TEST(send(static_cast<EventType>(type), "\xFF"));
    BOOST_TEST((widened.definitions && widened.privileges), "type " << type);
    send(EventType::xid, "");
  }
}

BOOST_AUTO_TEST_CASE(only_the_server_may_say_that_an_event_is_harmless) {
  send(static_cast<EventType>(99), "", 0x80);
  BOOST_TEST(widened.empty());
  send(EventType::incident, "", 0x80);
  BOOST_TEST(widened.everything);
}

BOOST_AUTO_TEST_CASE(the_commit_of_an_unseen_xa_transaction_touches_everything) {
  send(EventType::query, std::string(14, '\0') + "XA COMMIT X'61',X'',1");
  BOOST_TEST(widened.everything);
  BOOST_TEST(!widened.definitions);
}

BOOST_AUTO_TEST_CASE(a_rotation_may_not_go_back) {
  const std::string offset("\4\0\0\0\0\0\0\0", 8);
  BOOST_TEST(!send(EventType::rotate, offset + "binlog.000002"));
  BOOST_TEST(!interpreter.read("short"));
  BOOST_TEST(send(EventType::rotate, offset + "binlog.000004"));
  BOOST_TEST(interpreter.boundary() == position_of(4, 4));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::changes
