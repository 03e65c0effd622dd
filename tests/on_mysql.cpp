// Most integration cases run on each server that there is, and pass without MySQL. So every such program also
// has this case, which is then reported as skipped.
#include "support/needs.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_CASE(the_cases_also_run_on_mysql, *needs_mysql()) {
  const std::string version = output_of({environment("ROWSTASH_MYSQLD"), "--version"});
  BOOST_TEST(version.find("MariaDB") == std::string::npos, "ROWSTASH_MYSQLD names " << version);
}

}  // namespace rowstash::test
