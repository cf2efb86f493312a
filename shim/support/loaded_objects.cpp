#include "support/loaded_objects.h"

#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <functional>

#include "support/address.h"
#include "support/elf_image.h"
#include "support/text.h"

namespace cudaguard {
namespace {

std::string resolved(const std::string& path) {
  std::vector<char> buffer(PATH_MAX);
  return realpath(path.c_str(), buffer.data()) != nullptr ? buffer.data() : path;
}

LoadedObject describe(const dl_phdr_info& info) {
  LoadedObject object;
  object.is_executable = info.dlpi_name[0] == '\0';
  object.path = object.is_executable ? resolved("/proc/self/exe") : info.dlpi_name;
  object.bias = info.dlpi_addr;
  for (const ElfW(Phdr) & segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
    if (segment.p_type != PT_LOAD) continue;
    const uintptr_t begin = info.dlpi_addr + segment.p_vaddr;
    object.segments.push_back({begin, begin + segment.p_memsz});
    if ((segment.p_flags & (PF_R | PF_W)) == PF_R) {
      object.read_only_segments.emplace_back(reinterpret_cast<const char*>(begin), segment.p_filesz);
    }
  }
  return object;
}

}  // namespace

const LoadedObject::Segment* LoadedObject::segment_at(uintptr_t address) const {
  const auto found =
      std::ranges::find_if(segments, [&](const Segment& each) { return address >= each.begin && address < each.end; });
  return found != segments.end() ? &*found : nullptr;
}

// Not by memchr or memmem: in a host built with AddressSanitizer, those abort at the gaps between its constants.
bool LoadedObject::holds_text(std::string_view wanted) const {
  const std::boyer_moore_horspool_searcher search(wanted.begin(), wanted.end());
  return std::ranges::any_of(read_only_segments, [&](std::string_view segment) {
    return search(segment.begin(), segment.end()).first != segment.end();
  });
}

std::vector<LoadedObject> loaded_objects() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* list) {
        static_cast<std::vector<LoadedObject>*>(list)->push_back(describe(*info));
        return 0;
      },
      &objects);
  return objects;
}

std::vector<LoadedObject> loaded_objects_with_build_ids() {
  std::vector<LoadedObject> objects;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* list) {
        LoadedObject& object = static_cast<std::vector<LoadedObject>*>(list)->emplace_back(describe(*info));
        for (const ElfW(Phdr) & segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
          const uintptr_t begin = info->dlpi_addr + segment.p_vaddr;
          // A tool that rewrites a file may leave its notes outside what is loaded.
          const LoadedObject::Segment* loaded = segment.p_type == PT_NOTE ? object.segment_at(begin) : nullptr;
          if (loaded != nullptr && segment.p_filesz <= loaded->end - begin && object.build_id.empty())
            object.build_id = build_id_in({reinterpret_cast<const char*>(begin), segment.p_filesz});
        }
        return 0;
      },
      &objects);
  return objects;
}

const LoadedObject* find_object(std::span<const LoadedObject> objects, uintptr_t address) {
  const auto found = std::ranges::find_if(objects, [&](const LoadedObject& object) { return object.holds(address); });
  return found != objects.end() ? &*found : nullptr;
}

std::optional<LoadedObject> object_at(uintptr_t address) {
  const std::vector<LoadedObject> objects = loaded_objects();
  const LoadedObject* found = find_object(objects, address);
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

const LoadedObject& own_object() {
  static const LoadedObject* const own = [] {
    auto* object = new LoadedObject(object_at(address_of(&describe)).value());
    object->path = resolved(object->path);
    return object;
  }();
  return *own;
}

std::string private_file(std::string_view name) {
  const std::string_view path = own_object().path;
  const std::string_view folder = path.substr(0, path.rfind('/'));
  if (!own_object().is_executable) return text("{}/cudaguard/{}", folder, name);
  // `pip install --target` keeps bin, but only the Python package's lib.
  const bool is_beside_package = access(text("{}/../cudaguard/lib/libcudaguard.so", folder).c_str(), F_OK) == 0 &&
                                 access(text("{}/../lib/cudaguard", folder).c_str(), F_OK) != 0;
  return text("{}/../{}lib/cudaguard/{}", folder, is_beside_package ? "cudaguard/" : "", name);
}

}  // namespace cudaguard
