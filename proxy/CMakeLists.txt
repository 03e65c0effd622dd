file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(rowstash_proxy STATIC ${sources})
target_include_directories(rowstash_proxy PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(rowstash_proxy PUBLIC ROWSTASH_VERSION="${PROJECT_VERSION}")
target_link_libraries(rowstash_proxy PUBLIC
  rowstash_backend
  rowstash_changes
  rowstash_hosts
  rowstash_paging
  rowstash_ranking
  rowstash_row_loader
  rowstash_shortcut
  rowstash_store
  rowstash_write_behind
  Boost::json)

# The dashboard's page, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS admin/dashboard.html)
file(READ admin/dashboard.html page)
file(CONFIGURE OUTPUT dashboard_page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
target_include_directories(rowstash_proxy PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(rowstash main.cpp)
target_link_libraries(rowstash PRIVATE rowstash_proxy Boost::program_options)
