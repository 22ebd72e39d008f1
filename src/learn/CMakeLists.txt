target_sources(orthonet PRIVATE descent.cpp examples.cpp fit.cpp fitter.cpp paper_tables.cpp
                                wiring_choice.cpp)
add_subdirectory(search)
