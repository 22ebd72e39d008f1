add_library(orthonet)
add_library(orthonet::orthonet ALIAS orthonet)
target_compile_features(orthonet PUBLIC cxx_std_20)
target_include_directories(orthonet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(
  orthonet
  PRIVATE Threads::Threads
          hwy::hwy
          fmt::fmt
          $<BUILD_INTERFACE:orthonet_internal>
          $<BUILD_INTERFACE:Eigen3::Eigen>
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# From the bottom layer up: each folder knows only those before it.
add_subdirectory(core)
add_subdirectory(kernels)
add_subdirectory(optimize)
add_subdirectory(features)
add_subdirectory(transform)
add_subdirectory(cuda)
add_subdirectory(learn)
add_subdirectory(model)
add_subdirectory(io)
add_subdirectory(export)

# Under CMAKE_UNITY_BUILD, each folder is one unit. Highway wants each kernel file by itself.
set_target_properties(orthonet PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources orthonet SOURCES)
list(FILTER sources EXCLUDE REGEX "/src/kernels/")
foreach(source ${sources})
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
