#include "libraries/tables/libraries.h"

#include <algorithm>
#include <array>

#include "support/text.h"

namespace cudaguard {
namespace {

struct Names {
  std::string_view name;
  std::string_view prefix;  // of its functions, and after "lib" of its files
};

constexpr std::array<Names, kLibraryCount> kNames{{{"cuBLAS", "cublas"},
                                                   {"cuDNN", "cudnn"},
                                                   {"cuFFT", "cufft"},
                                                   {"cuSPARSE", "cusparse"},
                                                   {"cuSOLVER", "cusolver"},
                                                   {"cuRAND", "curand"},
                                                   {"NCCL", "nccl"}}};

constexpr std::array<std::string_view, kLibraryCount> kStatusFunctions{
#include "libraries/tables/status_functions.def"
};

constexpr std::string_view kLtDescriptors = "cublasLtMatmulDesc|cublasLtMatrixLayout|cublasLtMatmulPreference";

// cusparseLt, cublasMp, NCCL's plug-ins and the like share a prefix with a library, and are none of its parts.
bool is_part(Library library, std::string_view suffix) {
  if (library == Library::cudnn && starts_with_any(suffix, "_graph|_ops|_cnn|_adv|_engines|_heuristic")) return true;
  return suffix.empty() || (library == Library::cublas && suffix == "Lt") ||
         (library == Library::cusolver && suffix == "Mg");
}

}  // namespace

std::string_view library_name(Library library) { return kNames.at(static_cast<size_t>(library)).name; }

std::optional<Library> library_of_function(std::string_view symbol) {
  for (size_t index = 0; index < kNames.size(); index++) {
    const std::string_view prefix = kNames[index].prefix;
    if (symbol.size() > prefix.size() && symbol.starts_with(prefix) && symbol[prefix.size()] >= 'A' &&
        symbol[prefix.size()] <= 'Z')
      return static_cast<Library>(index);
  }
  return std::nullopt;
}

std::optional<Library> library_of_file(std::string_view path) {
  std::string_view name = base_name(path);
  if (!name.starts_with("lib") || !contains(name, ".so") || name.starts_with("libnccl-net")) return std::nullopt;
  name = name.substr(3, name.find_first_of(".-") - 3);
  for (size_t index = 0; index < kNames.size(); index++) {
    const auto library = static_cast<Library>(index);
    if (name.starts_with(kNames[index].prefix) && is_part(library, name.substr(kNames[index].prefix.size())))
      return library;
  }
  return std::nullopt;
}

bool returns_status(std::string_view symbol) {
  const std::optional<Library> library = library_of_function(symbol);
  if (!library) return false;
  const auto index = static_cast<size_t>(*library);
  if (symbol.ends_with("_64")) symbol.remove_suffix(3);
  return contains(kStatusFunctions.at(index), text(" {} ", symbol.substr(kNames.at(index).prefix.size())));
}

FunctionRole role_of(std::string_view symbol) {
  const std::string_view name = plain_function_name(symbol);
  const auto is_one_of = [&](std::string_view names) { return std::ranges::count(split(names, "|"), name) != 0; };
  if (is_one_of("cublasCreate|cublasLtCreate|cudnnCreate|cusparseCreate|cusolverDnCreate|cusolverSpCreate|cufftCreate|"
                "cufftPlan1d|cufftPlan2d|cufftPlan3d|cufftPlanMany|curandCreateGenerator"))
    return FunctionRole::create_handle;
  if (is_one_of("cublasDestroy|cublasLtDestroy|cudnnDestroy|cusparseDestroy|cusolverDnDestroy|cusolverSpDestroy|"
                "cufftDestroy|curandDestroyGenerator"))
    return FunctionRole::destroy_handle;
  if (is_one_of("cublasSetPointerMode|cusparseSetPointerMode")) return FunctionRole::set_pointer_mode;
  if (name == "cudnnGetLastErrorString") return FunctionRole::last_error;
  if (name == "ncclCommGetAsyncError") return FunctionRole::async_error;
  if (starts_with_any(name, "cublasLtLogger|cusparseLogger")) return FunctionRole::logger;
  if (contains_any(name, "MatmulAlgo|Algorithm|WorkspaceSize|cudnnBackendFinalize|cudnnMakeFusedOpsPlan|cufftEstimate"))
    return FunctionRole::question;
  const bool is_housekeeping =
      contains_any(name, "Create|Destroy|Set|Get|Init|Free|_create|_destroy") && !contains(name, "CommInit");
  return is_housekeeping ? FunctionRole::housekeeping : FunctionRole::work;
}

bool only_edits_descriptor(std::string_view symbol) {
  if (starts_with_any(symbol, kLtDescriptors)) return symbol.ends_with("Create") || symbol.ends_with("etAttribute");
  if (starts_with_any(symbol, "cudnnCreate|cudnnBackendCreate|cudnnSetTensorNd")) return symbol.ends_with("Descriptor");
  return symbol == "cublasSetMathMode" || symbol == "cublasSetWorkspace_v2" || symbol == "cudnnBackendSetAttribute";
}

bool only_destroys_descriptor(std::string_view symbol) {
  if (starts_with_any(symbol, kLtDescriptors)) return symbol.ends_with("Destroy");
  return starts_with_any(symbol, "cudnnDestroy|cudnnBackendDestroy") && symbol.ends_with("Descriptor");
}

std::string_view plain_function_name(std::string_view symbol) {
  for (const std::string_view suffix : {"_64", "_v2"}) {
    if (symbol.ends_with(suffix)) symbol.remove_suffix(suffix.size());
  }
  return symbol;
}

}  // namespace cudaguard
