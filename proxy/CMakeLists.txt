file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
add_executable(rowstash ${sources})
target_include_directories(rowstash PRIVATE ${PROJECT_SOURCE_DIR})
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS ROWSTASH_VERSION="${PROJECT_VERSION}")
target_link_libraries(rowstash PRIVATE
  rowstash_changes
  rowstash_shortcut
  rowstash_store
  Boost::program_options)
