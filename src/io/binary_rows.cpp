#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <utility>

#include "core/checks.hpp"
#include "core/text.hpp"
#include "io/row_sources.hpp"
#include "orthonet/wiring.hpp"

namespace orthonet {
namespace {

/// IEEE binary16.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    using Limits = std::numeric_limits<double>;
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    double size = std::ldexp(exponent == 0 ? 2 * fraction : 1024 + fraction, exponent - 25);
    if (exponent == 31) size = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
    return (bits >> 15) != 0 ? -size : size;
  }
  explicit operator float() const { return static_cast<float>(static_cast<double>(*this)); }
};

template <class Stored, Real T>
void convert(const char* bytes, MatrixView<T> rows) {
  for (std::size_t r = 0; r < rows.rows(); ++r) {
    for (T& value : rows.row(r)) {
      Stored stored;
      std::memcpy(&stored, bytes, sizeof stored);
      value = static_cast<T>(stored);
      bytes += sizeof stored;
    }
  }
}

template <Real T>
void convert(const ArrayHeader& header, const char* bytes, MatrixView<T> rows) {
  const bool is_float = header.kind == 'f';
  const bool is_signed = header.kind == 'i';
  switch (header.size) {
    case 1:
      return is_signed ? convert<std::int8_t>(bytes, rows) : convert<std::uint8_t>(bytes, rows);
    case 2:
      if (is_float) return convert<Half>(bytes, rows);
      return is_signed ? convert<std::int16_t>(bytes, rows) : convert<std::uint16_t>(bytes, rows);
    case 4:
      if (is_float) return convert<float>(bytes, rows);
      return is_signed ? convert<std::int32_t>(bytes, rows) : convert<std::uint32_t>(bytes, rows);
    default:
      if (is_float) return convert<double>(bytes, rows);
      return is_signed ? convert<std::int64_t>(bytes, rows) : convert<std::uint64_t>(bytes, rows);
  }
}

class BinaryRows final : public RowSource<BinaryRows> {
 public:
  BinaryRows(InputFile file, ArrayHeader header, bool finite_only)
      : file_(std::move(file)), header_(std::move(header)), finite_only_(finite_only) {
    describe();
    const auto remaining = file_.remaining();
    if (remaining && *remaining < total_bytes()) fail_short();
    if (info_.row_shape.empty()) header_.fortran_order = false;
    if (header_.fortran_order && !remaining) {
      // Each row is spread over the whole of a stream that cannot be read twice.
      whole_ = file_.read_up_to(total_bytes());
      if (whole_.size() < total_bytes()) fail_short();
      finish();
    } else if (remaining > total_bytes()) {
      fail_long();
    }
  }

  template <Real T>
  std::size_t read_as(MatrixView<T> rows) {
    const std::size_t count = std::min(rows.rows(), num_rows_ - next_row_);
    const std::size_t step = batch_rows(info_.cols);
    for (std::size_t done = 0; done < count; done += step) {
      read_batch(rows.slice(done, std::min(step, count - done)));
    }
    if (next_row_ == num_rows_ && !header_.fortran_order) finish();
    return count;
  }

  std::vector<std::string> notes() const override {
    if (!header_.is_complex) return {};
    return {info_.name + ": read each complex number as two columns, the real part first"};
  }

  double fraction_read() const override {
    return num_rows_ == 0 ? 1 : static_cast<double>(next_row_) / static_cast<double>(num_rows_);
  }

 private:
  std::size_t row_bytes() const { return info_.cols * header_.size; }
  std::size_t total_bytes() const { return num_rows_ * row_bytes(); }

  void describe() {
    info_.name = file_.name();
    if (header_.shape.empty()) fail("{}: holds a single number, not an array", info_.name);
    info_.rows = num_rows_ = header_.shape.front();
    info_.row_shape.assign(header_.shape.begin() + 1, header_.shape.end());
    info_.is_float32 = header_.kind == 'f' && header_.size <= 4;
    info_.is_integer = header_.kind != 'f';
    info_.cols = header_.is_complex ? 2 : 1;
    for (const std::size_t extent : info_.row_shape) {
      if (extent == 0) fail("{}: its rows have no columns", info_.name);
      if (extent > kMaxWires / info_.cols) {
        fail("{}: its rows are wider than the limit of {} columns", info_.name, kMaxWires);
      }
      info_.cols *= extent;
    }
    if (num_rows_ > SIZE_MAX / row_bytes()) fail_short();
  }

  [[noreturn]] void fail_short() const {
    fail("{}: the file is cut short: its header promises {} of {}", info_.name,
         count_of(num_rows_, "row"), count_of(info_.cols, "number"));
  }

  [[noreturn]] void fail_long() const {
    fail("{}: more data follows the {} that the header promises", info_.name,
         count_of(num_rows_, "row"));
  }

  /// Reaching the end is also what makes zlib verify its checksum.
  void finish() {
    if (!file_.peek(1).empty()) fail_long();
  }

  template <Real T>
  void read_batch(MatrixView<T> rows) {
    bytes_.resize(rows.rows() * row_bytes());
    if (header_.fortran_order) {
      gather_columns(rows.rows());
    } else if (file_.read(bytes_) < bytes_.size()) {
      fail_short();
    }
    if (header_.big_endian && header_.size > 1) {
      for (std::size_t i = 0; i < bytes_.size(); i += header_.size) {
        std::reverse(&bytes_[i], &bytes_[i + header_.size]);
      }
    }
    convert(header_, bytes_.data(), rows);
    if (finite_only_ && !info_.is_integer)
      require_finite(MatrixView<const T>(rows), info_.name, next_row_);
    next_row_ += rows.rows();
  }

  /// Where column `index` of a row in C order lies among the columns of a Fortran array.
  std::size_t stored_column(std::size_t index) const {
    std::size_t stored = 0;
    for (std::size_t axis = info_.row_shape.size(); axis-- > 0;) {
      stored = stored * info_.row_shape[axis] + index % info_.row_shape[axis];
      index /= info_.row_shape[axis];
    }
    return stored;
  }

  void gather_columns(std::size_t count) {
    const std::size_t item = header_.size * (header_.is_complex ? 2 : 1);
    std::string column(count * item, '\0');
    for (std::size_t c = 0; c < row_bytes() / item; ++c) {
      const std::size_t offset = (stored_column(c) * num_rows_ + next_row_) * item;
      if (whole_.empty()) {
        file_.read_ahead(offset, column);
      } else {
        whole_.copy(column.data(), column.size(), offset);
      }
      for (std::size_t r = 0; r < count; ++r) {
        std::memcpy(&bytes_[r * row_bytes() + c * item], &column[r * item], item);
      }
    }
  }

  InputFile file_;
  ArrayHeader header_;
  bool finite_only_;
  std::size_t num_rows_ = 0;
  std::size_t next_row_ = 0;
  std::string bytes_;
  std::string whole_;
};

}  // namespace

std::unique_ptr<RowReader> binary_rows(InputFile file, ArrayHeader header, bool finite_only) {
  return std::make_unique<BinaryRows>(std::move(file), std::move(header), finite_only);
}

}  // namespace orthonet
