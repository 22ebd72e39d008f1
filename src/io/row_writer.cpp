#include "io/row_writer.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/array_header.hpp"
#include "io/csv_writer.hpp"
#include "io/output_file.hpp"
#include "kernels/thread_pool.hpp"
#include "orthonet/files.hpp"

namespace orthonet {
namespace {

template <Real T>
class NpyWriter final : public RowWriter<T> {
 public:
  NpyWriter(const std::string& path, std::size_t cols, bool flat)
      : file_(path), cols_(cols), flat_(flat) {
    if (file_.can_rewrite()) file_.write(header());
  }

  void write(MatrixView<const T> rows) override {
    const std::size_t step = rows.stride() == cols_ ? rows.rows() : 1;
    for (std::size_t r = 0; r < rows.rows(); r += step) {
      const std::string_view bytes(reinterpret_cast<const char*>(rows.row(r).data()),
                                   step * cols_ * sizeof(T));
      if (file_.can_rewrite()) {
        file_.write(bytes);
      } else {
        held_ += bytes;
      }
    }
    rows_ += rows.rows();
  }

  void commit() override {
    if (file_.can_rewrite()) {
      file_.rewrite_start(header());
    } else {
      file_.write(header());
      file_.write(held_);
    }
    file_.commit();
  }

 private:
  std::string header() const {
    return npy_header(sizeof(T), flat_ ? std::vector{rows_ * cols_} : std::vector{rows_, cols_});
  }

  OutputFile file_;
  std::size_t cols_;
  bool flat_;
  std::size_t rows_ = 0;
  std::string held_;  // For a named pipe, whose header must count the rows before they are sent.
};

template <Real T>
class TextWriter final : public RowWriter<T> {
 public:
  explicit TextWriter(const std::string& path) : file_(path), delimiter_(delimiter_for(path)) {}

  void write(MatrixView<const T> rows) override {
    if (rows.empty()) return;
    const std::size_t step = divide_up(kPieceValues, rows.cols());
    for (std::size_t first = 0; first < rows.rows(); first += step * kPieces) {
      const std::size_t count = std::min(kPieces, divide_up(rows.rows() - first, step));
      parallel_for(count, [&](std::size_t index) {
        const std::size_t start = first + index * step;
        format(rows.slice(start, std::min(step, rows.rows() - start)), pieces_[index]);
      });
      for (std::size_t index = 0; index < count; ++index) file_.write(pieces_[index]);
    }
  }

  void commit() override { file_.commit(); }

 private:
  static constexpr std::size_t kPieceValues = 4096;
  static constexpr std::size_t kPieces = 32;

  void format(MatrixView<const T> rows, std::string& text) const {
    text.resize(rows.rows() * rows.cols() * (kMaxNumberLength + 1));
    char* out = text.data();
    for (std::size_t r = 0; r < rows.rows(); ++r) {
      for (const T value : rows.row(r)) {
        out = write_number(out, value);
        *out++ = delimiter_;
      }
      out[-1] = '\n';
    }
    text.resize(out - text.data());
  }

  OutputFile file_;
  char delimiter_;
  std::string pieces_[kPieces];
};

template <Real T>
void save_rows(MatrixView<const T> rows, const std::string& path) {
  const auto writer = create_rows<T>(path, rows.cols());
  writer->write(rows);
  writer->commit();
}

}  // namespace

template <Real T>
std::unique_ptr<RowWriter<T>> create_rows(const std::string& path, std::size_t cols, bool flat) {
  if (ends_with_ignoring_case(path, ".npy"))
    return std::make_unique<NpyWriter<T>>(path, cols, flat);
  for (const std::string_view extension : {".npz", ".xlsx", ".safetensors"}) {
    if (ends_with_ignoring_case(path, extension)) {
      fail("{}: rows are written as .npy, .csv or .tsv, not as {}", path, extension);
    }
  }
  return std::make_unique<TextWriter<T>>(path);
}

template std::unique_ptr<RowWriter<float>> create_rows(const std::string&, std::size_t, bool);
template std::unique_ptr<RowWriter<double>> create_rows(const std::string&, std::size_t, bool);

void save_array(MatrixView<const float> rows, const std::string& path) {
  save_rows(rows, path);
}

void save_array(MatrixView<const double> rows, const std::string& path) {
  save_rows(rows, path);
}

}  // namespace orthonet
