#pragma once

namespace orthonet {

/// The function that follows a layer. The slope of each can be had from its output alone, so
/// training keeps one array for each layer.
enum class Activation {
  identity,
  relu,
  elu,  ///< x above zero, and exp(x) - 1 below.
  tanh,
  logistic,
};

}  // namespace orthonet
