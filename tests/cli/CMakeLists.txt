orthonet_add_program_tests(cli_tests faults_test.cpp models_test.cpp program_test.cpp
                           search_test.cpp tables_test.cpp)
