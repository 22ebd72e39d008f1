# A user's project: it sees only what `cmake --install` put in place.
cmake_minimum_required(VERSION 3.24)
project(learn_a_dct CXX)

find_package(orthonet 0.1 REQUIRED)
add_executable(learn_a_dct learn_a_dct.cpp)
target_link_libraries(learn_a_dct PRIVATE orthonet::orthonet)
