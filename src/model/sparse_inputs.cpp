#include "model/sparse_inputs.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "kernels/thread_pool.hpp"

namespace orthonet {
namespace {

// The sparse product does each multiplication at between a half and a third of the dense one's
// speed.
constexpr double kMostDensity = 0.3;
constexpr std::size_t kSparsitySample = 256;

}  // namespace

SparseInputs SparseInputs::of(MatrixView<const float> dense) {
  SparseInputs sparse;
  std::vector<float> sample(std::min(kSparsitySample, dense.rows()));
  std::size_t differences = 0;
  for (std::uint32_t c = 0; c < dense.cols(); ++c) {
    for (std::size_t i = 0; i < sample.size(); ++i) {
      sample[i] = dense(i * dense.rows() / sample.size(), c);
    }
    // The lower quartile is the blank of a column that is mostly blank, and is never an outlier.
    std::ranges::sort(sample);
    const float blank = sample[sample.size() / 4];
    sparse.background.push_back({c, blank});
    differences += sample.size() - std::ranges::count(sample, blank);
  }
  const auto cells = static_cast<double>(sample.size() * dense.cols());
  if (static_cast<double>(differences) >= kMostDensity * cells) return {};

  sparse.rows.resize(dense.rows());
  parallel_for(divide_up(dense.rows(), kSparsitySample), [&](std::size_t block) {
    std::vector<SparseEntry> entries(dense.cols());
    const std::size_t end = std::min(dense.rows(), (block + 1) * kSparsitySample);
    for (std::size_t r = block * kSparsitySample; r < end; ++r) {
      auto next = entries.begin();
      for (const auto [c, blank] : sparse.background) {
        *next = {c, dense(r, c) - blank};
        next += dense(r, c) != blank;
      }
      sparse.rows[r].assign(entries.begin(), next);
    }
  });
  return sparse;
}

// An odd number of cache lines to a column spreads the columns over all the cache's sets.
SparseBatch::SparseBatch(const SparseInputs& inputs, std::size_t max_rows)
    : inputs_(inputs),
      rows_(max_rows + 1),
      columns_(inputs.background.size()),
      storage_(columns_.size(), round_up(max_rows, 16) + 8),
      ends_(columns_.size()) {}

std::span<const SparseRow> SparseBatch::select(Rows rows) {
  rows_.clear();
  for (const RowIndex row : rows) rows_.emplace_back(inputs_.rows[row]);
  rows_.emplace_back(inputs_.background);
  return rows_;
}

std::span<const SparseRow> SparseBatch::transpose() {
  for (std::size_t c = 0; c < ends_.size(); ++c) ends_[c] = &storage_(c, 0);
  for (std::uint32_t r = 0; r < rows_.size(); ++r) {
    for (const auto [c, value] : rows_[r]) *ends_[c]++ = {r, value};
  }
  for (std::size_t c = 0; c < ends_.size(); ++c) columns_[c] = {&storage_(c, 0), ends_[c]};
  return columns_;
}

}  // namespace orthonet
