target_sources(orthonet PRIVATE elementwise.cpp network.cpp pivots.cpp product.cpp sparse_product.cpp simd.cpp
                                thread_pool.cpp trigonometry.cpp)
