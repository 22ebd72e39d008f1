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

# The same, for tests that run the program.
function(orthonet_add_program_tests name)
  orthonet_add_tests(${name} ${ARGN})
  add_dependencies(${name} orthonet_cli)
  target_compile_definitions(${name} PRIVATE ORTHONET_PROGRAM_DIR="$<TARGET_FILE_DIR:orthonet_cli>")
endfunction()

add_subdirectory(kernels)
add_subdirectory(transform)
add_subdirectory(cuda)
add_subdirectory(features)
add_subdirectory(learn)
add_subdirectory(search)
add_subdirectory(model)
add_subdirectory(io)

set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
add_test(NAME Install.Copies COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME Install.ServesAnotherProject
         COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${CMAKE_CURRENT_SOURCE_DIR}/installed installed
                 --build-generator ${CMAKE_GENERATOR} --build-options -DCMAKE_PREFIX_PATH=${prefix}
                 -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}
                 --test-command ${CMAKE_CTEST_COMMAND} --output-on-failure)
set_tests_properties(Install.Copies PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Install.ServesAnotherProject PROPERTIES FIXTURES_REQUIRED installed)

if(ORTHONET_BUILD_CLI)
  add_subdirectory(cli)
  add_subdirectory(export)
  add_test(NAME Demo.Runs COMMAND ${PROJECT_SOURCE_DIR}/scripts/demo.sh $<TARGET_FILE:orthonet_cli> demo)
endif()

# Two classes of one name would link, and share their inline functions. In one unit they clash.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.hpp
     ${PROJECT_SOURCE_DIR}/include/*.hpp)
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes ${headers})
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "${includes}")
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)
target_link_libraries(all_headers PRIVATE orthonet::orthonet orthonet_internal Eigen3::Eigen)
