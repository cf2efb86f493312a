#include "support/loader_search.h"

#include <cstring>
#include <deque>
#include <set>

#include "support/elf_image.h"
#include "support/files.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"
#include "support/text.h"

namespace cudaguard {
namespace {

using Folders = std::vector<std::string>;

struct Needs {
  std::string path;
  int machine = EM_NONE;
  std::vector<std::string> names{};
  Folders rpath{};
  Folders runpath{};
};

Folders folders_in(const std::vector<std::string_view>& lists, std::string_view origin) {
  Folders folders;
  for (const std::string_view list : lists) {
    for (const std::string_view written : split(list, ":")) {
      std::string& folder = folders.emplace_back(written);
      for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"}) {
        if (folder.starts_with(token)) folder.replace(0, token.size(), origin);
      }
    }
  }
  return folders;
}

Needs needs_of(const std::string& path) {
  const ElfImage file = ElfImage::of_file(path);
  const std::vector<std::string_view> names = file.dynamic_strings(DT_NEEDED);
  // A library's origin is the folder in which it was found, but a program's is that of the file behind its links.
  const std::string origin = folder_of(contains(base_name(path), ".so") ? absolute_path(path) : real_path(path));
  return {path,
          file.machine(),
          {names.begin(), names.end()},
          folders_in(file.dynamic_strings(DT_RPATH), origin),
          folders_in(file.dynamic_strings(DT_RUNPATH), origin)};
}

std::vector<std::pair<std::string, Route>> candidates(const std::string& name, const Needs& needer) {
  if (contains(name, "/")) return {{name, Route::by_path}};
  std::vector<std::pair<std::string, Route>> paths;
  for (const auto& [folders, route] : {std::pair{needer.runpath.empty() ? needer.rpath : Folders(), Route::rpath},
                                       {library_path(), Route::library_path},
                                       {needer.runpath, Route::runpath}}) {
    for (const std::string& folder : folders)
      paths.emplace_back(text("{}/{}", folder.empty() ? "." : folder, name), route);
  }
  for (const std::string& path : system_libraries(name)) paths.emplace_back(path, Route::system);
  return paths;
}

// The loader passes over a file that is damaged or is for another processor.
bool fits(const std::string& path, const Needs& needer) {
  return needer.machine != EM_NONE && ElfImage::of_file(path).machine() == needer.machine;
}

std::string tidy_path(const std::string& path) {
  return contains(path, "/.") ? text("{}/{}", real_path(folder_of(path)), base_name(path)) : path;
}

FoundLibrary find_library(const std::string& name, const Needs& needer, const LoadedLibraries& loaded) {
  FoundLibrary found{name, "", Route::system, needer.path};
  for (const auto& [path, route] : candidates(name, needer)) {
    if (!fits(path, needer)) continue;
    found = {name, tidy_path(path), route, needer.path};
    break;
  }
  const auto earlier = loaded.find(name);
  if (earlier == loaded.end() || real_path(earlier->second) == real_path(found.path)) return found;
  return {name, tidy_path(earlier->second), Route::loaded_earlier, needer.path};
}

struct StartingEnvironment {
  std::vector<std::string> library_path;

  StartingEnvironment() {
    constexpr size_t kLongestEnvironment = 2 << 20;
    constexpr std::string_view kVariable = "LD_LIBRARY_PATH=";
    const std::string all = read_file("/proc/self/environ", kLongestEnvironment);
    for (const std::string_view entry : split(all, {"\0", 1})) {
      if (!entry.starts_with(kVariable) || entry == kVariable) continue;
      const std::vector<std::string_view> folders = split(entry.substr(kVariable.size()), ":;");
      library_path = {folders.begin(), folders.end()};
    }
  }
};

// Read directly, since running ldconfig would give the host a child process. After the header come rows whose names
// and paths are offsets from its start.
class LoaderCache {
 public:
  LoaderCache() {
    constexpr size_t kLongestCache = 8 << 20;
    const std::string file = read_file("/etc/ld.so.cache", kLongestCache);
    if (const size_t start = file.find("glibc-ld.so.cache1.1"); start != std::string::npos) bytes_ = file.substr(start);
  }

  [[nodiscard]] std::vector<std::string> paths_of(const std::string& name) const {
    constexpr size_t kCount = 20, kHeaderBytes = 48, kRowBytes = 24, kName = 4, kPath = 8;
    std::vector<std::string> paths;
    const size_t end = std::min(bytes_.size(), kHeaderBytes + word_at(kCount) * kRowBytes);
    for (size_t row = kHeaderBytes; row < end; row += kRowBytes) {
      if (name == string_at(word_at(row + kName))) paths.emplace_back(string_at(word_at(row + kPath)));
    }
    return paths;
  }

 private:
  [[nodiscard]] size_t word_at(size_t offset) const {
    uint32_t word = 0;
    if (offset + sizeof word <= bytes_.size()) std::memcpy(&word, &bytes_[offset], sizeof word);
    return word;
  }

  [[nodiscard]] const char* string_at(size_t offset) const { return offset < bytes_.size() ? &bytes_[offset] : ""; }

  std::string bytes_;
};

}  // namespace

std::string FoundLibrary::folder() const { return folder_of(path); }

LoadedLibraries libraries_of_this_process() {
  LoadedLibraries loaded;
  for (const LoadedObject& object : loaded_objects()) {
    const ElfImage file = ElfImage::of_file(object.path);
    for (const std::string_view name : file.dynamic_strings(DT_SONAME)) loaded.emplace(name, object.path);
  }
  return loaded;
}

std::vector<FoundLibrary> linked_libraries(const std::string& path, const LoadedLibraries& loaded) {
  std::vector<FoundLibrary> libraries;
  std::set<std::string> seen;
  for (std::deque<Needs> waiting{needs_of(path)}; !waiting.empty(); waiting.pop_front()) {
    const Needs& needer = waiting.front();
    for (const std::string& name : needer.names) {
      if (!seen.insert(name).second) continue;
      const FoundLibrary& library = libraries.emplace_back(find_library(name, needer, loaded));
      if (library.path.empty()) continue;
      Needs& needs = waiting.emplace_back(needs_of(library.path));
      // An RPATH, unlike a RUNPATH, serves the libraries further down too.
      needs.rpath.insert(needs.rpath.end(), needer.rpath.begin(), needer.rpath.end());
    }
  }
  return libraries;
}

FoundLibrary opened_library(const std::string& name, const std::string& caller, const LoadedLibraries& loaded) {
  return find_library(name, needs_of(caller), loaded);
}

std::string intended_library(const std::string& name, const std::string& caller) {
  const Needs needer = needs_of(caller);
  for (const auto& [path, route] : candidates(name, needer)) {
    if ((route == Route::rpath || route == Route::runpath) && fits(path, needer)) return tidy_path(path);
  }
  return "";
}

std::vector<std::string> library_path() { return process_local<StartingEnvironment>().library_path; }

std::vector<std::string> system_libraries(const std::string& name) {
  return process_local<LoaderCache>().paths_of(name);
}

}  // namespace cudaguard
