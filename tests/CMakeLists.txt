find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS unit_test_framework)

add_subdirectory(support)

add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC Boost::unit_test_framework)
add_library(test_on_mysql OBJECT on_mysql.cpp)
target_link_libraries(test_on_mysql PRIVATE Boost::unit_test_framework test_support)

# Each folder of unit/ and integration/ is one program, such as unit_wire. A folder that is named
# after a library of lib/ links it.
foreach(kind unit integration)
  file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true ${kind}/*)
  foreach(folder ${folders})
    cmake_path(GET folder FILENAME name)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    add_executable(${kind}_${name} ${sources})
    target_link_libraries(${kind}_${name} PRIVATE test_main test_support)
    if(EXISTS ${PROJECT_SOURCE_DIR}/lib/${name})
      target_link_libraries(${kind}_${name} PRIVATE rowstash_${name})
    endif()
    if(kind STREQUAL integration)
      rowstash_driver(${kind}_${name})
      target_link_libraries(${kind}_${name} PRIVATE test_on_mysql)
    endif()
    add_test(NAME ${kind}_${name} COMMAND ${kind}_${name} --report_level=short)
    # COST makes the slow kind start first. The expression is what support/proxy.cpp prints.
    string(COMPARE EQUAL ${kind} integration slow)
    set_tests_properties(${kind}_${name} PROPERTIES
      LABELS ${kind} COST ${slow} TIMEOUT 1200 FAIL_REGULAR_EXPRESSION "rowstash crashed")
  endforeach()
endforeach()

# CTest shows nothing of a program that passes, so this tells it when the cases on MySQL were left out.
add_test(NAME integration_on_mysql COMMAND integration_support --run_test=the_cases_also_run_on_mysql)
set_tests_properties(integration_on_mysql PROPERTIES LABELS integration SKIP_REGULAR_EXPRESSION "is skipped")

# The model test has its own definitions of lib/io and of what would reach a real server or Redis. The linker
# meets those first, and is told to pass over the libraries' own.
target_link_libraries(unit_model PRIVATE rowstash_proxy)
target_link_options(unit_model PRIVATE LINKER:--allow-multiple-definition)
rowstash_driver(unit_model)
target_sources(unit_model PRIVATE unit/cache/written_shop.cpp)

target_link_libraries(integration_admin PRIVATE fmt::fmt rowstash_policy)
target_link_libraries(integration_redis PRIVATE rowstash_store)
target_link_libraries(integration_proxy PRIVATE rowstash_session)
target_link_libraries(unit_sql PRIVATE rowstash_cache)
target_link_libraries(integration_sql PRIVATE rowstash_cache rowstash_mysql)
target_link_libraries(integration_precision PRIVATE fmt::fmt rowstash_proxy)
target_link_libraries(integration_rows PRIVATE fmt::fmt)
target_link_libraries(integration_replicas PRIVATE fmt::fmt)
target_link_libraries(integration_orm PRIVATE fmt::fmt)
target_link_libraries(integration_together PRIVATE fmt::fmt)
target_link_libraries(integration_state PRIVATE rowstash_session)
