#pragma once

#include <optional>
#include <string>

#include "export/c_file.hpp"
#include "export/routine.hpp"

namespace orthonet::device {

struct CFunction {
  std::string name;  ///< Such as "$_forward". The names of its tables start with it.
  std::string input = "x";
  std::string output = "y";
  bool is_static = false;

  /// Without the semicolon.
  std::string prototype(Arithmetic arithmetic) const;
};

/// Whether to write the routine's steps out, unless the user has `asked` for one form.
bool should_unroll(const Routine& routine, std::optional<bool> asked);

/// Adds the routine to the source as a function, with the tables and helpers that it needs.
Cost write_routine(CFile& file, const Routine& routine, const CFunction& function, bool unrolled);

}  // namespace orthonet::device
