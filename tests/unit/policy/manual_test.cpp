// The manual and the example file keep up with the settings.
#include <boost/test/unit_test.hpp>
#include <set>
#include <sstream>

#include "load_text.hpp"
#include "policy/settings.hpp"

using namespace rowstash;

namespace {

std::vector<std::string> lines_of(const std::string& relative) {
  std::istringstream in(test::read_file(test::source_path(relative)));
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

/// "cache." for a line that holds [cache].
std::string prefix_of(const std::string& heading) {
  const std::size_t start = heading.rfind('[');
  return start == std::string::npos ? "" : heading.substr(start + 1, heading.find(']') - start - 1) + '.';
}

void check_names_every_setting(const std::set<std::string>& found) {
  std::vector<std::string> names;
  const auto add_names = [&names](const auto& section) {
    const std::string prefix = section.name.empty() ? "" : std::string(section.name) + '.';
    for (const auto& setting : section.settings) names.push_back(prefix + std::string(setting.name));
  };
  for (const auto* section : {&policy::top_section, &policy::tls_section, &policy::cache_section})
    add_names(*section);
  add_names(policy::rule_section);
  add_names(policy::pool_section);
  add_names(policy::ranking_section);
  add_names(policy::write_behind_section);
  for (const std::string& name : names) BOOST_TEST(found.contains(name), name << " is missing");
  BOOST_TEST(found.size() == names.size(), "a name is there that is no setting");
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_manual_has_a_row_for_each_setting) {
  std::set<std::string> found;
  std::string prefix;
  bool in_table = false;
  for (const std::string& line : lines_of("docs/configuration.md")) {
    if (line.starts_with("## ")) prefix = prefix_of(line);
    in_table = line.starts_with("| setting |") || (in_table && line.starts_with("|"));
    if (in_table && line.starts_with("| `")) found.insert(prefix + line.substr(3, line.find('`', 3) - 3));
  }
  check_names_every_setting(found);
}

BOOST_AUTO_TEST_CASE(the_example_shows_each_setting_and_loads_when_all_is_uncommented) {
  std::set<std::string> found;
  std::string prefix, text;
  for (std::string line : lines_of("conf/rowstash.toml")) {
    if (line.empty() || line.starts_with("# ")) continue;
    if (line.starts_with("#")) line.erase(0, 1);
    // The files that the example names are not there to be read.
    if (line.find("password_file") == std::string::npos)
      text += line + '\n';
    else if (prefix == "pool.")
      text += "password = ''\n";
    if (line.starts_with("["))
      prefix = prefix_of(line);
    else
      found.insert(prefix + line.substr(0, line.find(' ')));
  }
  check_names_every_setting(found);

  policy::Config shown = test::load_text(text, {});
  BOOST_TEST(shown.rules.size() == 7U);
  const policy::Config as_shipped =
      policy::load(test::source_path("conf/rowstash.toml"), {{"mysql", "mysql://u@db"}});
  // These have no default to show.
  const std::vector<std::string> examples = {"mysql",        "redis",   "http",
                                             "tls.redis_ca", "ranking", "write_behind"};
  BOOST_TEST(policy::keep_fixed_settings(as_shipped, shown) == examples, boost::test_tools::per_element());
}
