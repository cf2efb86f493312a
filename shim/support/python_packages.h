// Which files belong to an installed Python package.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudaguard {

struct PackageFile {
  std::string_view folder;  // what Python imports from, with its last slash
  std::string_view name;    // the rest of the path, such as torch/nn/functional.py

  [[nodiscard]] std::string_view package() const;
};

// Under site-packages or dist-packages, or in a package that an installer put elsewhere, as `pip install --target`
// does.
std::optional<PackageFile> package_file(std::string_view path);

// What Python imports from in an environment, such as PREFIX/lib/python3.12/site-packages/.
std::vector<std::string> package_folders_under(const std::string& prefix);

// The files of that name that an installer recorded in `folder`, for distributions whose name starts as given.
std::vector<std::string> installed_files(const std::string& folder, std::string_view distribution,
                                         std::string_view name);

}  // namespace cudaguard
