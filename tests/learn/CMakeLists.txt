orthonet_add_tests(fit_tests fit_test.cpp optimize_test.cpp)
