#include "libraries/tables/installation.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <set>

#include "libraries/tables/libraries.h"
#include "support/elf_image.h"
#include "support/files.h"
#include "support/text.h"

namespace cudaguard {
namespace {

struct Provider {
  std::string_view symbol_prefix;
  std::string_view file_prefix;
};

// A longer prefix comes before one that it starts with.
constexpr auto kProviders = std::to_array<Provider>({{"cublasLt", "libcublasLt"},
                                                     {"cublas", "libcublas."},
                                                     {"cudnn", "libcudnn"},
                                                     {"cufft", "libcufft."},
                                                     {"cusparseLt", "libcusparseLt"},
                                                     {"cusparse", "libcusparse."},
                                                     {"cusolver", "libcusolver"},
                                                     {"curand", "libcurand"},
                                                     {"nccl", "libnccl."},
                                                     {"__nvJitLink", "libnvJitLink"},
                                                     {"nvJitLink", "libnvJitLink"},
                                                     {"nvrtc", "libnvrtc."},
                                                     {"cupti", "libcupti"},
                                                     {"cuda", "libcudart"}});

// cuDNN's parts call each other in C++. Anywhere else, a mangled name with "cudnn" in it is a framework's own.
std::string_view provider_of(std::string_view symbol, std::string_view importer) {
  if (symbol.starts_with("_Z"))
    return library_of_file(importer) == Library::cudnn && contains(symbol, "cudnn") ? "libcudnn_" : "";
  for (const auto& [prefix, file] : kProviders) {
    if (symbol.size() > prefix.size() && symbol.starts_with(prefix) && std::isupper(symbol[prefix.size()]) != 0)
      return file;
  }
  return "";
}

int64_t size_of(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_size : -1;
}

std::string_view version_in_name(std::string_view path) {
  const size_t at = base_name(path).find(".so.");
  return at != std::string_view::npos ? base_name(path).substr(at + 4) : "";
}

// Wheels of different CUDA versions install to one folder, so the size must be the recorded one too.
void ask_pip(InstalledFile& file, const std::string& path) {
  constexpr size_t kLongestRecord = 1 << 18;
  constexpr std::string_view kSuffix = ".dist-info";
  const size_t package_folder = path.rfind("/nvidia/");
  if (package_folder == std::string::npos) return;
  const std::string site = path.substr(0, package_folder);
  const std::string start = path.substr(package_folder + 1) + ",";
  const std::string end = text(",{}", size_of(path));
  for (const std::string& name : names_in_folder(site)) {
    if (!name.starts_with("nvidia") || !name.ends_with(kSuffix) || !contains(name, "-")) continue;
    const std::string record = read_file(text("{}/{}/RECORD", site, name), kLongestRecord);
    if (std::ranges::none_of(split(record, "\r\n"),
                             [&](std::string_view row) { return row.starts_with(start) && row.ends_with(end); }))
      continue;
    const std::vector<std::string_view> words = split({name.data(), name.size() - kSuffix.size()}, "-");
    file.package = words.front();
    std::ranges::replace(file.package, '_', '-');
    file.release = words.back();
  }
}

// nvJitLink has each function once for every release up to its own, as in __nvJitLinkCreate_12_4.
std::string release_of_jit_link(const std::string& path) {
  constexpr std::string_view kPrefix = "__nvJitLinkCreate_";
  const ElfImage file = ElfImage::of_file(path);
  std::pair<int64_t, int64_t> newest;
  for (const ElfImage::Symbol& symbol : file.symbols(SHT_DYNSYM)) {
    if (!symbol.name.starts_with(kPrefix)) continue;
    const std::vector<std::string_view> numbers = split(symbol.name.substr(kPrefix.size()), "_");
    newest = std::max(newest, {whole_number(numbers.front()).value_or(0), whole_number(numbers.back()).value_or(0)});
  }
  return newest.first != 0 ? text("{}.{}", newest.first, newest.second) : "";
}

// A file's name has three numbers where its package has four.
std::string first_three_numbers(std::string_view release) {
  const std::vector<std::string_view> numbers = split(release, ".");
  return join({numbers.begin(), numbers.begin() + std::min<ptrdiff_t>(3, std::ssize(numbers))}, ".");
}

std::optional<InstalledFile> other_copy(const FoundLibrary& stray, const FoundLibrary& needer) {
  const std::string path = intended_library(stray.name, needer.path);
  if (path.empty() || size_of(path) == size_of(stray.path)) return std::nullopt;
  return describe_installed({stray.name, path});
}

void add_defined(const std::string& path, std::set<std::string, std::less<>>& defined) {
  const ElfImage file = ElfImage::of_file(path);
  for (const ElfImage::Symbol& symbol : file.symbols(SHT_DYNSYM)) {
    if (symbol.st_shndx != SHN_UNDEF && !provider_of(symbol.name, path).empty()) defined.emplace(symbol.name);
  }
}

// Of several parts of cuDNN, the one from another release.
std::optional<InstalledFile> blamed_provider(std::string_view prefix, const InstalledFile& needer,
                                             const std::vector<FoundLibrary>& linked) {
  std::optional<InstalledFile> blamed;
  for (const FoundLibrary& library : linked) {
    if (!base_name(library.name).starts_with(prefix) || library.path == needer.found.path) continue;
    if (library.path.empty()) return std::nullopt;  // it is missing altogether, which is another matter
    if (!blamed || blamed->release == needer.release) blamed = describe_installed(library);
  }
  return blamed;
}

}  // namespace

InstalledFile describe_installed(const FoundLibrary& found) {
  InstalledFile file{found};
  const std::string path = real_path(found.path);
  if (contains(version_in_name(path), ".")) file.release = version_in_name(path);
  ask_pip(file, path);
  if (file.release.empty() && contains(base_name(path), "nvJitLink")) file.release = release_of_jit_link(path);
  return file;
}

std::optional<Mix> find_missing_symbol(const FoundLibrary& file, const std::vector<FoundLibrary>& linked,
                                       std::string_view only_symbol) {
  const ElfImage image = ElfImage::of_file(file.path);
  std::optional<std::set<std::string, std::less<>>> defined;
  for (const ElfImage::Symbol& symbol : image.symbols(SHT_DYNSYM)) {
    if (symbol.st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) == STB_WEAK) continue;
    const std::string_view name = symbol.name;
    const std::string_view provider = provider_of(name, file.path);
    if (provider.empty() || (!only_symbol.empty() && name != only_symbol)) continue;
    if (!defined) {
      defined.emplace();
      for (const FoundLibrary& library : linked) add_defined(library.path, *defined);
    }
    if (defined->contains(name)) continue;
    const InstalledFile needer = describe_installed(file);
    const auto stray = blamed_provider(provider, needer, linked);
    if (!stray) continue;
    Mix mix{needer, *stray, std::string(name), other_copy(stray->found, file)};
    if (mix.fitting) add_defined(mix.fitting->found.path, *defined);
    if (!defined->contains(name)) mix.fitting.reset();
    return mix;
  }
  return std::nullopt;
}

std::optional<Mix> find_stray_part(const std::vector<FoundLibrary>& files) {
  // Different major versions have different names, and live side by side.
  std::map<std::pair<Library, std::string_view>, InstalledFile> first_parts;
  for (const FoundLibrary& file : files) {
    const auto library = library_of_file(file.name);
    if (!library || file.path.empty() || contains(base_name(file.name), "-")) continue;
    const InstalledFile part = describe_installed(file);
    const auto [entry, is_first] = first_parts.try_emplace({*library, split(version_in_name(file.name), ".")[0]}, part);
    const InstalledFile& first = entry->second;
    if (is_first || first.found.name == file.name) continue;
    const auto fitting = other_copy(file, first.found);
    const bool differ = first.release.empty() || part.release.empty()
                            ? fitting && folder_of(fitting->found.path) == folder_of(first.found.path)
                            : first_three_numbers(first.release) != first_three_numbers(part.release);
    if (differ) return Mix{first, part, "", fitting};
  }
  return std::nullopt;
}

std::vector<FoundLibrary> cudnn_parts(const FoundLibrary& cudnn, const LoadedLibraries& loaded) {
  constexpr std::array kPartsOf8{"ops_infer", "ops_train", "cnn_infer", "cnn_train", "adv_infer", "adv_train"};
  constexpr std::array kPartsOf9{"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled"};
  const std::string_view major = split(version_in_name(cudnn.name), ".")[0];
  const std::string release = first_three_numbers(describe_installed(cudnn).release);
  std::vector<FoundLibrary> parts;
  for (const char* part : major == "8" ? kPartsOf8 : kPartsOf9) {
    // cuDNN 9 asks for its own release by name first.
    FoundLibrary found;
    if (major != "8") found = opened_library(text("libcudnn_{}.so.{}", part, release), cudnn.path, loaded);
    if (found.path.empty()) found = opened_library(text("libcudnn_{}.so.{}", part, major), cudnn.path, loaded);
    if (!found.path.empty()) parts.push_back(std::move(found));
  }
  return parts;
}

}  // namespace cudaguard
