target_sources(orthonet PRIVATE directions.cpp line_search.cpp minimize.cpp)
