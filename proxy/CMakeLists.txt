file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
add_executable(rowstash ${sources})
target_include_directories(rowstash PRIVATE ${PROJECT_SOURCE_DIR})
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS ROWSTASH_VERSION="${PROJECT_VERSION}")
target_link_libraries(rowstash PRIVATE
  rowstash_backend
  rowstash_changes
  rowstash_paging
  rowstash_ranking
  rowstash_shortcut
  rowstash_store
  rowstash_write_behind
  Boost::json
  Boost::program_options)

# The dashboard's page, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS admin/dashboard.html)
file(READ admin/dashboard.html page)
file(CONFIGURE OUTPUT dashboard_page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
target_include_directories(rowstash PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
