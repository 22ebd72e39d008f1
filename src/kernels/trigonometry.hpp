#pragma once

#include <span>

namespace orthonet::kernels {

/// Within 3e-16 of the true values, and exact at zero. Training needs these for every butterfly at
/// every step, where the standard library's would cost as much as a hundred rows.
void sine_and_cosine(std::span<const double> angles, double* sines, double* cosines);

}  // namespace orthonet::kernels
