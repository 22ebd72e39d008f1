find_package(PkgConfig REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3 fftw3f)

# Loaded by native.py. FFTW is under the GPL, so this is never installed.
add_library(native_cases MODULE native_cases.cpp)
target_link_libraries(native_cases PRIVATE orthonet::orthonet orthonet_internal PkgConfig::FFTW)
set_target_properties(native_cases PROPERTIES PREFIX "")
add_executable(time_apply time_apply.cpp)
target_link_libraries(time_apply PRIVATE orthonet::orthonet orthonet_internal)
