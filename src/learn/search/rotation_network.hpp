#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "orthonet/transform.hpp"
#include "orthonet/wiring.hpp"
#include "transform/rotation_form.hpp"

namespace orthonet::search {

/// A network of trainable rotations while it is being built. Output i is read from wire i.
class RotationNetwork {
 public:
  /// No rotations yet; input i enters on wire i.
  explicit RotationNetwork(std::size_t size);
  /// An orthogonal transform with every block made a rotation. Its outputs are those of the
  /// transform, but for their order and signs.
  explicit RotationNetwork(const Transform& orthogonal);

  /// Puts the rotation in the first stage after all others on its wires.
  void add(Rotation rotation);

  std::size_t size() const { return inputs_.size(); }
  std::size_t num_rotations() const { return num_rotations_; }
  const std::vector<std::vector<Rotation>>& stages() const { return stages_; }
  /// The number of stages up to the wire's last rotation.
  std::size_t depth(std::size_t wire) const { return depths_[wire]; }

  /// In the order of the transform's weights.
  std::vector<double> angles() const;
  void set_angles(std::span<const double> angles);

  Wiring wiring() const;
  Transform transform() const;

 private:
  std::vector<Wire> inputs_;
  std::vector<std::vector<Rotation>> stages_;
  std::vector<std::size_t> depths_;
  std::size_t num_rotations_ = 0;
};

}  // namespace orthonet::search
