configure_file(version.cpp.in version.cpp @ONLY)
target_sources(orthonet PRIVATE checks.cpp linear_algebra.cpp random.cpp report.cpp text.cpp
                                ${CMAKE_CURRENT_BINARY_DIR}/version.cpp)
