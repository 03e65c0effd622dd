file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.hpp)
add_executable(rowstash_bench ${sources})
rowstash_driver(rowstash_bench)
# Each file is small beside the standard headers that it needs.
set_target_properties(rowstash_bench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(rowstash_bench PRIVATE .)
target_link_libraries(rowstash_bench PRIVATE rowstash_wire test_support Boost::program_options OpenSSL::SSL)
target_compile_definitions(rowstash_bench PRIVATE ROWSTASH_MIXES="${CMAKE_CURRENT_SOURCE_DIR}/mixes")
