#define BOOST_TEST_MODULE rowstash
#include <boost/test/unit_test.hpp>
