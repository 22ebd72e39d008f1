target_sources(
  orthonet
  PRIVATE c_file.cpp
          c_model.cpp
          c_routine.cpp
          c_transform.cpp
          export.cpp
          fixed_point_routines.cpp
          float_routine.cpp
          integer_transform.cpp
          lifting_routine.cpp
          routine.cpp
          svg.cpp)
