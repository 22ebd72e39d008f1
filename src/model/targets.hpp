#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "model/encoder.hpp"
#include "model/levels.hpp"

namespace orthonet {

/// Targets as a network learns them. The weights' mean over the selected rows is 1.
struct Targets : Selection {
  static constexpr std::uint32_t kUnseen = std::numeric_limits<std::uint32_t>::max();

  std::vector<std::uint32_t> labels;  ///< Of a classification, for every row.
  Matrix<double> values;              ///< Of a regression, standardised, for every row.
  std::vector<std::string> unseen;    ///< The labels that stand behind kUnseen.

  /// What a least-squares head aims at: a row's values, or 1 for its class and 0 for the others.
  void write(std::size_t row, std::span<double> aims) const;
  /// Of one row: 1 for a wrong label, or the mean squared error.
  double error(std::size_t row, std::span<const double> scores) const;
  /// Turns a mean of `error` into the share of wrong labels, or the RMSE.
  double summarise(double mean_error) const;
};

/// How a model's outputs relate to the users' targets.
struct TargetCode {
  Task task = Task::classification;
  std::vector<std::string> names;
  std::vector<std::size_t> positions;  ///< In the training file; see `Column::position`.
  Levels classes;
  std::vector<double> means;
  std::vector<double> deviations;

  static TargetCode fit(const Table& targets, Rows rows, std::optional<Task> task);

  std::size_t num_outputs() const {
    return task == Task::classification ? classes.size() : names.size();
  }
  /// Reads the class weights from `options`. Throws if no row is left.
  Targets encode(const Table& targets, Selection selection, const TrainOptions& options) const;
  /// Throws if `targets` has labels that are not among the classes.
  void require_known(const Targets& targets) const;
};

}  // namespace orthonet
