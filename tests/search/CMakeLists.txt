orthonet_add_tests(search_tests factorize_test.cpp jacobi_test.cpp parts_test.cpp)
