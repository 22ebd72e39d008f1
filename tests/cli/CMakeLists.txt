orthonet_add_program_tests(cli_tests models_test.cpp program_test.cpp search_test.cpp)
