#pragma once

#include <cstddef>

#include "transform/network_builder.hpp"

// The fast algorithms of the catalogue. Each adds its butterflies to `network` from stage `first`
// on, and returns its outputs. The number of points is a power of two.
namespace orthonet::algorithms {

using Algorithm = Signals (*)(NetworkBuilder& network, const Signals& x, std::size_t first);

Signals dct2(NetworkBuilder& network, const Signals& x, std::size_t first);
/// The DCT-II of any number of points, from that of its largest odd factor: `odd` has trainable
/// rotations alone, and signs as the gains of its outputs.
Signals dct2_from_odd(NetworkBuilder& network, const Signals& x, const Transform& odd);
Signals dct4(NetworkBuilder& network, const Signals& x, std::size_t first);
Signals dst2(NetworkBuilder& network, const Signals& x, std::size_t first);
Signals dst4(NetworkBuilder& network, const Signals& x, std::size_t first);
/// The unnormalised DCT of the paper's equation (1): its FCT2, or with tangents its mFCT2.
Signals fct2(NetworkBuilder& network, const Signals& x, std::size_t first);

/// On real and imaginary parts in turn.
Signals dft(NetworkBuilder& network, const Signals& x, std::size_t first);
/// Gives X(0), Re X(1), Im X(1), ..., X(N/2), with a factor sqrt(2) on the pairs.
Signals rfft(NetworkBuilder& network, const Signals& x, std::size_t first);
Signals hartley(NetworkBuilder& network, const Signals& x, std::size_t first);

Signals hadamard(NetworkBuilder& network, const Signals& x, std::size_t first);
Signals haar(NetworkBuilder& network, const Signals& x, std::size_t first);

}  // namespace orthonet::algorithms
