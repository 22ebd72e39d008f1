# A user's project: it sees only what `cmake --install` put in place.
cmake_minimum_required(VERSION 3.24)
project(user CXX)

find_package(orthonet 0.1 REQUIRED)
enable_testing()
foreach(program learn_a_dct train_a_model train_on_a_loss)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE orthonet::orthonet)
  add_test(NAME ${program} COMMAND ${program})
endforeach()
