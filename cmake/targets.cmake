# rowstash_library(NAME DEPENDENCY...) makes rowstash_NAME from every source in the current folder.
function(rowstash_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
  add_library(rowstash_${name} STATIC ${sources})
  set_target_properties(rowstash_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(rowstash_${name} PUBLIC ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(rowstash_${name} PUBLIC ${ARGN})
endfunction()
