target_sources(orthonet PRIVATE svg.cpp)
