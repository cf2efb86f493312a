#include "libraries/calls/loads.h"

#include <algorithm>

#include "diagnose/postponed.h"
#include "libraries/rules/installation.h"
#include "support/files.h"

namespace cudaguard {
namespace {

void postpone_mix(const Mix& mix, const std::string& call) {
  Failure failure{"dlopen", "", {}, capture_stack()};
  failure.finding = mixed_installation(mix);
  failure.finding->call = call;
  failure.finding->at = failure.stack;
  postpone(std::move(failure), {Handling::postpone_until_failed_exit});
}

// The library's main file comes first, and the others as they would be found from there.
std::vector<FoundLibrary> parts_from(const std::string& name, const LoadedLibraries& loaded) {
  const std::string& path = loaded.at(name);
  std::vector<FoundLibrary> parts{{name, path}};
  const auto others = name.starts_with("libcudnn.") ? cudnn_parts(parts[0], loaded) : linked_libraries(path, loaded);
  parts.insert(parts.end(), others.begin(), others.end());
  return parts;
}

}  // namespace

// "/path/libcusparse.so.12: undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12"
void diagnose_failed_load(const std::string& path, const std::string& message) {
  constexpr std::string_view kUndefined = ": undefined symbol: ";
  const size_t at = message.find(kUndefined);
  if (at == std::string::npos) return;
  const std::string importer = real_path(message.substr(0, at));
  const std::string_view symbol = split(std::string_view(message).substr(at + kUndefined.size()), ",").front();
  std::vector<FoundLibrary> files = linked_libraries(path, libraries_of_this_process());
  files.push_back({std::string(base_name(path)), path});
  const auto file = std::ranges::find(files, importer, [](const FoundLibrary& each) { return real_path(each.path); });
  if (const auto mix = file != files.end() ? find_missing_symbol(*file, files, symbol) : std::nullopt)
    postpone_mix(*mix, text("dlopen(\"{}\") -> null", path));
}

void check_cudnn_parts(const std::string& cudnn_file) {
  const FoundLibrary cudnn{std::string(base_name(cudnn_file)), cudnn_file};
  std::vector<FoundLibrary> parts = cudnn_parts(cudnn, libraries_of_this_process());
  parts.insert(parts.begin(), cudnn);
  if (const auto mix = find_stray_part(parts)) postpone_mix(*mix, "");
}

std::optional<Mix> mix_in_process(Library library) {
  const LoadedLibraries loaded = libraries_of_this_process();
  for (const auto& [name, path] : loaded) {
    if (library_of_file(name) != library ||
        !lower_case(name).starts_with(lower_case(text("lib{}.", library_name(library)))))
      continue;
    if (auto mix = find_stray_part(parts_from(name, loaded))) return mix;
  }
  return std::nullopt;
}

}  // namespace cudaguard
