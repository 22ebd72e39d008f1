target_sources(
  orthonet
  PRIVATE common.cpp
          cosine_basis.cpp
          decorrelate.cpp
          diagonalize.cpp
          equilibrate.cpp
          factorize.cpp
          jacobi.cpp
          jacobi_descent.cpp
          match_known.cpp
          match_shuffled.cpp
          matching.cpp
          peel_butterfly.cpp
          peel_greedily.cpp
          rotation_network.cpp
          separation.cpp
          split_moments.cpp)
