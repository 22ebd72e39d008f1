target_sources(orthonet PRIVATE simd.cpp thread_pool.cpp)
