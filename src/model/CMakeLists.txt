target_sources(
  orthonet
  PRIVATE choices.cpp
          clusters.cpp
          dates.cpp
          embedding.cpp
          encoder.cpp
          encoder_fit.cpp
          evaluate.cpp
          head_fit.cpp
          learner.cpp
          model.cpp
          network.cpp
          recipe.cpp
          table.cpp
          targets.cpp
          train.cpp)
