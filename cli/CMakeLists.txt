# The frame, then one file for each subcommand.
add_executable(orthonet_cli command.cpp context.cpp input_options.cpp main.cpp signals.cpp)
target_sources(orthonet_cli PRIVATE apply.cpp bench.cpp fit.cpp inspect.cpp make.cpp transforms.cpp)
target_sources(orthonet_cli PRIVATE reproduce.cpp reproduce_features.cpp reproduce_transforms.cpp)
target_sources(orthonet_cli PRIVATE evaluate.cpp models.cpp predict.cpp train.cpp)
target_sources(orthonet_cli PRIVATE decorrelate.cpp diagonalize.cpp export.cpp factorize.cpp)
target_link_libraries(orthonet_cli PRIVATE orthonet::orthonet orthonet_internal CLI11::CLI11)
set_target_properties(orthonet_cli PROPERTIES OUTPUT_NAME orthonet RUNTIME_OUTPUT_DIRECTORY
                                                                   ${PROJECT_BINARY_DIR})
# The front end only parses, calls and prints; optimising it hard would only slow the build.
target_compile_options(orthonet_cli PRIVATE -O1)
