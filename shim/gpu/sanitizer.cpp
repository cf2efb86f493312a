#include "gpu/sanitizer.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <vector>

#include "support/files.h"
#include "support/loaded_objects.h"
#include "support/python_packages.h"
#include "support/text.h"

namespace cudaguard {
namespace {

#include "access_patches.inc"

using sanitizer::Domain;
using sanitizer::Instruction;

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

bool Sanitizer::load_patches(CUcontext context) const {
  return call("sanitizerAddPatches", static_cast<const void*>(kAccessPatches), context);
}

bool Sanitizer::patch(CUmodule module) const {
  constexpr std::array<std::pair<Instruction, const char*>, 6> kWhereSupported{{
      {Instruction::async_copy, "cudaguard_async_copy"},
      {Instruction::bulk_load, "cudaguard_bulk_load"},
      {Instruction::bulk_store, "cudaguard_bulk_store"},
      {Instruction::bulk_reduction, "cudaguard_bulk_reduce"},
      {Instruction::heap_allocation, "cudaguard_heap"},
      {Instruction::aligned_heap_allocation, "cudaguard_heap"},
  }};
  if (!call("sanitizerPatchInstructions", Instruction::global_access, module, "cudaguard_access")) return false;
  for (const auto& [instruction, patch] : kWhereSupported)
    call("sanitizerPatchInstructions", instruction, module, patch);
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
