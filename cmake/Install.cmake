include(CMakePackageConfigHelpers)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/orthonet)
install(TARGETS orthonet orthonet_cuda EXPORT orthonet-targets)
if(ORTHONET_BUILD_CLI)
  install(TARGETS orthonet_cli)
endif()
install(DIRECTORY include/orthonet TYPE INCLUDE)
install(EXPORT orthonet-targets NAMESPACE orthonet:: DESTINATION ${config_dir})
write_basic_package_version_file(orthonet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/orthonet-config.cmake ${PROJECT_BINARY_DIR}/orthonet-config-version.cmake
        DESTINATION ${config_dir})
