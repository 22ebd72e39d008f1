target_sources(orthonet PRIVATE elementwise.cpp network.cpp pivots.cpp product.cpp sparse_product.cpp simd.cpp
                                thread_pool.cpp trigonometry.cpp)
# Its loops are unrolled by hand, so more optimisation only slows the build.
set_source_files_properties(network.cpp TARGET_DIRECTORY orthonet
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
