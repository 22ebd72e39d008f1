# A library of its own, so that only those who link it take CUDA's runtime.
add_library(orthonet_cuda emulator.cpp network.cpp partition.cpp plan.cpp runner.cpp tables.cpp)
add_library(orthonet::cuda ALIAS orthonet_cuda)
set_target_properties(orthonet_cuda PROPERTIES EXPORT_NAME cuda)
target_link_libraries(
  orthonet_cuda
  PUBLIC orthonet
  PRIVATE fmt::fmt $<BUILD_INTERFACE:orthonet_internal> $<BUILD_INTERFACE:Eigen3::Eigen>)

if(ORTHONET_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(ORTHONET_CUDA AND CMAKE_CUDA_COMPILER)
  # Newer GPUs compile sm_90's PTX when they first load it.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  endif()
  # C++20 came with version 12.
  find_package(CUDAToolkit 12 GLOBAL)
endif()
if(NOT CUDAToolkit_FOUND OR NOT ORTHONET_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Building without the CUDA kernels")
  target_sources(orthonet_cuda PRIVATE no_gpu.cpp)
  return()
endif()

enable_language(CUDA)
add_library(orthonet_gpu OBJECT gpu.cu)
target_include_directories(orthonet_gpu PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                ${PROJECT_SOURCE_DIR}/src)
# CMake before 3.25.2 knows no C++20 for nvcc. Where warnings are errors, so is a register spill.
target_compile_options(
  orthonet_gpu PRIVATE -std=c++20 --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
                       -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
target_sources(orthonet_cuda PRIVATE $<TARGET_OBJECTS:orthonet_gpu>)
# The static runtime opens the driver on first use, so a program starts without one.
target_link_libraries(orthonet_cuda PRIVATE CUDA::cudart_static)
