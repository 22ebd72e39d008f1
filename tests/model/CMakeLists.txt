orthonet_add_tests(model_tests columns_test.cpp saving_test.cpp step_test.cpp train_test.cpp)
target_compile_definitions(model_tests PRIVATE ORTHONET_FIXTURE_DIR="${PROJECT_SOURCE_DIR}/tests/fixtures")
