#include <algorithm>
#include <utility>
#include <vector>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/row_sources.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {
namespace {

class WindowedRows final : public RowSource<WindowedRows> {
 public:
  WindowedRows(std::unique_ptr<RowReader> signal, const ArrayOptions& options)
      : signal_(std::move(signal)),
        hop_(options.hop == 0 ? options.window : options.hop),
        pad_tail_(options.pad_tail) {
    info_ = signal_->info();
    if (options.window > kMaxWires) fail("a window is limited to {} samples", kMaxWires);
    if (info_.cols > 1) load_single_row();
    info_.cols = options.window;
    info_.row_shape = {options.window};
    info_.rows.reset();
  }

  template <Real T>
  std::size_t read_as(MatrixView<T> rows) {
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      const std::size_t count = load_window();
      if (count < info_.cols) {
        if (count <= overlap_) return r;
        tail_ = count - overlap_;
        if (!pad_tail_) return r;
        padding_ = info_.cols - count;
      }
      const double* samples = samples_.data() + start_;
      const auto end = std::transform(samples, samples + count, rows.row(r).begin(),
                                      [](double sample) { return static_cast<T>(sample); });
      std::fill(end, rows.row(r).end(), T{0});
      start_ += hop_;
      overlap_ = count - std::min(count, hop_);
    }
    return rows.rows();
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes = signal_->notes();
    if (padding_ > 0) {
      notes.push_back(fmt::format("{}: padded the last window with {}", info_.name,
                                  count_of(padding_, "zero")));
    } else if (tail_ > 0) {
      notes.push_back(fmt::format("{}: skipped the last {}, too few for a window of {}", info_.name,
                                  count_of(tail_, "sample"), info_.cols));
    }
    return notes;
  }

  double fraction_read() const override { return signal_->fraction_read(); }

 private:
  /// A signal may also be saved as one long row.
  void load_single_row() {
    samples_.resize(info_.cols);
    const MatrixView<double> row(samples_.data(), 1, info_.cols);
    if (signal_->read(row) != 1 || signal_->read(row) != 0) {
      fail("{}: --window needs a signal in one column, but the file has {}; --columns chooses one",
           info_.name, count_of(info_.cols, "column"));
    }
    ended_ = true;
  }

  /// Returns how many samples of the window at `start_` exist.
  std::size_t load_window() {
    const auto loaded = [&] { return samples_.size() - std::min(start_, samples_.size()); };
    while (loaded() < info_.cols && !ended_) {
      const std::size_t kept = loaded();
      const std::size_t dropped = samples_.size() - kept;
      samples_.erase(samples_.begin(), samples_.begin() + static_cast<std::ptrdiff_t>(dropped));
      start_ -= dropped;
      const std::size_t wanted = std::max(batch_rows(1), info_.cols);
      samples_.resize(kept + wanted);
      const std::size_t count = signal_->read(MatrixView(samples_.data() + kept, wanted, 1));
      samples_.resize(kept + count);
      ended_ = count < wanted;
    }
    return std::min(loaded(), info_.cols);
  }

  std::unique_ptr<RowReader> signal_;
  std::size_t hop_;
  bool pad_tail_;
  std::vector<double> samples_;
  std::size_t start_ = 0;
  std::size_t overlap_ = 0;  // The samples from `start_` on that an earlier window has covered.
  std::size_t tail_ = 0;
  std::size_t padding_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<RowReader> cut_into_windows(std::unique_ptr<RowReader> signal,
                                            const ArrayOptions& options) {
  if (options.hop != 0 && options.window == 0) fail("--hop needs --window");
  if (options.window == 0 || (options.window > 1 && signal->info().cols == options.window))
    return signal;
  return std::make_unique<WindowedRows>(std::move(signal), options);
}

}  // namespace orthonet
