set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

# A target compiles several times faster as one source, and the optimiser sees all of it. A debug build
# keeps its files apart unless told otherwise, since it is rebuilt after small edits.
if(NOT DEFINED CMAKE_UNITY_BUILD AND CMAKE_BUILD_TYPE STREQUAL "Release")
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these inside std::string and std::optional when it optimises.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # At -O2 it leaves a loop over text of unknown length as it is.
  add_compile_options($<$<CONFIG:Release>:-fvect-cost-model=cheap>)
  # It takes each source of a unity build for a header.
  add_compile_options(-Wno-subobject-linkage)
endif()
if(ROWSTASH_SANITIZE OR (ROWSTASH_TESTS AND NOT CMAKE_BUILD_TYPE STREQUAL "Release"))
  # Assertions are on whatever the build type's flags say. A plain Release build, which the benchmark
  # measures, has none.
  add_compile_options(-UNDEBUG)
endif()
if(ROWSTASH_WERROR)
  add_compile_options(-Werror)
endif()
if(ROWSTASH_SANITIZE)
  add_compile_options(-fsanitize=${ROWSTASH_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # This check opens a pipe to test an address, so it reports sound objects once descriptors run out.
  add_compile_options(-fno-sanitize=vptr)
  if(ROWSTASH_SANITIZE MATCHES address)
    # These check every use of a pointer, which is slow to compile, and ASan reports the access itself.
    add_compile_options(-fno-sanitize=null,pointer-overflow,alignment)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Clang 14 cannot compile a coroutine with this check.
    add_compile_options(-fno-sanitize=function)
  endif()
  add_link_options(-fsanitize=${ROWSTASH_SANITIZE})
endif()
if(ROWSTASH_PROFILE STREQUAL "record")
  add_compile_options(-fprofile-generate -fprofile-update=atomic)
  add_link_options(-fprofile-generate)
elseif(ROWSTASH_PROFILE STREQUAL "use")
  # What the training never ran is optimised as usual, and not for size.
  add_compile_options(-fprofile-use -fprofile-partial-training -Wno-missing-profile)
  # GCC names the fields of one coroutine's frame differently in each source.
  add_link_options(-Wno-odr)
elseif(ROWSTASH_PROFILE)
  message(FATAL_ERROR "ROWSTASH_PROFILE must be record, use or empty")
endif()
