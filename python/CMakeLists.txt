find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(
  _core
  NB_SUPPRESS_WARNINGS
  native/cuda.cpp
  native/export.cpp
  native/features.cpp
  native/learning.cpp
  native/model.cpp
  native/module.cpp
  native/training_plan.cpp
  native/transform.cpp
  native/wiring.cpp)
target_link_libraries(_core PRIVATE orthonet::orthonet orthonet::cuda orthonet_internal)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Other extensions in the process may carry their own Eigen, fmt or zlib.
  target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)
endif()
