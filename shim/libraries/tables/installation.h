// Files of NVIDIA's libraries that do not belong together.
#pragma once

#include <optional>
#include <string>

#include "support/loader_search.h"

namespace cudaguard {

struct InstalledFile {
  FoundLibrary found;
  std::string release{};  // "12.4.5.8"; empty if nothing tells
  std::string package{};  // pip's, if it installed the file
};

struct Mix {
  InstalledFile needer;
  InstalledFile stray;
  std::string missing_symbol{};            // that the needer imports and the stray lacks
  std::optional<InstalledFile> fitting{};  // the copy that was meant, if there is one
};

InstalledFile describe_installed(const FoundLibrary& found);

// Among `file` and the libraries that load with it: the first import of NVIDIA's that none of them defines. If the
// loader has named the symbol already, only that one counts.
std::optional<Mix> find_missing_symbol(const FoundLibrary& file, const std::vector<FoundLibrary>& linked,
                                       std::string_view only_symbol = {});

// Parts of one library, such as libcublas and libcublasLt, that are from different releases.
std::optional<Mix> find_stray_part(const std::vector<FoundLibrary>& files);

// The sub-libraries that this libcudnn would open when it is first used.
std::vector<FoundLibrary> cudnn_parts(const FoundLibrary& cudnn, const LoadedLibraries& loaded);

}  // namespace cudaguard
