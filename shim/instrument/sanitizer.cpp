#include "instrument/sanitizer.h"

#include <dlfcn.h>

#include <algorithm>
#include <vector>

#include "support/files.h"
#include "support/loaded_objects.h"
#include "support/lock_ranks.h"
#include "support/python_packages.h"
#include "support/text.h"

namespace cudaguard {
namespace {

using sanitizer::Domain;

// A program that is not Python has only the environment that the guard was installed in, or the active one.
std::vector<std::string> package_folders() {
  std::vector<std::string> folders = package_folders_under(folder_of(folder_of(real_path(own_object().path))));
  for (const LoadedObject& object : loaded_objects()) {
    const auto installed = package_file(object.path);
    if (installed && std::ranges::count(folders, installed->folder) == 0) folders.emplace_back(installed->folder);
  }
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const auto active = environment_value(variable))
      std::ranges::move(package_folders_under(*active), std::back_inserter(folders));
  }
  return folders;
}

std::vector<std::string> paths_to_try() {
  constexpr const char* kFile = "libsanitizer-public.so";
  std::vector<std::string> paths{kFile};
  for (const std::string& folder : package_folders())
    std::ranges::move(installed_files(folder, "nvidia_cuda_sanitizer_api", kFile), std::back_inserter(paths));
  for (const char* folder : {"compute-sanitizer", "lib64"})
    paths.push_back(text("{}/{}/{}", environment_value("CUDA_HOME").value_or("/usr/local/cuda"), folder, kFile));
  return paths;
}

}  // namespace

std::unique_ptr<Sanitizer> Sanitizer::open() {
  for (const std::string& path : paths_to_try()) {
    if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      dlerror();
      return std::make_unique<Sanitizer>(library);
    }
  }
  dlerror();
  return nullptr;
}

template <class... Arguments>
bool Sanitizer::call(const char* symbol, Arguments... arguments) const {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, symbol));
  expect_no_lock();
  return function != nullptr && function(arguments...) == 0;
}

bool Sanitizer::subscribe(sanitizer::Callback callback) {
  return call("sanitizerSubscribe", &subscriber_, callback, nullptr) &&
         call("sanitizerEnableDomain", 1U, subscriber_, Domain::resource) &&
         call("sanitizerEnableCallback", 1U, subscriber_, Domain::launch, sanitizer::kLaunchBegins);
}

void Sanitizer::follow_nodes(bool on) const {
  call("sanitizerEnableCallback", on ? 1U : 0U, subscriber_, Domain::graphs, sanitizer::kNodeBegins);
}

bool Sanitizer::follow_runtime_calls() const {
  return call("sanitizerEnableDomain", 1U, subscriber_, Domain::runtime_calls);
}

bool Sanitizer::load_patches(const void* code, CUcontext context) const {
  return call("sanitizerAddPatches", code, context);
}

bool Sanitizer::patch(CUmodule module, std::span<const sanitizer::Patch> patches) const {
  for (const auto& [instruction, function, is_required] : patches) {
    if (!call("sanitizerPatchInstructions", instruction, module, function) && is_required) return false;
  }
  return call("sanitizerPatchModule", module);
}

void Sanitizer::unpatch(CUmodule module) const { call("sanitizerUnpatchModule", module); }

void Sanitizer::give_job(const sanitizer::LaunchData& launch, CUdeviceptr job) const {
  // Looked up once, since every launch of a patched module comes here.
  static const auto set_data = reinterpret_cast<int (*)(void*, CUfunction, void*, CUdeviceptr)>(
      dlsym(library_, "sanitizerSetLaunchCallbackData"));
  if (set_data != nullptr) set_data(launch.launch_handle, launch.function, launch.stream_handle, job);
}

Sanitizer::CodeRange Sanitizer::code_of(CUmodule module, const std::string& symbol) const {
  CodeRange code;
  call("sanitizerGetFunctionPcAndSize", module, symbol.c_str(), &code.begin, &code.bytes);
  return code;
}

}  // namespace cudaguard
