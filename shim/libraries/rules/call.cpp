#include "libraries/rules/call.h"

#include <library_types.h>

#include <algorithm>

#include "support/text.h"

namespace cudaguard {
namespace {

// The letter after the prefix, as in cublasSgemm and cusolverDnZgetrf.
std::optional<int> type_in_name(const LibraryCall& call) {
  const std::string_view prefix = call.library == Library::cublas ? "cublas" : "cusolverDn";
  if (contains(call.function, "etMatrix")) return std::nullopt;
  switch (call.function.at(prefix.size())) {
    case 'H': return CUDA_R_16F;
    case 'S': return CUDA_R_32F;
    case 'D': return CUDA_R_64F;
    case 'C': return CUDA_C_32F;
    case 'Z': return CUDA_C_64F;
    default: return std::nullopt;
  }
}

}  // namespace

const LibraryArgument* LibraryCall::argument(std::string_view name) const {
  const auto found =
      std::ranges::find(arguments, name, [](const LibraryArgument& each) { return each.parameter.name; });
  return found != arguments.end() ? &*found : nullptr;
}

const Matrix* LibraryCall::matrix(std::string_view name) const {
  const auto found = std::ranges::find(matrices, name, &Matrix::name);
  return found != matrices.end() ? &*found : nullptr;
}

std::vector<Matrix> matrices_of(const LibraryCall& call, const LibrarySignature& signature) {
  const auto value = [&](std::string_view name) {
    const LibraryArgument* argument = call.argument(name);
    return argument != nullptr ? argument->value : 0;
  };
  const auto extent = [&](std::string_view name) {
    constexpr int64_t kLeft = 0;
    return value(name != "side" ? name : value("side") == kLeft ? "m" : "n");
  };
  const bool is_strided = contains(call.function, "Strided");
  std::vector<Matrix> matrices;
  for (const MatrixParameter& described : signature.matrices) {
    const std::string name(described.name);
    Matrix matrix{name, extent(described.rows), extent(described.columns), value("ld" + lower_case(name))};
    matrix.is_transposed = value(described.operation) != 0;
    if (matrix.is_transposed) std::swap(matrix.rows, matrix.columns);
    const LibraryArgument* type = call.argument(name + "type");
    matrix.type = type != nullptr ? std::optional(static_cast<int>(type->value)) : type_in_name(call);
    if (is_strided || !contains(call.function, "Batched")) matrix.memory = call.argument(name)->memory;
    if (is_strided) matrix.batch_count = value("batchCount");
    matrix.batch_stride = value("stride" + name);
    matrices.push_back(std::move(matrix));
  }
  return matrices;
}

}  // namespace cudaguard
