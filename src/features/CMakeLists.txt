target_sources(orthonet PRIVATE measure.cpp moments.cpp)
