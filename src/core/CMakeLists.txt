target_sources(orthonet PRIVATE checks.cpp linear_algebra.cpp random.cpp report.cpp version.cpp)
set_source_files_properties(version.cpp TARGET_DIRECTORY orthonet
                            PROPERTIES COMPILE_DEFINITIONS ORTHONET_VERSION="${PROJECT_VERSION}")
