orthonet_add_tests(cli_tests models_test.cpp program_test.cpp)
add_dependencies(cli_tests orthonet_cli)
target_compile_definitions(cli_tests PRIVATE ORTHONET_PROGRAM_DIR="$<TARGET_FILE_DIR:orthonet_cli>")
