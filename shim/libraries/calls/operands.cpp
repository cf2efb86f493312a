#include "libraries/calls/operands.h"

#include <algorithm>
#include <unordered_map>

#include "libraries/calls/evidence.h"
#include "libraries/calls/lt_descriptors.h"
#include "support/address.h"
#include "support/hash.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

size_t position_of(std::string_view name, const LibraryFunction& function) {
  const std::vector<LibraryParameter>& parameters = function.signature.parameters;
  return std::ranges::find(parameters, name, &LibraryParameter::name) - parameters.begin();
}

ProductOperand operand_at(uintptr_t address, const Matrix& matrix, bool is_result) {
  const auto [line_length, lines] =
      matrix.is_row_major ? std::pair(matrix.columns, matrix.rows) : std::pair(matrix.rows, matrix.columns);
  return {address,
          matrix.type.value_or(-1),
          line_length,
          lines,
          matrix.leading_dimension,
          matrix.batch_count,
          matrix.batch_stride,
          is_result};
}

struct PlacedOperand {
  size_t position;  // of its address, among the arguments
  ProductOperand operand;
};

// Reading a call by its parameters' names takes as long as a launch, and a program repeats a few shapes.
struct PlainOperandsByNumbers : std::unordered_map<uint64_t, std::vector<PlacedOperand>> {};

uint64_t hash_of_numbers(const RawLibraryCall& raw) {
  uint64_t hash = address_of(raw.function);
  const uint64_t* word = raw.words.data();
  const bool has_wide_sizes = raw.function->symbol.ends_with("_64");
  for (const LibraryParameter& parameter : raw.function->signature.parameters) {
    const uint64_t value = value_of(parameter.kind, *word++, has_wide_sizes);
    if (parameter.kind >= ParameterKind::size) hash = mix_hash(hash, value);
  }
  return hash;
}

std::vector<PlacedOperand> read_plain_operands(const RawLibraryCall& raw) {
  std::vector<PlacedOperand> operands;
  for (const Matrix& matrix : read_library_values(raw).matrices) {
    if (matrix.memory)
      operands.push_back({position_of(matrix.name, *raw.function), operand_at(0, matrix, matrix.name == "C")});
  }
  return operands;
}

void add_plain_operands(const RawLibraryCall& raw, std::vector<ProductOperand>& operands) {
  constexpr size_t kMostShapes = 1024;
  auto& known = per_thread<PlainOperandsByNumbers>();
  if (known.size() == kMostShapes) known.clear();
  const uint64_t numbers = hash_of_numbers(raw);
  auto found = known.find(numbers);
  if (found == known.end()) found = known.emplace(numbers, read_plain_operands(raw)).first;
  for (const auto& [position, operand] : found->second) operands.emplace_back(operand).address = raw.words.at(position);
}

// C is left out, since it is read only if beta is not zero.
struct LtReader {
  LtDescriptors descriptors;
  size_t description;
  std::array<size_t, 3> matrices;  // the result is first, and each is followed by its layout

  explicit LtReader(const LibraryFunction& function)
      : descriptors(function),
        description(position_of("computeDesc", function)),
        matrices{position_of("D", function), position_of("A", function), position_of("B", function)} {}
};

struct LtReaders : std::unordered_map<const LibraryFunction*, LtReader> {};

void add_lt_operands(const RawLibraryCall& raw, std::vector<ProductOperand>& operands) {
  const LtReader& reader = per_thread<LtReaders>().try_emplace(raw.function, *raw.function).first->second;
  if (!reader.descriptors.fills_whole_result(raw.words.at(reader.description))) return;
  for (const size_t position : reader.matrices) {
    const bool is_result = position == reader.matrices.front();
    const uintptr_t layout = raw.words.at(position + 1);
    const std::optional<Matrix> matrix = reader.descriptors.matrix(layout, "");
    if (!matrix || reader.descriptors.is_planar(layout)) return;
    // A batch of results with no stride is given as arrays of pointers.
    if (is_result && matrix->batch_count > 1 && matrix->batch_stride == 0) return;
    operands.push_back(operand_at(raw.words.at(position), *matrix, is_result));
  }
}

}  // namespace

std::vector<ProductOperand> operands_of(const RawLibraryCall& product) {
  std::vector<ProductOperand> operands;
  operands.reserve(3);
  (product.function->signature.matrices.empty() ? add_lt_operands : add_plain_operands)(product, operands);
  return operands;
}

}  // namespace cudaguard
