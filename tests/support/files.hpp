#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <exception>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>
#include <string>
#include <string_view>

namespace orthonet::test {

/// A file of the real data, which a checkout may lack.
inline std::string real_data(std::string_view name) {
  return std::string(ORTHONET_DATA_DIR "/").append(name);
}

inline std::string read_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// The message of what `action` throws.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

/// A test with a folder of its own.
class FileTest : public testing::Test {
 protected:
  FileTest() { std::filesystem::create_directories(folder); }
  ~FileTest() override { std::filesystem::remove_all(folder); }

  std::string path(std::string_view name) const { return folder / name; }

  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view contents) const {
    std::ofstream(path(name), std::ios::binary) << contents;
    return path(name);
  }

  std::set<std::string> listing() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  const std::filesystem::path folder =
      std::filesystem::temp_directory_path() / ("orthonet-test-" + std::to_string(getpid()));
};

}  // namespace orthonet::test
