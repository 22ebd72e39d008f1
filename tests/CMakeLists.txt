include(GoogleTest)

set(ORTHONET_DATA_DIR ${PROJECT_SOURCE_DIR}/../shared/data
    CACHE PATH "Real data for some tests, which skip without it")

# One program a layer, so that a change relinks little.
function(orthonet_add_tests name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE orthonet::orthonet orthonet_internal GTest::gmock_main)
  target_compile_definitions(${name} PRIVATE ORTHONET_DATA_DIR="${ORTHONET_DATA_DIR}")
  # Test bodies spend their time in the library; optimising them only slows the build.
  target_compile_options(${name} PRIVATE -O1)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST)
endfunction()

add_subdirectory(kernels)
add_subdirectory(transform)
add_subdirectory(features)
add_subdirectory(learn)
add_subdirectory(io)
if(ORTHONET_BUILD_CLI)
  add_subdirectory(cli)
endif()
