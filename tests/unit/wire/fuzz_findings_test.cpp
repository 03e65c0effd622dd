// What fuzz/packets.cpp has found.
#include <boost/test/unit_test.hpp>

#include "wire/commands.hpp"

namespace rowstash::wire {

BOOST_AUTO_TEST_SUITE(fuzz_findings)

BOOST_AUTO_TEST_CASE(earlier_types_for_more_arguments_do_not_fit) {
  using namespace std::string_view_literals;
  // One argument, the TINY 7, and no types.
  const auto payload = "\x17\1\0\0\0\0\1\0\0\0\1\0\0\7"sv;
  const auto execute = parse_execute(payload, 1, capability::query_attributes).value_or(Execute{});
  std::vector<Parameter> parameters;
  BOOST_TEST_REQUIRE(parse_parameters(execute, "\1\0\0"sv, capability::query_attributes, parameters));
  BOOST_TEST(parameters.at(0).bytes == "\7");
  BOOST_TEST(!parse_parameters(execute, "\1\0\0\1\0\1a"sv, capability::query_attributes, parameters));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::wire
