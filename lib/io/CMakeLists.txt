rowstash_library(io rowstash_wire Boost::headers OpenSSL::SSL spdlog::spdlog Threads::Threads)
if(ROWSTASH_SANITIZE STREQUAL "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Asio puts fences around its handlers, and GCC warns that ThreadSanitizer does not follow fences.
  target_compile_options(rowstash_io PUBLIC -Wno-tsan)
endif()
