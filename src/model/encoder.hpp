#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/dates.hpp"
#include "model/levels.hpp"
#include "model/selection.hpp"
#include "orthonet/train.hpp"

namespace orthonet {

/// The most channels that a field's embedding has.
inline constexpr std::size_t kMaxChannels = 8;

/// What training found in a column.
struct ColumnCode {
  std::string name;
  Role role = Role::number;
  Levels levels;
  DateOrder date_order = DateOrder::unknown;
  std::size_t missing = 0;

  bool is_read() const { return role <= Role::date; }
};

/// One input of the networks: a category, a number, or a part of a date.
struct Field {
  std::size_t column = 0;
  Part part = Part::whole;
  double centre = 0;
  double scale = 1;
  /// Where a number's embedding may bend, rising; none for a category or under shared scaling.
  std::vector<double> knots;
  std::size_t channels = 1;
};

/// Turns cells into floats. Under shared scaling a field becomes one scaled number. Otherwise it
/// becomes two: a scaled and smoothly clipped number, and a place in the field's embedding table.
/// That place is a category's index or, for a number, lies between those of two knots. After those
/// rows a table has one for missing cells and one for unseen categories.
struct Encoder {
  std::vector<ColumnCode> columns;
  std::vector<Field> fields;
  Scaling scaling = Scaling::per_column;

  /// Learns from the given rows of `inputs`.
  static Encoder fit(const Inputs& inputs, Rows rows, const TrainOptions& training);

  std::size_t floats_per_field() const { return scaling == Scaling::shared ? 1 : 2; }
  std::size_t width() const { return fields.size() * floats_per_field(); }
  /// The rows of a field's table that come before the one for missing cells.
  std::size_t num_places(const Field& field) const;
  /// Whether the columns have names of their own, rather than "column 1" and so on.
  bool has_names() const;
};

struct CellCounts {
  std::size_t missing = 0;
  std::size_t unseen = 0;
};

/// An encoder whose columns have been found among some inputs. Both must outlive it.
class BoundEncoder {
 public:
  BoundEncoder(const Encoder& encoder, const Inputs& inputs);

  /// Fills `encoded` with the rows from `first` on.
  CellCounts encode(std::size_t first, MatrixView<float> encoded) const;
  Matrix<float> encode_all() const;

 private:
  struct Source {
    std::size_t index = 0;
    /// What each level of a text column stands for: a number, a date or a category's index.
    std::vector<double> meanings;
    DateOrder date_order = DateOrder::unknown;
  };

  double read(const ColumnCode& code, const Source& source, std::size_t row) const;
  [[noreturn]] void refuse(const ColumnCode& code, const Source& source, std::size_t row) const;

  const Encoder& encoder_;
  const Inputs& inputs_;
  std::vector<Source> sources_;
};

}  // namespace orthonet
