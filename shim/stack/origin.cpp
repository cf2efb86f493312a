#include "stack/origin.h"

#include "frameworks/inductor.h"
#include "stack/names.h"
#include "support/dynamic_tables.h"
#include "support/lifetime.h"
#include "support/python_packages.h"
#include "support/text.h"

namespace cudaguard {
namespace {

constexpr std::string_view kStubPrefix = "__device_stub_";

bool is_cuda_object(std::string_view path) {
  return starts_with_any(base_name(path), "libcuda.so|libcudart|libcupti|libcudaguard");
}

bool is_runtime_function(std::string_view name) {
  if (name.starts_with("__")) name.remove_prefix(2);
  return name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z';
}

// The static runtime sits in the program's own file, and so does the launch code that nvcc writes. A function that
// the user named cudaSomething is told from the runtime's by its source file or by its C++ symbol.
bool is_cuda_frame(const Frame& frame) {
  if (is_cuda_object(frame.object) || contains(frame.symbol, kStubPrefix)) return true;
  if (starts_with_any(frame.symbol, "libcudart_static_|__cudart|_ZN6cudart")) return true;
  const std::string name = parse_symbol(frame.symbol).name;
  if (frame.file.empty() && (name == frame.symbol || name.ends_with('>'))) return is_runtime_function(name);
  const bool in_header = starts_with_any(base_name(frame.file), "cuda_runtime|device_functions.h");
  return in_header || starts_with_any(name, "cudaLaunchKernel|__cudaLaunchKernel");
}

// nvcc names the stub of kernel _Z3addPf __device_stub__Z3addPf; Clang names it __device_stub__add.
std::string kernel_of_stub(const std::string& symbol) {
  const std::string name = bare_name(parse_symbol(symbol).name);
  if (!name.starts_with(kStubPrefix)) return {};
  const std::string kernel = name.substr(kStubPrefix.size());
  return kernel.starts_with("_Z") || kernel.empty() ? kernel : kernel.substr(1);
}

bool is_start_up(const Frame& frame) {
  return starts_with_any(base_name(frame.object), "libc.so|libpthread|ld-linux|libffi|libstdc++|libasan|libtsan") ||
         frame.symbol == "_start";
}

}  // namespace

CallPath split_at_cuda(std::vector<Frame> frames) {
  CallPath path;
  auto first = frames.begin();
  for (; first != frames.end() && (is_cuda_frame(*first) || is_start_up(*first)); ++first) {
    const std::string name = bare_name(parse_symbol(first->symbol).name);
    if (is_runtime_function(name)) path.api = name.substr(0, name.find('_', 2)).substr(name.find('c'));
    if (std::string kernel = kernel_of_stub(first->symbol); !kernel.empty()) path.kernel_symbol = std::move(kernel);
  }
  // The host function that has the kernel's name does nothing but launch it.
  if (first != frames.end() && !path.kernel_symbol.empty() &&
      bare_name(parse_symbol(first->symbol).name) == bare_name(parse_symbol(path.kernel_symbol).name)) {
    ++first;
  }
  for (; first != frames.end(); ++first) {
    if (!is_start_up(*first) && !is_cuda_object(first->object)) path.frames.push_back(std::move(*first));
  }
  return path;
}

CallPath call_path(const Stack* stack) { return split_at_cuda(frames_of(stack)); }

std::string framework_of(const Frame& frame) {
  if (const std::string_view library = nvidia_library(frame.object); !library.empty()) return std::string(library);
  const std::string_view path = frame.object.empty() ? frame.file : frame.object;
  if (const auto installed = package_file(path)) return std::string(installed->package());
  // What torch.compile and torch.fx write.
  if (is_inductor_file(path) || path.starts_with("<eval_with_key>") ||
      (path == "<string>" && frame.symbol == "launcher"))
    return "torch";
  if (contains(path, "/lib/python3") || path.starts_with("<frozen")) return "Python";
  for (const Framework& framework : frameworks()) {
    if (starts_with_any(base_name(path), framework.package_files) || framework.has_built(path))
      return std::string(framework.package);
  }
  if (contains_any(frame.file, "/thrust/|/cub/")) return "Thrust and CUB";
  return contains(frame.file, "/include/c++/") ? "the C++ library" : "";
}

bool probes_for_features(std::string_view file) { return is_known_to_probe(file) || package_file(file).has_value(); }

const LoadedObject* calling_object(std::span<const LoadedObject> objects, const Stack* stack) {
  if (stack == nullptr) return nullptr;
  for (const uintptr_t address : stack->native) {
    const LoadedObject* object = find_object(objects, address);
    if (object != nullptr && !is_cuda_object(object->path)) return object;
  }
  return nullptr;
}

std::string calling_file(const Stack* stack) {
  struct KnownObjects {
    uint64_t loads = 0;
    std::vector<LoadedObject> objects;
  };
  KnownObjects& known = per_thread<KnownObjects>();
  if (const uint64_t loads = loads_so_far(); loads != known.loads) known = {loads, loaded_objects()};
  const LoadedObject* object = calling_object(known.objects, stack);
  return object != nullptr ? object->path : "";
}

}  // namespace cudaguard
