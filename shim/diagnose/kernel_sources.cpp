#include "diagnose/kernel_sources.h"

#include <algorithm>

#include "frameworks/table.h"
#include "stack/origin.h"
#include "state/modules.h"
#include "support/loaded_objects.h"
#include "support/text.h"

namespace cudaguard {
namespace {

bool has_library(std::string_view name) {
  return std::ranges::any_of(loaded_objects(),
                             [&](const LoadedObject& object) { return base_name(object.path).starts_with(name); });
}

// Triton compiles a kernel again for other types and constants, and a launch's record does not say which variant ran.
// So only what they all declare is kept.
std::vector<Declaration> triton_declarations(const Kernel& kernel) {
  if (kernel.symbol.starts_with("_Z") || !has_library("libtriton")) return {};
  std::vector<Declaration> common;
  for (const uintptr_t image : images_with(kernel)) {
    const std::vector<Declaration> declared = cached_declarations(triton_cache_folder(), kernel.symbol, image);
    if (declared.empty() || (!common.empty() && declared.size() != common.size())) return {};
    if (common.empty()) common = declared;
    for (size_t index = 0; index < common.size(); index++) {
      auto& [name, type] = common[index];
      if (name != declared[index].name) name.clear();
      if (type != declared[index].type)
        type = type.ends_with('*') && declared[index].type.ends_with('*') ? "void*" : "";
    }
  }
  return common;
}

bool is_tritons_launch(const Stack* stack) {
  return stack != nullptr && !stack->python.empty() && contains(stack->python.front()->file, "/triton/backends/");
}

}  // namespace

KernelSource source_of(const Kernel& kernel, const Stack* launched_at) {
  const bool has_pytorch = has_library("libc10_cuda");
  if (!is_users_kernel(kernel.symbol, calling_file(launched_at)))
    return {has_pytorch ? Language::pytorch : Language::cpp};
  std::vector<Declaration> declarations = triton_declarations(kernel);
  if (!declarations.empty() || is_tritons_launch(launched_at)) return {Language::triton, std::move(declarations)};
  return {has_pytorch ? Language::extension : Language::cpp};
}

}  // namespace cudaguard
