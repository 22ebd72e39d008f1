target_sources(orthonet PRIVATE descent.cpp directions.cpp line_search.cpp minimize.cpp)
