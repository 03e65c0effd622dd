#include "wire/reply_codec.hpp"

#include <boost/test/unit_test.hpp>

#include "samples.hpp"

namespace rowstash::wire {
namespace {

std::string rendered(const ResultSet& result, Capabilities capabilities, std::uint16_t status,
                     std::size_t limit) {
  ReplyWriter writer(result, capabilities, status);
  std::string whole;
  for (bool more = true; more;) {
    std::string piece;
    more = writer.write(piece, limit);
    whole += piece;
  }
  return whole;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(reply_codec)

BOOST_AUTO_TEST_CASE(a_result_is_rendered_as_the_server_would_for_any_client) {
  // 300 rows take the sequence ids past 255. The result's flag stays, and the connection's are replaced.
  for (const std::size_t count : {0U, 1U, 300U}) {
    const std::vector<std::string> rows(count, "\2ab");
    for (const Capabilities from : {classic, modern}) {
      const auto result =
          parse_result(framed(result_packets(from, rows, 0x22, 3)), from, false).value_or(ResultSet{});
      BOOST_TEST(result.row_count == count);
      // Only the old form says how many of the warnings came before the rows.
      BOOST_TEST(result.suits(classic) == (from == classic));
      for (const Capabilities to : {from, modern})
        for (const std::size_t limit : {1U, 3U, 4U, 10U, 65536U})
          BOOST_TEST(rendered(result, to, 0x1, limit) == framed(result_packets(to, rows, 0x21, 3)));
      const auto quiet =
          parse_result(framed(result_packets(from, rows, 0x22, 0)), from, false).value_or(ResultSet{});
      BOOST_TEST(rendered(quiet, classic, 0x1, 10) == framed(result_packets(classic, rows, 0x21, 0)));
    }
  }
}

BOOST_AUTO_TEST_CASE(only_one_whole_result_is_kept) {
  for (const Capabilities capabilities : {classic, modern}) {
    const std::string whole = framed(result_packets(capabilities, {"\1a", "\1b"}));
    std::vector<std::string> others = {
        framed({ok_packet()}),
        framed({error_packet}),
        framed({"\xFBrows.csv"}),
        whole + whole,
        framed(result_packets(capabilities, {"\1a"}, 0xA)),
        framed(result_packets(capabilities, {"\1a", error_packet})),
        framed(result_packets(capabilities, {std::string(full_frame, 'x'), "x"})),
    };
    for (std::size_t size = 0; size < whole.size(); ++size) others.push_back(whole.substr(0, size));
    for (const std::string& reply : others) BOOST_CHECK(!parse_result(reply, capabilities, false));
  }
}

BOOST_AUTO_TEST_CASE(definitions_are_read_with_or_without_extended_metadata) {
  const auto result = parse_result(framed(result_packets(modern, {})), modern, false).value_or(ResultSet{});
  const ResultColumn column = result.columns().at(0);
  BOOST_TEST((column.schema == "shop" && column.table == "a" && column.original_table == "t"));
  BOOST_TEST(
      (column.name == "n" && column.original_name == "id" && column.collation == 63 && column.length == 10));
  BOOST_TEST((column.type == Type::integer && column.is_unsigned()));

  const std::string_view names[] = {"name", "value"};
  const std::vector<std::string> rows[] = {{"hits", "7"}};
  for (const Capabilities extra : {Capabilities{0}, capability::extended_metadata}) {
    const ResultSet own = text_result(names, rows, classic | extra);
    BOOST_TEST((own.columns().at(1).name == "value" && own.columns().at(1).type == Type::var_string));
    BOOST_CHECK(parse_result(rendered(own, classic, 0, 4096), classic, false) == own);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::wire
