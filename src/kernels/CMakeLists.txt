target_sources(orthonet PRIVATE product.cpp simd.cpp thread_pool.cpp)
