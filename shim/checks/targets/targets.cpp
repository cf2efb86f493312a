#include "checks/targets/targets.h"

#include <algorithm>

#include "checks/targets/rules.h"
#include "diagnose/failures.h"
#include "instrument/measures.h"
#include "stack/origin.h"
#include "state/modules.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// These choose their kernels by the GPU at hand, so on another they would launch something else.
bool chooses_by_gpu(std::string_view file) { return !nvidia_library(file).empty(); }

void check_launch_on_targets(const KernelCall& call) {
  const auto& [function, shape, each_argument, extra] = call;
  const Kernel& kernel = kernel_of(function);
  const KernelLimits limits = first_limits_of(function, kernel).value_or(KernelLimits{});
  for (const int target : options().targets) {
    const auto finding = check_target_launch(kernel.symbol, shape, limits, target);
    if (finding && !chooses_by_gpu(calling_file(capture_stack()))) publish(*finding);
  }
}

void check_module_on_targets(const void* module, const char* kernel_symbol) {
  const std::optional<Module> loaded = find_module(module);
  if (!loaded) return;
  const std::vector<LoadedObject> objects = loaded_objects();
  const LoadedObject* holder = find_object(objects, loaded->image);
  // Code from memory or from a framework's cache was most likely compiled a moment ago, for this GPU.
  if (holder == nullptr && (loaded->file.empty() || is_framework(calling_file(capture_stack())))) return;
  CodeMismatch code{kernel_symbol, holder != nullptr ? holder->path : loaded->file, false, loaded->contents};
  const bool is_specialised = std::ranges::all_of(code.contents, [](const Code& each) { return each.suffix != '\0'; });
  if (chooses_by_gpu(code.file) || (is_specialised && is_framework(code.file))) return;
  if (const auto finding = check_target_code(code, options().targets)) publish(*finding);
}

}  // namespace

void TargetChecker::after(const Launch& launch, Status status) {
  if (status.ok() && launch.kernel != nullptr) check_launch_on_targets(launch.call);
}

void TargetChecker::after(const AddNode& node, Status status) {
  if (status.ok() && node.kernel) check_launch_on_targets(*node.kernel);
}

void TargetChecker::after(const EditNode& node, Status status) {
  if (status.ok() && node.kernel) check_launch_on_targets(*node.kernel);
}

void TargetChecker::after(const GetKernel& request, Status status) {
  if (status.ok() && request.symbol != nullptr) check_module_on_targets(request.module, request.symbol);
}

}  // namespace cudaguard
