// Values and small packets, in both directions.
#include <boost/test/unit_test.hpp>

#include "samples.hpp"
#include "wire/commands.hpp"
#include "wire/result_set.hpp"

namespace rowstash::wire {

BOOST_AUTO_TEST_SUITE(encoding)

BOOST_AUTO_TEST_CASE(length_encoded_integers) {
  const std::pair<std::uint64_t, std::string> cases[] = {
      {0, "\0"s},
      {250, "\xFA"},
      {251, "\xFC\xFB\0"s},
      {0xFFFF, "\xFC\xFF\xFF"},
      {0x10000, "\xFD\0\0\1"s},
      {0x1000000, "\xFE\0\0\0\1\0\0\0\0"s},
  };
  for (const auto& [number, bytes] : cases) {
    std::string out;
    put_lenenc(out, number);
    BOOST_TEST(out == bytes);
    Reader in(bytes);
    BOOST_TEST(in.lenenc() == number);
    BOOST_TEST((in.ok() && in.empty()));
    Reader cut(std::string_view(bytes).substr(0, bytes.size() - 1));
    cut.lenenc();
    BOOST_TEST(!cut.ok());
  }
}

BOOST_AUTO_TEST_CASE(a_reader_that_has_failed_stays_so) {
  for (const std::string& bytes : {"\xFB"s, "\xFF"s, "\5abc"s, "\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFFxyz"s}) {
    Reader in(bytes);
    BOOST_TEST(in.lenenc_string().empty());
    BOOST_TEST((in.u8() == 0 && !in.ok()));
  }
  Reader unended("abc");
  unended.nul_string();
  BOOST_TEST(!unended.ok());
}

BOOST_AUTO_TEST_CASE(binary_integers_keep_their_sign) {
  BOOST_CHECK(binary_integer("\xFF", false) == -1 && binary_integer("\xFF", true) == 255);
  BOOST_CHECK(binary_integer("\0\0\0\0\0\0\0\x80"s, false) == INT64_MIN);
  BOOST_CHECK(binary_integer(std::string(8, '\xFF'), true) == UINT64_MAX);
}

BOOST_AUTO_TEST_CASE(oks_eofs_and_errors) {
  const std::string ok = "\0\xFC\x2C\1\7\3\0\2\0"s;
  BOOST_TEST(encode_ok({300, 7, 3, 2}) == ok);
  const Ok parsed = parse_ok(ok, classic).value_or(Ok{});
  BOOST_TEST(
      (parsed.affected_rows == 300 && parsed.insert_id == 7 && parsed.status == 3 && parsed.warnings == 2));
  BOOST_CHECK(!parse_ok(ok.substr(0, ok.size() - 1), classic));

  for (const Capabilities capabilities : {classic, modern}) {
    std::string out;
    put_eof(out, 9, 0x22, 5, capabilities);
    BOOST_TEST(out == framed({eof_packet(capabilities, 0x22, 5)}, 9));
    const Ok eof = parse_ok(eof_packet(capabilities, 0x22, 5), capabilities).value_or(Ok{});
    BOOST_TEST((eof.status == 0x22 && eof.warnings == 5));
  }

  const Error error = parse_error(error_packet);
  BOOST_TEST((error.code == 1146 && error.state == "42S02" && error.message == "no such table"));
  BOOST_TEST(encode_error(error, classic) == error_packet);
  BOOST_TEST(encode_error(error, 0) == "\xFF\x7A\x04no such table");
  BOOST_TEST(parse_error(encode_error({.message = std::string(9999, 'x')}, classic)).message.size() == 511U);
}

BOOST_AUTO_TEST_CASE(rows_of_both_protocols) {
  struct Case {
    bool binary;
    std::vector<Cell> cells;
    std::string bytes;
  };
  const std::vector<ResultColumn> columns(7, {.type = Type::tiny});
  const Cell null;
  const Case cases[] = {
      {false, {"1", null, "", "22", null, null, "\xFB"}, "\0011\xFB\0\00222\xFB\xFB\1\xFB"s},
      {true, {"\1", null, "\2", "\3", "\4", "\5", null}, "\0\x08\1\1\2\3\4\5"s},
  };
  for (const Case& one : cases) {
    std::vector<Cell> cells;
    BOOST_TEST(encode_row(one.cells, columns, one.binary) == one.bytes);
    BOOST_CHECK(decode_row(one.bytes, columns, one.binary, cells) && cells == one.cells);
    BOOST_TEST(!decode_row(one.bytes + "x", columns, one.binary, cells));
    for (std::size_t size = 0; size < one.bytes.size(); ++size)
      BOOST_TEST(!decode_row(one.bytes.substr(0, size), columns, one.binary, cells));
  }
}

BOOST_AUTO_TEST_CASE(a_querys_text_follows_its_attributes) {
  const Capabilities attributes = capability::query_attributes;
  BOOST_TEST(encode_query("DO 1", 0) == "\3DO 1");
  BOOST_TEST(encode_query("DO 1", attributes) == "\3\0\1DO 1"s);
  BOOST_CHECK(query_text("\3DO 1", 0) == "DO 1");
  BOOST_CHECK(query_text("\3\0\1DO 1"s, attributes) == "DO 1");
  BOOST_CHECK(query_text("\3\1\1\0\1\xFE\0\1k\2hiDO 1"s, attributes) == "DO 1");
  BOOST_CHECK(!query_text("\3\1\1\0\1\xFE\0\1k\x20hiDO 1"s, attributes));
  BOOST_CHECK(!query_text("\3\xFE\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\1DO 1"s, attributes));
}

BOOST_AUTO_TEST_CASE(an_execute_is_split_around_its_types) {
  struct Case {
    Capabilities capabilities;
    std::string before, types;
  };
  const Case cases[] = {
      {0, "\x17\7\0\0\0\0\1\0\0\0\2"s, "\2\x80\6\0\xFE\0"s},
      {capability::query_attributes, "\x17\7\0\0\0\0\1\0\0\0\3\2"s, "\2\x80\0\6\0\0\xFE\0\0"s},
  };
  const std::string values = "\xFF\xFF\2hi";
  for (const Case& one : cases) {
    const std::string typed = one.before + '\1' + one.types + values;
    const std::string untyped = one.before + '\0' + values;
    const Execute first = parse_execute(typed, 3, one.capabilities).value_or(Execute{});
    const Execute second = parse_execute(untyped, 3, one.capabilities).value_or(Execute{});
    BOOST_TEST((first.types == one.types && second.types.empty() && !first.opens_cursor()));
    BOOST_TEST(encode_execute(second, 7, first.types) == typed);
    BOOST_TEST(statement_id_of(encode_execute(second, 300, {})) == 300U);

    std::vector<Parameter> parameters;
    BOOST_TEST_REQUIRE(parse_parameters(second, first.types, one.capabilities, parameters));
    BOOST_CHECK(parameters.at(0).integer() == 65535 && parameters.at(1).is_null &&
                parameters.at(2).bytes == "hi");
    BOOST_TEST(encode_execute(7, parameters, one.capabilities) == typed);

    BOOST_TEST(!parse_parameters(second, {}, one.capabilities, parameters));
    for (std::size_t size = 0; size < typed.size(); ++size) {
      const auto cut = parse_execute(std::string_view(typed).substr(0, size), 3, one.capabilities);
      BOOST_CHECK(!cut || !parse_parameters(*cut, cut->types, one.capabilities, parameters));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::wire
