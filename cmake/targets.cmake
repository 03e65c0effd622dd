# rowstash_library(NAME DEPENDENCY...) makes rowstash_NAME from every source in the current folder.
function(rowstash_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
  add_library(rowstash_${name} STATIC ${sources})
  set_target_properties(rowstash_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(rowstash_${name} PUBLIC ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(rowstash_${name} PUBLIC ${ARGN})
endfunction()

# For code that only drives the product from outside, which compiles in half the time without a sanitizer's
# checks. The libraries that it links keep theirs.
function(rowstash_driver target)
  if(ROWSTASH_SANITIZE MATCHES address)
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
  endif()
endfunction()
