// The executable and the shared libraries of this process.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cudaguard {

struct LoadedObject {
  struct Segment {
    uintptr_t begin = 0;
    uintptr_t end = 0;
  };

  std::string path;
  std::string build_id;  // in hexadecimal; empty if it has none, or was not asked for it
  uintptr_t bias = 0;    // what the loader added to the file's addresses
  bool is_executable = false;
  std::vector<Segment> segments;  // other files may be loaded between them, as between those of glibc 2.28's loader
  std::vector<std::string_view> read_only_segments;

  [[nodiscard]] uintptr_t begin() const { return segments.front().begin; }  // ELF lists them in order
  [[nodiscard]] const Segment* segment_at(uintptr_t address) const;
  [[nodiscard]] bool holds(uintptr_t address) const { return segment_at(address) != nullptr; }
  [[nodiscard]] bool holds_text(std::string_view wanted) const;
};

std::vector<LoadedObject> loaded_objects();
std::vector<LoadedObject> loaded_objects_with_build_ids();
const LoadedObject* find_object(std::span<const LoadedObject> objects, uintptr_t address);
std::optional<LoadedObject> object_at(uintptr_t address);

// The file that this code is linked into. Its path is absolute, with links resolved.
const LoadedObject& own_object();

// A file of lib/cudaguard, the folder of private programs and libraries.
std::string private_file(std::string_view name);

}  // namespace cudaguard
