#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "orthonet/matrix.hpp"
#include "orthonet/neuron.hpp"
#include "orthonet/report.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {

/// A factor on each input and on each output. An empty list stands for ones.
struct Gains {
  std::vector<double> inputs;
  std::vector<double> outputs;

  bool operator==(const Gains&) const = default;
};

/// A fast linear map: a wiring, a kind of neuron, its weights, and optional gains.
///
/// A transform never changes, is cheap to copy and may be used from many threads at once. It
/// compiles its plans on first use. Bad arguments throw std::invalid_argument.
class Transform {
 public:
  /// `weights` holds `weights_per_butterfly(neuron)` numbers for each trainable butterfly.
  Transform(Wiring wiring, Neuron neuron, std::vector<double> weights, Gains gains = {});

  /// The network with every trainable block set to the identity.
  static Transform untrained(Wiring wiring, Neuron neuron = Neuron::rotation);
  /// One of `known_names()`, all orthonormal, or the paper's unnormalised "fct2" or "mfct2", with
  /// its exact weights. `size` is a power of two. "dft" takes `size` complex numbers, as 2 * size
  /// real and imaginary parts in turn, and its report says "complex".
  static Transform known(std::string_view name, std::size_t size);
  /// The same along both axes of a rows x cols image that is stored row after row.
  static Transform known(std::string_view name, std::size_t rows, std::size_t cols);
  /// A seeded random rotation on `Wiring::butterfly(size, depth)`. With `depth` 0 it has three
  /// times the usual stages, and spreads a vector over the outputs as a dense one would.
  static Transform random(std::size_t size, std::uint64_t seed, std::size_t depth = 0);

  const Wiring& wiring() const;
  Neuron neuron() const;
  std::span<const double> weights() const;
  const Gains& gains() const;
  std::size_t num_inputs() const { return wiring().inputs.size(); }
  std::size_t num_outputs() const { return wiring().outputs.size(); }

  /// What the job that made this transform found; empty for most derived transforms.
  const Report& report() const { return report_; }
  Transform with_report(Report report) const;

  /// Whether the structure shows the matrix to have orthonormal rows or columns, to 1e-12.
  bool is_orthogonal() const;

  /// y = x M' for the matrix M of `to_dense()`: each row of `x` is transformed into that row of
  /// `y`. The two may overlap in any way. The work is done in the type of the rows.
  void apply(MatrixView<const float> x, MatrixView<float> y) const;
  void apply(MatrixView<const double> x, MatrixView<double> y) const;
  Matrix<float> operator()(MatrixView<const float> x) const;
  Matrix<double> operator()(MatrixView<const double> x) const;

  /// y = M x: the same for each column, without a transposed copy. It suits eight columns or more.
  void apply_to_columns(MatrixView<const float> x, MatrixView<float> y) const;
  void apply_to_columns(MatrixView<const double> x, MatrixView<double> y) const;

  /// The inverse, made on first use and kept. An orthogonal transform with fewer outputs than
  /// wires takes the missing ones as zeros. Throws std::domain_error, naming the block or gain, if
  /// there is no inverse.
  Transform inverse() const;
  Transform transposed() const;
  /// This transform followed by `next`.
  Transform then(const Transform& next) const;
  /// The first `count` outputs, without the butterflies that they do not need.
  Transform truncated(std::size_t count) const;

  /// The matrix, with a row for each output and a column for each input.
  Matrix<double> to_dense() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
  Report report_;
};

std::vector<std::string_view> known_names();

}  // namespace orthonet
