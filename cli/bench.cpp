#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <utility>

#include "commands.hpp"
#include "core/checks.hpp"
#include "core/random.hpp"
#include "kernels/product.hpp"
#include "orthonet/files.hpp"
#include "orthonet/runtime.hpp"

namespace orthonet::cli {
namespace {

constexpr std::size_t kMaxDenseColumns = 8192;
constexpr std::size_t kMaxElements = std::size_t{1} << 28;

struct BenchOptions {
  std::string path;
  std::size_t rows = 128;
};

// The quickest of the calls in a fifth of a second. The first call may build a plan.
double best_seconds(const std::function<void()>& call) {
  using Clock = std::chrono::steady_clock;
  call();
  const auto end = Clock::now() + std::chrono::milliseconds(200);
  auto best = Clock::duration::max();
  for (auto now = Clock::now(); now < end;) {
    call();
    const auto before = std::exchange(now, Clock::now());
    best = std::min(best, now - before);
  }
  return std::chrono::duration<double>(best).count();
}

void bench(const BenchOptions& options, Context& context) {
  const Transform transform = load_transform(options.path);
  const std::size_t columns = std::max(transform.num_inputs(), transform.num_outputs());
  if (options.rows == 0 || options.rows > kMaxElements / columns) {
    fail("--rows must be from 1 to {} for this transform", kMaxElements / columns);
  }
  const Matrix<float> x(
      Random(context.seed).uniform_matrix(options.rows, transform.num_inputs(), -1, 1).view());
  Matrix<float> y(options.rows, transform.num_outputs());
  const double to_nanoseconds_per_row = 1e9 / static_cast<double>(options.rows);

  const double fast = best_seconds([&] { transform.apply(x, y); });
  Report report;
  report.set("instruction_set", simd_target())
      .set("threads", num_threads())
      .set("rows", options.rows)
      .set("nanoseconds_per_row", fast * to_nanoseconds_per_row);
  if (columns <= kMaxDenseColumns) {
    const Matrix<float> matrix(transform.transposed().to_dense().view());
    const double dense = best_seconds([&] { multiply(x, matrix, y); });
    report.set("dense_nanoseconds_per_row", dense * to_nanoseconds_per_row)
        .set("times_faster_than_dense", dense / fast);
  }
  context.print(report);
}

}  // namespace

void add_bench(Command& program) {
  Command command = program.subcommand("bench", "Time a transform beside the dense product",
                                       "orthonet bench dct.safetensors --threads 1");
  auto& options = command.make_options<BenchOptions>();
  command.option("transform", options.path, "The transform's file").value_name("FILE").required();
  command.option("--rows", options.rows, "The rows in a batch (default: 128)");
  command.on_run([&options](Context& context) { bench(options, context); });
}

}  // namespace orthonet::cli
