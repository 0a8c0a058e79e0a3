cmake_minimum_required(VERSION 3.22)
project(Rille VERSION 1.0.0 LANGUAGES C CXX
        DESCRIPTION "A scientific workbench for GPUs and CPUs, driven by Lua")

option(RILLE_CUDA "Build the CUDA plug-in if a toolkit is found" ON)
option(RILLE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(RILLE_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release or Debug" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Small operations are many short calls, across files and into libraries.
include(CheckIPOSupported)
check_ipo_supported(RESULT link_time_optimisation LANGUAGES C)
add_compile_options($<$<COMPILE_LANGUAGE:C>:-fno-plt>)

# The tests' programs lie beside rille, and move with the build folder as it does.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

# Tables of options and kernels name only the fields that they set.
set(warnings -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(RILLE_WERROR)
  list(APPEND warnings -Werror)
endif()
add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${warnings}>")

if(RILLE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:${sanitizers};-g;-fno-omit-frame-pointer>")
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-DRILLE_ASSERTIONS;-UNDEBUG>")
  add_link_options(${sanitizers})
endif()

if(SKBUILD) # pip installs no system packages, so it at least names all that are missing
  execute_process(COMMAND bash -c "source scripts/build/setup.sh; missing_from \"$needed_by_all\""
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE missing
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(missing)
    string(REPLACE "\n" " " missing "${missing}")
    message(FATAL_ERROR "Rille needs more system libraries. On Debian and Ubuntu, run:\n"
                        "  sudo apt-get install ${missing}")
  endif()
endif()

find_package(PkgConfig REQUIRED)
pkg_search_module(LUA REQUIRED IMPORTED_TARGET lua5.4 lua-5.4 lua54 lua>=5.4)
include(scripts/build/binaries.cmake)
include(scripts/build/embed.cmake)
include(scripts/build/offers.cmake)
if(RILLE_CUDA)
  include(scripts/build/find_cuda.cmake)
endif()

add_subdirectory(engine)
add_subdirectory(lua_bindings)
add_subdirectory(repl)
add_subdirectory(python)
add_subdirectory(tests)
include(scripts/build/install.cmake)
