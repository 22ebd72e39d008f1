orthonet_add_tests(feature_tests features_test.cpp head_test.cpp)
