// Decorators for a case that needs what a machine may lack. Without that, Boost.Test counts it as skipped.
#pragma once

#include <boost/test/unit_test.hpp>
#include <functional>
#include <iostream>

#include "support/database.hpp"

namespace rowstash::test {

/// `is_there` is asked when the case's turn comes.
inline boost::unit_test::precondition needs(const std::string& what, const std::function<bool()>& is_there) {
  return boost::unit_test::precondition([what, is_there](boost::unit_test::test_unit_id id) {
    namespace unit_test = boost::unit_test;
    if (is_there()) return true;
    std::cerr << unit_test::framework::get(id, unit_test::TUT_ANY).full_name() << " is skipped: it needs "
              << what << '\n';
    return false;
  });
}

inline boost::unit_test::precondition needs_variable(const char* name) {
  return needs(name, [name] { return !environment(name).empty(); });
}

inline boost::unit_test::precondition needs_mysql() {
  return needs("ROWSTASH_MYSQLD", [] { return available(Flavor::mysql); });
}

}  // namespace rowstash::test
