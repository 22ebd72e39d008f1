#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/program.hpp"

// Runs a program on a batch: finds scratch memory, sizes the tiles and spreads rows over threads.
// `cost` is the estimate of the whole call, in cycles.
namespace orthonet {

/// The kernels allow a row to be written over itself, and no other overlap.
template <Real T>
bool clash(MatrixView<const T> read, MatrixView<T> written);

/// What is transformed. Columns need a program of the across layout.
enum class Samples { rows, columns };

/// Throws unless `rows` has that shape.
template <Real T>
void require_shape(MatrixView<const T> rows, std::size_t num_rows, std::size_t num_cols,
                   std::string_view what);

/// `x` and `y` may overlap in any way.
template <Real T>
void run_forward(const kernels::NetworkKernels<T>& kernels, const kernels::Program<T>& program,
                 MatrixView<const T> x, MatrixView<T> y, double cost,
                 Samples samples = Samples::rows);

/// Returns the totals of the sums, which it keeps in `storage`.
template <Real T>
std::span<const double> run_backward(const kernels::NetworkKernels<T>& kernels,
                                     const kernels::Program<T>& program,
                                     kernels::BackwardRows<T> rows, double cost,
                                     std::vector<double>& storage);

}  // namespace orthonet
