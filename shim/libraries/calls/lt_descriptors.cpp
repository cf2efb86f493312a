#include "libraries/calls/lt_descriptors.h"

#include "libraries/calls/evidence.h"

namespace cudaguard {
namespace {

constexpr int kComputeType = 0, kTransposeA = 3, kTransposeB = 4, kFillMode = 6;
constexpr int kType = 0, kOrder = 1, kRows = 2, kColumns = 3, kLeadingDimension = 4, kBatchCount = 5, kBatchStride = 6,
              kPlaneOffset = 7;

template <class T>
std::optional<T> ask(auto* getter, uintptr_t descriptor, int attribute) {
  T value{};
  size_t written = 0;
  const bool is_known = getter != nullptr && getter(descriptor, attribute, &value, sizeof value, &written) == 0;
  return is_known ? std::optional(value) : std::nullopt;
}

}  // namespace

LtDescriptors::LtDescriptors(const LibraryFunction& of_library)
    : of_product_(sibling_function<Getter>(of_library, "cublasLtMatmulDescGetAttribute")),
      of_layout_(sibling_function<Getter>(of_library, "cublasLtMatrixLayoutGetAttribute")) {}

std::optional<int> LtDescriptors::compute_type(uintptr_t product) const {
  return ask<int32_t>(of_product_, product, kComputeType);
}

bool LtDescriptors::transposes(uintptr_t product, std::string_view matrix) const {
  if (matrix != "A" && matrix != "B") return false;
  return ask<int32_t>(of_product_, product, matrix == "A" ? kTransposeA : kTransposeB) > 0;
}

bool LtDescriptors::fills_whole_result(uintptr_t product) const {
  constexpr int kFull = 2;
  return ask<int32_t>(of_product_, product, kFillMode) == kFull;
}

std::optional<Matrix> LtDescriptors::matrix(uintptr_t layout, std::string_view name) const {
  constexpr int kRowMajor = 1;
  const auto order = ask<int32_t>(of_layout_, layout, kOrder);
  if (!order || *order > kRowMajor) return std::nullopt;
  const auto number = [&](int attribute) { return ask<int64_t>(of_layout_, layout, attribute).value_or(0); };
  Matrix matrix{std::string(name), number(kRows), number(kColumns), number(kLeadingDimension),
                ask<int32_t>(of_layout_, layout, kType)};
  matrix.is_row_major = order == kRowMajor;
  matrix.batch_count = ask<int32_t>(of_layout_, layout, kBatchCount).value_or(1);
  if (matrix.batch_count > 1) matrix.batch_stride = number(kBatchStride);
  return matrix;
}

bool LtDescriptors::is_planar(uintptr_t layout) const { return ask<int64_t>(of_layout_, layout, kPlaneOffset) != 0; }

}  // namespace cudaguard
