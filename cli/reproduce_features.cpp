#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "commands.hpp"
#include "core/checks.hpp"
#include "io/csv_writer.hpp"
#include "kernels/thread_pool.hpp"
#include "model/study.hpp"
#include "orthonet/clusters.hpp"
#include "orthonet/files.hpp"

namespace orthonet::cli {
namespace {

using study::Observation;
using Path = std::filesystem::path;
/// For each repeat, what was observed after each of some epochs.
using Repeats = std::vector<std::vector<Observation>>;
using Keys = std::vector<std::pair<std::string, std::string>>;

struct StudyOptions {
  std::string folder = "features";
  std::string mnist;
  std::size_t repeats = 20;
  std::size_t epochs = 100;
};

// The base case, where the paper gives none.
constexpr std::size_t kTrainingRows = 2000;
constexpr std::size_t kHiddenUnits = 32;
constexpr std::size_t kBaseFeatures = 8;
constexpr std::size_t kBaseBatch = 32;
constexpr double kBaseRate = 0.05;
constexpr std::array kPaperWeights{0.0, 0.05, 0.1};

/// A CSV file whose rows hold some keys, and then each quantity's mean and 95% interval.
class IntervalFile {
 public:
  using Quantities = std::vector<std::pair<std::string, std::vector<double>>>;

  explicit IntervalFile(const Path& path) : csv_(path) {}

  void add(const Keys& keys, const Quantities& quantities) {
    if (!std::exchange(has_header_, true)) {
      for (const auto& key : keys) csv_.text(key.first);
      for (const auto& [name, values] : quantities) {
        csv_.text(name).text(name + "_low").text(name + "_high");
      }
      csv_.end_row();
    }
    for (const auto& key : keys) csv_.text(key.second);
    for (const auto& quantity : quantities) {
      const auto [mean, low, high] = study::confidence_interval(quantity.second);
      for (const double value : {mean, low, high}) csv_.number(static_cast<float>(value));
    }
    csv_.end_row();
  }

  void commit() { csv_.commit(); }

 private:
  CsvWriter csv_;
  bool has_header_ = false;
};

IntervalFile::Quantities figures_at(const Repeats& repeats, std::size_t index) {
  IntervalFile::Quantities quantities;
  for (const Report::Entry& entry : repeats[0][index].figures.entries()) {
    std::vector<double>& values = quantities.emplace_back(entry.name, 0).second;
    for (const auto& run : repeats) values.push_back(run[index].figures.number(entry.name));
  }
  return quantities;
}

/// Training curves, each beside the one without a reward from the same data and starts.
class CurveFiles {
 public:
  CurveFiles(const Path& folder, const std::string& prefix, std::vector<std::size_t> epochs)
      : curves_(folder / (prefix + "curves.csv")),
        spectra_(folder / (prefix + "spectrum.csv")),
        epochs_(std::move(epochs)) {}

  const std::vector<std::size_t>& epochs() const { return epochs_; }

  /// The curve with w = 0 must come before the others at its learning rate.
  void add(const TrainOptions& options, const Repeats& repeats) {
    if (options.orthogonality_weight == 0) unrewarded_ = repeats;
    for (std::size_t i = 0; i < epochs_.size(); ++i) {
      Keys keys{{"learning_rate", fmt::format("{}", options.learning_rate.value_or(0))},
                {"form", std::string(choice_name(options.measure))},
                {"w", fmt::format("{}", options.orthogonality_weight.value_or(0))},
                {"epoch", std::to_string(epochs_[i])}};
      IntervalFile::Quantities quantities = figures_at(repeats, i);
      std::vector<double>& changes = quantities.emplace_back("accuracy_change", 0).second;
      for (std::size_t r = 0; r < repeats.size(); ++r) {
        changes.push_back(repeats[r][i].figures.number("accuracy") -
                          unrewarded_[r][i].figures.number("accuracy"));
      }
      curves_.add(keys, quantities);

      keys.emplace_back("rank", "");
      for (std::size_t rank = 0; rank < repeats[0][i].spectrum.size(); ++rank) {
        keys.back().second = std::to_string(rank + 1);
        std::vector<double> values;
        for (const auto& run : repeats) values.push_back(run[i].spectrum[rank]);
        spectra_.add(keys, {{"eigenvalue", values}});
      }
    }
  }

  void commit() {
    curves_.commit();
    spectra_.commit();
  }

 private:
  IntervalFile curves_;
  IntervalFile spectra_;
  std::vector<std::size_t> epochs_;
  Repeats unrewarded_;
};

// The training images and then the test images; likewise their labels.
Matrix<float> load_mnist_pair(const Path& folder, const std::string& kind, std::size_t& training) {
  const auto load = [&](const std::string& part) {
    const std::string name = folder / (part + "-" + kind + "-ubyte");
    return load_array<float>(std::filesystem::exists(name) ? name : name + ".gz");
  };
  const Matrix<float> first = load("train"), second = load("t10k");
  if (first.empty() || second.empty() || first.cols() != second.cols()) {
    fail("{}: the training and test files do not hold rows of one size", folder.string());
  }
  Matrix<float> both(first.rows() + second.rows(), first.cols());
  std::ranges::copy(second.values(), std::ranges::copy(first.values(), both.data()).out);
  training = first.rows();
  return both;
}

study::Problem load_mnist(const Path& folder) {
  std::size_t training = 0;
  const Matrix<float> images = load_mnist_pair(folder, "images-idx3", training);
  const Matrix<float> digits = load_mnist_pair(folder, "labels-idx1", training);
  const Table labels{Column::numbers("digit", {digits.values().begin(), digits.values().end()})};
  return {images, labels, training};
}

class Study {
 public:
  Study(const StudyOptions& options, Context& context)
      : options_(options), folder_(options.folder), context_(context) {}

  // Figure 5.
  void draw_clusters() {
    constexpr std::size_t kSide = 141;  // From -1.4 to 1.4 in steps of 0.02.
    const LabelledPoints data = gaussian_clusters({.rows = kTrainingRows, .seed = context_.seed});
    TrainOptions training = base_case(kBaseFeatures, kBaseRate, 0);
    training.seed = context_.seed;
    Matrix<double> grid(kSide * kSide, 2);
    for (std::size_t r = 0; r < grid.rows(); ++r) {
      const std::array place{r % kSide, r / kSide};
      for (const std::size_t c : {0, 1}) grid(r, c) = (static_cast<double>(place[c]) - 70) / 50;
    }
    const auto regions = train(data.points, data.labels, training).predict(grid).labels;
    write_points("clusters.csv", data.points, data.labels[0].values);
    write_points("regions.csv", grid, {regions.begin(), regions.end()});
  }

  // Figures 6 to 13.
  void sweep() {
    struct Case {
      std::size_t features = kBaseFeatures;
      ClusterOptions data;
    };
    IntervalFile file(folder_ / "sweeps.csv");
    const auto vary = [&](const std::string& name, std::size_t first, const auto& change) {
      for (std::size_t value = first; value <= 9; ++value) {
        context_.show_progress("sweeping " + name, static_cast<double>(value) / 10);
        Case varied;
        change(varied) = value;
        const Repeats repeats =
            on_clusters(varied.data, base_case(varied.features, kBaseRate, 0), {options_.epochs});
        file.add({{"parameter", name}, {"value", std::to_string(value)}}, figures_at(repeats, 0));
      }
    };
    vary("features", 1, [](Case& c) -> auto& { return c.features; });
    vary("dimensions", 1, [](Case& c) -> auto& { return c.data.dimensions; });
    vary("classes", 2, [](Case& c) -> auto& { return c.data.classes; });
    vary("clusters", 1, [](Case& c) -> auto& { return c.data.clusters_per_class; });
    file.commit();
  }

  // Figures 14 to 19.
  void follow_clusters() {
    std::vector<std::size_t> epochs;
    for (std::size_t epoch = 0; epoch < options_.epochs; epoch += epoch < 5 ? 1 : 5) {
      epochs.push_back(epoch);
    }
    epochs.push_back(options_.epochs);
    CurveFiles files(folder_, "", epochs);
    for (const double rate : {0.01, 0.05, 0.1}) {
      for (const double weight : kPaperWeights) {
        const std::string label = fmt::format("rate {}, w {}", rate, weight);
        context_.show_progress(label, 0);
        const TrainOptions training = base_case(kBaseFeatures, rate, weight);
        const Repeats repeats = on_clusters({}, training, epochs);
        files.add(training, repeats);
        summarise(label, repeats);
      }
    }
    files.commit();
  }

  // Section 5.
  void follow_mnist(const study::Problem& mnist) {
    std::vector<std::size_t> epochs{0, 1, 2, 3, 5, 10};
    std::erase_if(epochs, [&](std::size_t epoch) { return epoch > options_.epochs; });
    CurveFiles files(folder_, "mnist-", epochs);
    for (const MeasureForm form : {MeasureForm::covariance, MeasureForm::correlation}) {
      for (const double weight : kPaperWeights) {
        if (weight == 0 && form == MeasureForm::correlation) continue;
        const std::string label = fmt::format("MNIST, {}, w {}", choice_name(form), weight);
        context_.show_progress(label, 0);
        TrainOptions training = study::paper_options({64, 32}, kBaseRate, weight);
        training.batch_size = 128;
        training.measure = form;
        const Repeats repeats =
            repeat(std::max<std::size_t>(2, options_.repeats / 4), training,
                   [&](const TrainOptions& seeded) { return mnist.follow(seeded, epochs); });
        files.add(training, repeats);
        summarise(label, repeats);
      }
    }
    files.commit();
  }

  const Report& summary() const { return summary_; }

 private:
  TrainOptions base_case(std::size_t features, double rate, double weight) const {
    TrainOptions training = study::paper_options({kHiddenUnits, features}, rate, weight);
    training.batch_size = kBaseBatch;
    training.epochs = options_.epochs;
    return training;
  }

  Repeats repeat(std::size_t count, const TrainOptions& training,
                 const std::function<std::vector<Observation>(const TrainOptions&)>& run) const {
    Repeats repeats(count);
    parallel_for(count, [&](std::size_t r) {
      TrainOptions seeded = training;
      seeded.seed = context_.seed * count + r;
      repeats[r] = run(seeded);
    });
    return repeats;
  }

  // Each repeat draws clusters of its own, with as many rows again for testing.
  Repeats on_clusters(const ClusterOptions& shape, const TrainOptions& training,
                      const std::vector<std::size_t>& epochs) const {
    return repeat(options_.repeats, training, [&](const TrainOptions& seeded) {
      ClusterOptions own = shape;
      own.rows = 2 * kTrainingRows;
      own.seed = seeded.seed;
      const LabelledPoints data = gaussian_clusters(own);
      return study::Problem(data.points, data.labels, kTrainingRows).follow(seeded, epochs);
    });
  }

  void write_points(const std::string& name, const Matrix<double>& points,
                    const std::vector<double>& classes) const {
    CsvWriter csv(folder_ / name);
    csv.text("x").text("y").text("class").end_row();
    for (std::size_t r = 0; r < points.rows(); ++r) {
      csv.number(points(r, 0)).number(points(r, 1)).text(fmt::format("{}", classes[r])).end_row();
    }
    csv.commit();
  }

  void summarise(const std::string& label, const Repeats& repeats) {
    for (const auto& [name, values] : figures_at(repeats, repeats[0].size() - 1)) {
      if (name != "accuracy" && name != "measure" && name != "effective_rank") continue;
      summary_.set(fmt::format("{}: {}", label, name), study::confidence_interval(values).mean);
    }
  }

  const StudyOptions& options_;
  Path folder_;
  Context& context_;
  Report summary_;
};

void run_study(const StudyOptions& options, Context& context) {
  if (options.repeats < 2) fail("--repeats must be at least 2, for an interval");
  if (options.epochs == 0) fail("--epochs must be at least 1");
  const auto mnist =
      options.mnist.empty() ? std::nullopt : std::optional(load_mnist(options.mnist));
  std::filesystem::create_directories(options.folder);
  Study study(options, context);
  study.draw_clusters();
  study.sweep();
  study.follow_clusters();
  if (mnist) study.follow_mnist(*mnist);
  context.clear_progress();
  context.print(Report(study.summary()).set("folder", options.folder));
}

}  // namespace

void add_reproduce_features(Command& reproduce_command) {
  Command command = reproduce_command.subcommand(
      "features", "Run the experiments of Münzel's paper, and write its Figures 5 to 19 as CSV",
      "orthonet reproduce features -o results\n"
      "orthonet reproduce features -o results --mnist data/mnist");
  auto& options = command.make_options<StudyOptions>();
  command.option("-o,--output", options.folder, "The folder to write in (default: features)")
      .value_name("FOLDER");
  command.option("--mnist", options.mnist, "Also run section 5 on the four IDX files here")
      .value_name("FOLDER");
  command.option("--repeats", options.repeats,
                 "Runs behind each interval (default: 20; on MNIST a quarter as many)");
  command.option("--epochs", options.epochs, "Of each run (default: 100; on MNIST at most 10)");
  command.on_run([&options](Context& context) { run_study(options, context); });
}

}  // namespace orthonet::cli
