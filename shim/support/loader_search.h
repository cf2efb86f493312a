// Finds libraries as the dynamic loader does, without loading them. Asking ldd would map the files, stop at the first
// foreign one, and may run their code.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace cudaguard {

// In the order in which the loader tries them.
enum class Route { by_path, loaded_earlier, rpath, library_path, runpath, system };

struct FoundLibrary {
  std::string name;
  std::string path;  // empty if the loader would not find it
  Route route = Route::by_path;
  std::string needed_by{};

  [[nodiscard]] std::string folder() const;
};

// Paths by the name that other files ask for, such as libcublas.so.12.
using LoadedLibraries = std::map<std::string, std::string>;

LoadedLibraries libraries_of_this_process();

// The libraries that load with a program or a shared library, directly or not, in the loader's order.
std::vector<FoundLibrary> linked_libraries(const std::string& path, const LoadedLibraries& loaded = {});

// What a dlopen of `name` in the file `caller` gets.
FoundLibrary opened_library(const std::string& name, const std::string& caller, const LoadedLibraries& loaded = {});

// Where the file's own RPATH or RUNPATH leads, whatever LD_LIBRARY_PATH says. Empty if it leads nowhere.
std::string intended_library(const std::string& name, const std::string& caller);

// Where the dynamic loader looks for a library.
// The folders of LD_LIBRARY_PATH as it was when this process started, which is when the loader reads it.
std::vector<std::string> library_path();

// The files of that name in the loader's cache, best first.
std::vector<std::string> system_libraries(const std::string& name);

}  // namespace cudaguard
