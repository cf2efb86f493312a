#include "support/python_packages.h"

#include <filesystem>
#include <map>
#include <set>

#include "support/files.h"
#include "support/lifetime.h"
#include "support/text.h"
#include "support/uninterrupted.h"

namespace cudaguard {
namespace {

using Names = std::set<std::string, std::less<>>;

struct RecordedNames {
  std::map<std::string, Names> by_folder;
};

// An installer lists each file that it wrote in NAME.dist-info/RECORD, so the user's files beside them are told apart.
void for_each_recorded_file(const std::string& folder, std::string_view distribution,
                            const std::function<void(std::string_view)>& visit) {
  const Uninterrupted uninterrupted;
  for (const std::string& entry : names_in_folder(folder)) {
    const std::string record = folder + entry + "/RECORD";
    std::error_code missing;
    if (entry.starts_with(distribution) && entry.ends_with(".dist-info") &&
        std::filesystem::is_regular_file(record, missing))
      for_each_line(record, [&](std::string_view line) { visit(line.substr(0, line.find(','))); });
  }
}

Names read_records(const std::string& folder) {
  Names names;
  for_each_recorded_file(folder, "", [&](std::string_view file) {
    const std::string_view name = file.substr(0, file.find('/'));
    if (!name.empty() && name != "..") names.emplace(name);
  });
  return names;
}

const Names& names_installed_in(const std::string& folder) {
  {
    const Locked<RecordedNames> recorded;
    if (const auto known = recorded->by_folder.find(folder); known != recorded->by_folder.end()) return known->second;
  }
  Names names = read_records(folder);
  return Locked<RecordedNames>()->by_folder.try_emplace(folder, std::move(names)).first->second;
}

}  // namespace

std::string_view PackageFile::package() const { return name.substr(0, name.find_first_of("/.")); }

std::optional<PackageFile> package_file(std::string_view path) {
  const auto split_at = [&](size_t at) { return PackageFile{path.substr(0, at), path.substr(at)}; };
  constexpr std::string_view kUsualFolder = "-packages/";
  if (const size_t at = path.rfind(kUsualFolder); at != std::string_view::npos)
    return split_at(at + kUsualFolder.size());
  if (!path.starts_with('/')) return std::nullopt;
  for (size_t slash = 0; slash != std::string_view::npos; slash = path.find('/', slash + 1)) {
    const PackageFile file = split_at(slash + 1);
    if (names_installed_in(std::string(file.folder)).contains(file.name.substr(0, file.name.find('/')))) return file;
  }
  return std::nullopt;
}

std::vector<std::string> package_folders_under(const std::string& prefix) {
  std::vector<std::string> folders;
  for (const char* libraries : {"lib", "lib64"}) {
    for (const std::string& python : names_in_folder(text("{}/{}", prefix, libraries))) {
      if (!python.starts_with("python")) continue;
      for (const char* kind : {"site", "dist"})
        folders.push_back(text("{}/{}/{}/{}-packages/", prefix, libraries, python, kind));
    }
  }
  return folders;
}

std::vector<std::string> installed_files(const std::string& folder, std::string_view distribution,
                                         std::string_view name) {
  std::vector<std::string> paths;
  for_each_recorded_file(folder, distribution, [&](std::string_view file) {
    if (base_name(file) == name) paths.push_back(folder + std::string(file));
  });
  return paths;
}

}  // namespace cudaguard
