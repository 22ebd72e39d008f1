# Each dependency is an installed package if there is one, and a pinned release otherwise.
include(FetchContent)

macro(orthonet_require package version repository tag)
  find_package(${package} ${version} CONFIG QUIET)
  if(NOT ${package}_FOUND)
    # A failed download ends the run with git's own error, so look before fetching.
    execute_process(COMMAND git ls-remote --exit-code ${repository} ${tag}
                    RESULT_VARIABLE unreachable OUTPUT_QUIET ERROR_QUIET TIMEOUT 30)
    string(TOUPPER ${package} upper)
    if(unreachable AND NOT FETCHCONTENT_SOURCE_DIR_${upper}
       AND NOT EXISTS ${FETCHCONTENT_BASE_DIR}/${package}-done)
      message(FATAL_ERROR "${package} ${version} or later is not installed, and ${repository} "
                          "cannot be reached. Install what is missing with:\n  make setup")
    endif()
    FetchContent_Declare(${package} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW ON
                         ${ARGN})
    FetchContent_MakeAvailable(${package})
    file(TOUCH ${FETCHCONTENT_BASE_DIR}/${package}-done)
  endif()
endmacro()

# Settings for the downloaded releases; installed packages ignore them.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(HWY_ENABLE_CONTRIB OFF)
set(HWY_ENABLE_EXAMPLES OFF)
set(HWY_ENABLE_TESTS OFF)
set(FMT_INSTALL ON)
set(INSTALL_GTEST OFF)

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
# zlib's own build exports no package, and every system that we know has the library.
find_package(ZLIB 1.2.9 QUIET)
if(NOT ZLIB_FOUND)
  message(FATAL_ERROR "zlib is not installed. Install what is missing with:\n  make setup")
endif()
orthonet_require(hwy 1.0.3 https://github.com/google/highway.git 1.2.0)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
orthonet_require(fmt 9 https://github.com/fmtlib/fmt.git 10.2.1)
orthonet_require(FastFloat "" https://github.com/fastfloat/fast_float.git v6.1.6)
orthonet_require(nlohmann_json 3.10 https://github.com/nlohmann/json.git v3.11.3)
if(ORTHONET_BUILD_CLI)
  orthonet_require(CLI11 2.1 https://github.com/CLIUtils/CLI11.git v2.4.2)
endif()
if(ORTHONET_BUILD_TESTS)
  orthonet_require(GTest 1.11 https://github.com/google/googletest.git v1.15.2)
endif()

# Eigen's own build adds many targets, and only its headers are wanted.
orthonet_require(Eigen3 "" https://gitlab.com/libeigen/eigen.git 3.4.0 SOURCE_SUBDIR headers-only)
if(NOT TARGET Eigen3::Eigen)
  add_library(Eigen3::Eigen INTERFACE IMPORTED)
  target_include_directories(Eigen3::Eigen INTERFACE ${eigen3_SOURCE_DIR})
endif()
