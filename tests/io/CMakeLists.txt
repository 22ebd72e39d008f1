orthonet_add_tests(io_tests array_test.cpp model_file_test.cpp table_test.cpp)
target_link_libraries(io_tests PRIVATE ZLIB::ZLIB)
target_compile_definitions(io_tests PRIVATE ORTHONET_FIXTURE_DIR="${PROJECT_SOURCE_DIR}/tests/fixtures")
