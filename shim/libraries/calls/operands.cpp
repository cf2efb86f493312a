#include "libraries/calls/operands.h"

#include <algorithm>
#include <unordered_map>

#include "libraries/calls/evidence.h"
#include "libraries/calls/lt_descriptors.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct DescriptorsByFunction {
  std::unordered_map<const LibraryFunction*, LtDescriptors> readers;
};

std::vector<ProductOperand> plain_operands_of(const RawLibraryCall& raw) {
  const LibraryCall call = read_library_values(raw);
  std::vector<ProductOperand> operands;
  for (const Matrix& matrix : call.matrices) {
    if (matrix.memory) operands.emplace_back(matrix, call.argument(matrix.name)->value, matrix.name == "C");
  }
  return operands;
}

// C is left out, since it is read only if beta is not zero.
std::vector<ProductOperand> lt_operands_of(const RawLibraryCall& raw) {
  const std::vector<LibraryParameter>& parameters = raw.function->signature.parameters;
  const auto position = [&](std::string_view name) {
    return std::ranges::find(parameters, name, &LibraryParameter::name) - parameters.begin();
  };
  const LtDescriptors& descriptors =
      per_thread<DescriptorsByFunction>().readers.try_emplace(raw.function, *raw.function).first->second;
  if (!descriptors.fills_whole_result(raw.words.at(position("computeDesc")))) return {};
  std::vector<ProductOperand> operands;
  for (const std::string_view name : {"D", "A", "B"}) {
    const uintptr_t layout = raw.words.at(position(name) + 1);
    const std::optional<Matrix> matrix = descriptors.matrix(layout, name);
    if (!matrix || descriptors.is_planar(layout)) break;
    // A batch of results with no stride is given as arrays of pointers.
    if (name == "D" && matrix->batch_count > 1 && matrix->batch_stride == 0) break;
    operands.emplace_back(*matrix, raw.words.at(position(name)), name == "D");
  }
  return operands;
}

}  // namespace

std::vector<ProductOperand> operands_of(const RawLibraryCall& product) {
  return product.function->signature.matrices.empty() ? lt_operands_of(product) : plain_operands_of(product);
}

}  // namespace cudaguard
