target_sources(orthonet PRIVATE calibration.cpp head.cpp measure.cpp moments.cpp)
