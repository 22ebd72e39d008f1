#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace orthonet {

/// How far a long job has come.
struct Progress {
  std::string_view phase;  ///< What is being done, such as "fitting".
  std::size_t done = 0;    ///< Iterations, epochs or stages finished in this phase.
  std::size_t total = 0;   ///< The most that the phase may take; 0 if unknown.
  double value = 0;        ///< The loss or error now.
};

/// Called on the caller's thread as a job advances. Returning false cancels the job, which then
/// returns the best result that it has and says that it was cancelled.
using ProgressCallback = std::function<bool(const Progress&)>;

}  // namespace orthonet
