#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orthonet/files.hpp"
#include "orthonet/model.hpp"
#include "orthonet/table.hpp"

// Files are read and written, and failures reported, as in files.hpp.

namespace orthonet {

/// The columns of a delimited text file, each as numbers or as text; or of a .npy or IDX file. A
/// sentence about each thing that was skipped or assumed is added to `notes`.
Table load_table(const std::string& path, const TableFormat& format = {},
                 std::vector<std::string>* notes = nullptr);

/// A column from the text of its cells, as `load_table` would take it: numbers if they spell
/// numbers, and an error if a stray word is among those.
Column parse_column(std::string name, std::span<const std::string> cells,
                    std::vector<std::string>* notes = nullptr);

/// The model file. A loaded model predicts bit for bit what the saved one did.
void save(const Model& model, const std::string& path);
Model load_model(const std::string& path);

/// The same in memory.
std::string serialize(const Model& model);
Model parse_model(std::string_view bytes);

}  // namespace orthonet
