#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

// The two ways to choose where to search next. Each is told of every step that was taken, and is
// given the inverse of the Hessian's diagonal, or ones.
namespace orthonet {

double dot(std::span<const double> a, std::span<const double> b);

/// Nonlinear conjugate gradient with Polak and Ribière's coefficient, kept from going negative.
class ConjugateGradient {
 public:
  /// Conjugacy is lost unless each search comes close to the minimum on its line.
  static constexpr double kSlopeShare = 0.1;

  explicit ConjugateGradient(std::span<const double> preconditioner)
      : preconditioner_(preconditioner) {}

  /// `direction` holds the last one on entry. Returns the step to try first, or 0 for no opinion.
  double propose(std::span<const double> gradient, std::span<double> direction) const;
  void observe(double step, std::span<const double> direction, std::span<const double> old_gradient,
               std::span<const double> new_gradient);
  /// Returns whether there was anything to forget.
  bool forget();

 private:
  std::span<const double> preconditioner_;
  double beta_ = 0;
  double last_decrease_ = 0;  // That the slope promised.
};

/// Limited-memory BFGS, by the two-loop recursion.
class Lbfgs {
 public:
  /// Its unit step is usually right, so the search should accept it.
  static constexpr double kSlopeShare = 0.9;

  Lbfgs(std::span<const double> preconditioner, std::size_t history)
      : preconditioner_(preconditioner), history_(history) {}

  double propose(std::span<const double> gradient, std::span<double> direction);
  void observe(double step, std::span<const double> direction, std::span<const double> old_gradient,
               std::span<const double> new_gradient);
  bool forget();

 private:
  struct Secant {
    std::vector<double> move;
    std::vector<double> gradient_change;
    double curvature = 0;  // Their dot product.
    double alpha = 0;      // Scratch of the recursion.
  };

  std::span<const double> preconditioner_;
  std::size_t history_;
  std::deque<Secant> secants_;
  Secant spare_;
  double initial_scale_ = 1;
};

}  // namespace orthonet
