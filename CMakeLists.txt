cmake_minimum_required(VERSION 3.24)
project(
  orthonet
  VERSION 0.1.0
  DESCRIPTION "Learned orthogonal transforms that run in O(N log N)"
  LANGUAGES CXX)

option(ORTHONET_BUILD_CLI "Build the orthonet program" ON)
option(ORTHONET_CUDA "Build the CUDA kernels, if there is a CUDA compiler" ON)
option(ORTHONET_BUILD_TESTS "Build the tests" OFF)
option(ORTHONET_BUILD_PYTHON "Build the Python module, as pip does" OFF)
option(ORTHONET_BUILD_BENCHMARKS "Build the benchmarks, which need FFTW" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

# What the project's own targets share: its warnings, private headers and text formatting.
add_library(orthonet_internal INTERFACE)
target_include_directories(orthonet_internal INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(orthonet_internal INTERFACE fmt::fmt)
target_compile_options(orthonet_internal INTERFACE -Wall -Wextra -Wshadow -Wno-psabi
                                                   -Wno-missing-field-initializers)

add_subdirectory(src)
if(ORTHONET_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(ORTHONET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(ORTHONET_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(ORTHONET_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(SKBUILD)
  install(TARGETS _core DESTINATION orthonet)
  install(TARGETS orthonet_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  include(cmake/Install.cmake)
endif()
