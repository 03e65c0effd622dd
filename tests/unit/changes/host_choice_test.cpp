#include "mysql/host_choice.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::mysql {

BOOST_AUTO_TEST_CASE(the_one_writable_host_is_chosen_and_otherwise_the_current_one_while_it_answers) {
  // A letter for each host's state. The second host is the current one.
  constexpr std::string_view letters = "dsrw";
  const std::pair<std::string_view, std::size_t> cases[] = {{"rwr", 1}, {"rrw", 2}, {"wsr", 0}, {"rrr", 1},
                                                            {"www", 1}, {"wrw", 1}, {"wsw", 0}, {"rsr", 1},
                                                            {"ddr", 2}, {"ddd", 1}};
  for (const auto& [text, chosen] : cases) {
    std::vector<HostState> hosts;
    for (const char letter : text) hosts.push_back(static_cast<HostState>(letters.find(letter)));
    BOOST_TEST(choose_host(hosts, 1) == chosen, text);
  }
}

}  // namespace rowstash::mysql
