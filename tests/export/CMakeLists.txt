orthonet_add_program_tests(export_tests model_test.cpp transform_test.cpp)
find_program(ORTHONET_GCC gcc)
find_program(ORTHONET_CLANG NAMES clang-19 clang)
target_compile_definitions(export_tests PRIVATE ORTHONET_GCC="${ORTHONET_GCC}"
                                                ORTHONET_CLANG="${ORTHONET_CLANG}")
