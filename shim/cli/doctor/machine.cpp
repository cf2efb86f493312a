#include "cli/doctor/machine.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "gpu/driver.h"
#include "state/startup.h"
#include "support/files.h"
#include "support/loader_search.h"

namespace cudaguard::doctor {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibrary = "libcuda.so.1";

std::string first_line(const fs::path& file) { return std::string(trim(split(read_file(file, 512), "\n").front())); }

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code missing;
  std::vector<fs::path> entries{fs::directory_iterator(folder, missing), {}};
  std::ranges::sort(entries);
  return entries;
}

std::string operating_system(const fs::path& root) {
  const std::string release = read_file(root / "etc/os-release", 4096);
  std::string_view name = "Linux";
  for (const std::string_view line : split(release, "\n")) {
    if (line.starts_with("PRETTY_NAME=\"")) name = split(line, "\"")[1];
  }
  utsname kernel{};
  uname(&kernel);
  return text("{}, kernel {}", name, std::string_view(kernel.release));
}

std::vector<Card> cards_on_bus(const fs::path& root) {
  std::vector<Card> cards;
  for (const fs::path& device : entries_of(root / "sys/bus/pci/devices")) {
    if (first_line(device / "vendor") != "0x10de" || !first_line(device / "class").starts_with("0x03")) continue;
    std::error_code unclaimed;
    cards.push_back({device.filename(), fs::read_symlink(device / "driver", unclaimed).filename()});
  }
  return cards;
}

DeviceNode describe_node(const fs::path& path, const struct stat& status) {
  DeviceNode node{"/dev/" + path.filename().string(),
                  text("mode {:03o}, user {}, group {}", status.st_mode & 0777, status.st_uid, status.st_gid)};
  // Not opened: that would start a GPU, and can hang on a broken one.
  if (faccessat(AT_FDCWD, path.c_str(), R_OK | W_OK, AT_EACCESS) != 0) node.open_error = errno;
  return node;
}

std::vector<DeviceNode> device_nodes(const fs::path& root) {
  std::vector<DeviceNode> nodes;
  for (const fs::path& path : entries_of(root / "dev")) {
    const std::string name = path.filename();
    const bool for_cuda = name == "nvidiactl" || name == "nvidia-uvm" || name == "dxg" ||
                          (name.starts_with("nvidia") && whole_number(name.substr(6)) >= 0);
    if (struct stat status{}; for_cuda && stat(path.c_str(), &status) == 0)
      nodes.push_back(describe_node(path, status));
  }
  return nodes;
}

void add_once(std::vector<std::string>& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

void survey_search_path(System& system) {
  std::vector<std::string> candidates;
  for (const std::string& folder : library_path()) candidates.push_back(fs::path(folder) / kLibrary);
  std::ranges::copy(system_libraries(kLibrary), std::back_inserter(candidates));
  for (const std::string& path : candidates) {
    if (access(path.c_str(), F_OK) == 0) add_once(system.libraries, path);
    if (is_stub_folder(path) || is_compat_folder(path)) add_once(system.odd_folders, fs::path(path).parent_path());
  }
}

Gpu survey_gpu(const Device& device) {
  Gpu gpu{device, query_health(device), memory_holders(device)};
  CUcontext context = nullptr;
  gpu.context_error = driver().retain_context.result(&context, device.ordinal);
  if (gpu.context_error != 0) return gpu;
  {
    const InContext in(context);
    if (size_t free = 0, total = 0; driver().memory_info(&free, &total)) gpu.free_memory = free;
  }
  driver().reset_context(device.ordinal);
  return gpu;
}

}  // namespace

System survey_system(const fs::path& root) {
  System system{operating_system(root), first_line(root / "proc/driver/nvidia/version"), cards_on_bus(root),
                device_nodes(root)};
  survey_search_path(system);
  for (const char* name : {kVisibleDevices, "CUDA_DEVICE_ORDER", "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES",
                           "CUDA_MODULE_LOADING", "CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT", "CUDA_LAUNCH_BLOCKING",
                           "LD_LIBRARY_PATH", "LD_PRELOAD"}) {
    if (const auto value = environment_value(name)) system.variables.push_back(text("{}={}", name, *value));
  }
  return system;
}

Cuda survey_cuda() {
  Cuda cuda;
  if (dlopen(kLibrary, RTLD_NOW) == nullptr) {
    cuda.loader_words = dlerror();
  } else if (driver_path().empty()) {
    cuda.loader_words = "the first libcuda.so.1 on the search path has no cuInit";
  } else {
    cuda.path = absolute_path(driver_path());
    cuda.file = fs::weakly_canonical(cuda.path);
    cuda.version = driver_version();
    cuda.start_error = driver().start.result(0);
    for (const Device& device : query_devices()) cuda.gpus.push_back(survey_gpu(device));
  }
  cuda.view = current_device_view();
  cuda.lost_gpus = lost_gpus();
  return cuda;
}

std::string release_in(std::string_view words) {
  if (const size_t suffix = words.rfind(".so."); suffix != std::string_view::npos) words.remove_prefix(suffix + 4);
  for (const std::string_view word : split(words, " ")) {
    if (word.find('.') == 3 && word.find_first_not_of("0123456789.") == std::string_view::npos)
      return std::string(word);
  }
  return "";
}

bool is_stub_folder(std::string_view path) { return contains(path, "/stubs/"); }

bool is_compat_folder(std::string_view path) { return contains(path, "/compat/"); }

}  // namespace cudaguard::doctor
