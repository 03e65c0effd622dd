# Real servers and clients for the tests and the benchmark. Only needs.hpp uses Boost.Test.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.hpp)
add_library(test_support STATIC ${sources})
rowstash_driver(test_support)
# Each file is small beside the standard headers that it needs.
set_target_properties(test_support PROPERTIES UNITY_BUILD ON)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_support
  PUBLIC PkgConfig::mysqlclient Threads::Threads
  PRIVATE PkgConfig::hiredis PkgConfig::re2)

# For source_path(). A compile definition would keep ccache from sharing objects between checkouts.
file(WRITE ${PROJECT_BINARY_DIR}/source_folder.txt ${PROJECT_SOURCE_DIR})
