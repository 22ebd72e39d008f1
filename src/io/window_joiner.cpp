#include "io/window_joiner.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/checks.hpp"

namespace orthonet {
namespace {

template <Real T>
class WindowJoiner final : public RowWriter<T> {
 public:
  WindowJoiner(std::unique_ptr<RowWriter<T>> signal, std::size_t window, std::size_t hop,
               std::optional<std::size_t> length)
      : signal_(std::move(signal)), hop_(hop), length_(length), open_(window) {}

  void write(MatrixView<const T> windows) override {
    for (std::size_t r = 0; r < windows.rows(); ++r) {
      for (std::size_t i = 0; i < open_.size(); ++i) {
        open_[i].sum += windows(r, i);
        ++open_[i].count;
      }
      close(hop_);
    }
    flush();
  }

  void commit() override {
    if (written_ > 0) close(open_.size() - hop_);
    flush();
    if (length_ && written_ < *length_) {
      fail("--length is {}, but the windows hold only {} samples", *length_, written_);
    }
    signal_->commit();
  }

 private:
  struct Sample {
    double sum = 0;
    double count = 0;
  };

  /// No later window reaches the first `count` open samples.
  void close(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      closed_.push_back(static_cast<T>(open_[i].sum / open_[i].count));
    }
    open_.erase(open_.begin(), open_.begin() + static_cast<std::ptrdiff_t>(count));
    open_.resize(open_.size() + count);
  }

  void flush() {
    const std::size_t count = std::min(closed_.size(), length_.value_or(SIZE_MAX) - written_);
    signal_->write({closed_.data(), count, 1});
    written_ += count;
    closed_.clear();
  }

  std::unique_ptr<RowWriter<T>> signal_;
  std::size_t hop_;
  std::optional<std::size_t> length_;
  std::vector<Sample> open_;
  std::vector<T> closed_;
  std::size_t written_ = 0;
};

}  // namespace

template <Real T>
std::unique_ptr<RowWriter<T>> join_windows(std::unique_ptr<RowWriter<T>> signal, std::size_t window,
                                           std::size_t hop, std::optional<std::size_t> length) {
  if (hop == 0 || hop > window) {
    fail("windows of {} samples can be joined at a hop of 1 to {}, not {}", window, window, hop);
  }
  return std::make_unique<WindowJoiner<T>>(std::move(signal), window, hop, length);
}

template std::unique_ptr<RowWriter<float>> join_windows(std::unique_ptr<RowWriter<float>>,
                                                        std::size_t, std::size_t,
                                                        std::optional<std::size_t>);
template std::unique_ptr<RowWriter<double>> join_windows(std::unique_ptr<RowWriter<double>>,
                                                         std::size_t, std::size_t,
                                                         std::optional<std::size_t>);

}  // namespace orthonet
