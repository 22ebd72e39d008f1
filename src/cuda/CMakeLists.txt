if(ORTHONET_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    find_package(CUDAToolkit 12 GLOBAL)  # The first with C++20.
    set(with_gpu ${CUDAToolkit_FOUND})
  endif()
endif()

if(with_gpu)
  # Newer GPUs compile sm_90's PTX when they first load it.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "The GPUs to compile the kernels for")
  endif()
  enable_language(CUDA)
  add_library(orthonet_gpu OBJECT gpu.cu)
  target_include_directories(orthonet_gpu PRIVATE ${PROJECT_SOURCE_DIR}/include
                                                  ${PROJECT_SOURCE_DIR}/src)
  # CMake before 3.25.2 knows no C++20 for nvcc. Where warnings are errors, so is a register spill.
  target_compile_options(
    orthonet_gpu PRIVATE -std=c++20 --expt-relaxed-constexpr -Xcompiler=-Wall,-Wextra
                         -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
  set(gpu_source $<TARGET_OBJECTS:orthonet_gpu>)
  # The static runtime opens the driver on first use, so a program starts without one.
  set(gpu_runtime CUDA::cudart_static)
else()
  message(STATUS "Building without the CUDA kernels")
  set(gpu_source no_gpu.cpp)
endif()

# A library of its own, so that only those who link it take CUDA's runtime.
add_library(orthonet_cuda emulator.cpp network.cpp partition.cpp plan.cpp runner.cpp tables.cpp
                          ${gpu_source})
add_library(orthonet::cuda ALIAS orthonet_cuda)
set_target_properties(orthonet_cuda PROPERTIES EXPORT_NAME cuda LINKER_LANGUAGE CXX)
target_link_libraries(
  orthonet_cuda
  PUBLIC orthonet
  PRIVATE ${gpu_runtime} fmt::fmt $<BUILD_INTERFACE:orthonet_internal>
          $<BUILD_INTERFACE:Eigen3::Eigen>)
