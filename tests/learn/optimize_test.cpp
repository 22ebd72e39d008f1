#include "orthonet/optimize.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "core/random.hpp"
#include "optimize/line_search.hpp"

namespace orthonet {
namespace {

double rosenbrock(std::span<const double> x, std::span<double> gradient) {
  std::ranges::fill(gradient, 0.0);
  double value = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i) {
    const double valley = x[i + 1] - x[i] * x[i];
    value += 100 * valley * valley + (1 - x[i]) * (1 - x[i]);
    gradient[i] += -400 * valley * x[i] - 2 * (1 - x[i]);
    gradient[i + 1] += 200 * valley;
  }
  return value;
}

Objective bowl(const std::vector<double>& curvature, double floor = 0) {
  return [=](std::span<const double> x, std::span<double> gradient) {
    double value = floor;
    for (std::size_t i = 0; i < x.size(); ++i) {
      gradient[i] = curvature[i] * (x[i] - 1);
      value += gradient[i] * (x[i] - 1) / 2;
    }
    return value;
  };
}

class EachOptimizer : public testing::TestWithParam<Optimizer> {
 protected:
  MinimizeOptions options{.optimizer = GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Minimize, EachOptimizer,
                         testing::Values(Optimizer::lbfgs, Optimizer::conjugate_gradient),
                         [](const auto& test) { return std::string(to_string(test.param)); });

TEST_P(EachOptimizer, FollowsRosenbrocksValley) {
  std::vector<double> point{-1.2, 1};
  options.target_value = 1e-18;
  const MinimizeSummary summary = minimize(rosenbrock, point, options);
  EXPECT_EQ(summary.reason, StopReason::target_reached);
  EXPECT_LT(summary.iterations, 60);  // Steepest descent takes thousands.
  EXPECT_NEAR(summary.initial_value, 24.2, 1e-12);
  for (const double x : point) EXPECT_NEAR(x, 1, 1e-8);
}

TEST_P(EachOptimizer, UsesTheCurvatureThatItIsGiven) {
  for (int power = -6; power <= 6; ++power) options.curvature.push_back(std::pow(10.0, power));
  options.target_value = 1e-20;
  std::vector<double> point(options.curvature.size());
  EXPECT_LE(minimize(bowl(options.curvature), point, options).iterations, 4);
  for (const double x : point) EXPECT_NEAR(x, 1, 1e-6);
}

TEST_P(EachOptimizer, SaysWhyItStopped) {
  std::vector<double> point{-1.2, 1};
  options.max_iterations = 3;
  EXPECT_EQ(minimize(rosenbrock, point, options).reason, StopReason::iteration_limit);

  options.max_iterations = 1000;
  options.on_progress = [](const Progress& progress) { return progress.done < 2; };
  const MinimizeSummary cancelled = minimize(rosenbrock, point, options);
  EXPECT_EQ(cancelled.reason, StopReason::cancelled);
  EXPECT_EQ(cancelled.iterations, 2);
  std::vector<double> gradient(2);
  EXPECT_EQ(cancelled.value, rosenbrock(point, gradient));

  options.on_progress = {};
  options.gradient_tolerance = 1e-6;
  EXPECT_EQ(minimize(bowl({1, 7}, 5), point, options).reason, StopReason::stationary);

  const auto wrong_gradient = [](std::span<const double> x, std::span<double> slope) {
    slope[0] = -1;
    return x[0];
  };
  std::vector<double> start{3};
  EXPECT_EQ(minimize(wrong_gradient, start, options).reason, StopReason::no_descent);
  EXPECT_EQ(start[0], 3);
}

TEST_P(EachOptimizer, BacksAwayFromWhereTheObjectiveIsNotFinite) {
  const auto barrier = [](std::span<const double> x, std::span<double> gradient) {
    gradient[0] = 1000 - 1 / x[0];
    return 1000 * x[0] - std::log(x[0]);
  };
  std::vector<double> point{0.05};
  minimize(barrier, point, options);
  EXPECT_NEAR(point[0], 1e-3, 1e-9);
  point[0] = -1;
  EXPECT_THROW(minimize(barrier, point, options), std::invalid_argument);
}

TEST(LineSearch, MeetsTheStrongWolfeConditions) {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const double centre = std::pow(10, random.uniform(-3, 3));
    const double ripple = random.uniform(0, 30);
    double last_step = 0;
    const auto line = [&](double step) {
      const double u = (last_step = step) / centre;
      return LinePoint{step, std::pow(u - 1, 4) + 0.02 * std::cos(ripple * u),
                       (4 * std::pow(u - 1, 3) - 0.02 * ripple * std::sin(ripple * u)) / centre};
    };
    const LinePoint start = line(0);
    const double share = trial % 2 == 0 ? 0.1 : 0.9;
    const LinePoint found = search_line(line, start, 1, share).value_or(start);
    EXPECT_LT(found.value, start.value + 1e-4 * found.step * start.slope) << trial;
    EXPECT_LE(std::abs(found.slope), share * std::abs(start.slope)) << trial;
    EXPECT_EQ(found.step, last_step);
  }
}

}  // namespace
}  // namespace orthonet
