#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "orthonet/matrix.hpp"
#include "orthonet/model.hpp"
#include "orthonet/report.hpp"
#include "orthonet/transform.hpp"

// C99 for small devices: constant tables, no allocation and no library. Bad options throw
// std::invalid_argument, and a transform that the arithmetic cannot hold std::domain_error.

namespace orthonet {

enum class Arithmetic {
  float32,   ///< One multiply-add for each wire of a butterfly.
  q15,       ///< 16-bit fixed point, scaled so that it cannot overflow.
  q31,       ///< The same in 32 bits.
  lossless,  ///< Integers to integers, inverted bit for bit. For square orthogonal transforms.
};

/// "float", "q15", "q31" or "lossless".
std::string_view to_string(Arithmetic arithmetic);
Arithmetic parse_arithmetic(std::string_view name);

struct ExportOptions {
  /// Starts every C name: "t" gives t_forward and t_inverse, or t_predict. Left empty, it comes
  /// from the file's name or, without a file, is "transform" or "model".
  std::string name;
  /// A model takes float32 alone.
  Arithmetic arithmetic = Arithmetic::float32;
  /// Whether butterflies are written out one by one, or looked up in a table by a loop. Left empty,
  /// small networks are written out.
  std::optional<bool> unroll;
};

struct CCode {
  std::string source;
  std::string header;  ///< The source includes it as NAME.h.
  /// "name", "arithmetic" and what `export_cost` gives. A transform adds "unrolled" and "inverse".
  /// Fixed point adds "output_shift", "snr_db" and "round_trip_snr_db", measured on full-scale
  /// noise; the lossless form adds "input_bits" and "rounding_rms".
  Report report;
};

CCode to_c(const Transform& transform, const ExportOptions& options = {});
CCode to_c(const Model& model, const ExportOptions& options = {});

/// Writes the source to `path`, which ends in ".c", and the header beside it. Neither file is
/// replaced until both have been written. Returns the report.
Report export_c(const Transform& transform, const std::string& path,
                const ExportOptions& options = {});
Report export_c(const Model& model, const std::string& path, const ExportOptions& options = {});

/// Of the default export: the "multiplications" and "additions" of one call of `forward` or
/// `predict`, the "table_bytes" of the file, and the "stack_bytes" of a call's arrays.
Report export_cost(const Transform& transform);
Report export_cost(const Model& model);

/// What the exported C computes in an integer arithmetic, bit for bit, for the host that a device
/// talks to. It never changes, and may be used from many threads at once.
class IntegerTransform {
 public:
  IntegerTransform(const Transform& transform, Arithmetic arithmetic);

  /// The outputs stand for the transform's, divided by 2 to this power.
  int output_shift() const;

  /// Rows are samples. In Q15 every number must fit in 16 bits.
  Matrix<std::int32_t> forward(MatrixView<const std::int32_t> x) const;
  /// Throws std::domain_error if there is no inverse.
  Matrix<std::int32_t> inverse(MatrixView<const std::int32_t> y) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace orthonet
