#include "io/row_reader.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "core/checks.hpp"
#include "io/row_sources.hpp"

namespace orthonet {
namespace {

std::unique_ptr<RowReader> open_unwindowed(InputFile file, const ArrayOptions& options) {
  if (file.peek(4) == "PK\x03\x04") {
    fail("{}: is a zip archive, as .npz and .xlsx files are; save the array as .npy or CSV",
         file.name());
  }
  if (!is_binary_array(file)) return text_rows(std::move(file), options);
  if (!options.columns.empty())
    fail("{}: columns can be chosen only from a text file", file.name());
  ArrayHeader header = is_npy(file) ? read_npy_header(file) : read_idx_header(file);
  return binary_rows(std::move(file), std::move(header), options.finite_only);
}

}  // namespace

bool is_binary_array(InputFile& file) {
  return is_npy(file) || is_idx(file);
}

std::unique_ptr<RowReader> open_rows(InputFile file, const ArrayOptions& options) {
  return cut_into_windows(open_unwindowed(std::move(file), options), options);
}

std::size_t batch_rows(std::size_t cols) {
  constexpr std::size_t kBatchValues = std::size_t{1} << 17;
  constexpr std::size_t kMostValues = std::size_t{1} << 22;
  constexpr std::size_t kSimdRows = 32;
  cols = std::max<std::size_t>(cols, 1);
  return std::max(kBatchValues / cols, std::clamp<std::size_t>(kMostValues / cols, 1, kSimdRows));
}

template <Real T>
Matrix<T> read_all(RowReader& reader) {
  // Reading in batches makes memory follow the data that arrives, whatever a header claims.
  const std::size_t cols = reader.info().cols;
  const std::size_t step = batch_rows(cols);
  std::deque<Matrix<T>> batches;
  std::size_t rows = 0;
  while (rows == batches.size() * step)
    rows += reader.read(batches.emplace_back(step, cols).view());

  Matrix<T> all(rows, cols);
  for (std::size_t first = 0; first < rows; first += step, batches.pop_front()) {
    std::copy_n(batches.front().data(), std::min(step, rows - first) * cols, all.row(first).data());
  }
  return all;
}

template <Real T>
Matrix<T> load_array(const std::string& path, const ArrayOptions& options,
                     std::vector<std::string>* notes) {
  const auto reader = open_rows(InputFile(path), options);
  Matrix<T> rows = read_all<T>(*reader);
  if (notes) std::ranges::copy(reader->notes(), std::back_inserter(*notes));
  return rows;
}

template Matrix<float> read_all(RowReader&);
template Matrix<double> read_all(RowReader&);
template Matrix<float> load_array(const std::string&, const ArrayOptions&,
                                  std::vector<std::string>*);
template Matrix<double> load_array(const std::string&, const ArrayOptions&,
                                   std::vector<std::string>*);

}  // namespace orthonet
