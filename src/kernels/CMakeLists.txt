target_sources(orthonet PRIVATE product.cpp network.cpp simd.cpp thread_pool.cpp trigonometry.cpp)
