#include "checks/races/products.h"

#include <algorithm>

#include "checks/races/uses.h"
#include "libraries/calls/evidence.h"
#include "libraries/calls/lt_descriptors.h"
#include "libraries/rules/wording.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct LatestProduct {
  std::optional<Sequence> began;
  Product product;
  bool is_on_one_stream = false;
};

struct DescriptorsByFunction {
  std::unordered_map<const LibraryFunction*, LtDescriptors> readers;
};

// Of a batch whose matrices are interleaved or the same, the first stands for all.
void append_matrix(const Matrix& matrix, uintptr_t address, AccessKind kind, std::vector<MemoryUse>& uses) {
  const uint64_t bytes = bytes_of_type(matrix.type.value_or(-1));
  const int64_t line = matrix.is_row_major ? matrix.columns : matrix.rows;
  const int64_t lines = matrix.is_row_major ? matrix.rows : matrix.columns;
  const int64_t pitch = matrix.leading_dimension;
  if (bytes == 0 || line <= 0 || lines <= 0 || pitch < line) return;
  const bool is_stacked =
      matrix.batch_count > 1 && matrix.batch_stride % pitch == 0 && matrix.batch_stride / pitch >= lines;
  const Operand operand{address, true, pitch * bytes,
                        static_cast<uint64_t>(is_stacked ? matrix.batch_stride / pitch : 0)};
  const Transfer extent{operand, std::nullopt, line * bytes, static_cast<uint64_t>(lines),
                        static_cast<uint64_t>(is_stacked ? matrix.batch_count : 1)};
  const size_t before = uses.size();
  append_side(extent, operand, kind, uses);
  if (uses.size() != before && uses.back().addresses.end > uses.back().buffer.end()) uses.pop_back();
}

void append_plain_product(const RawLibraryCall& raw, std::vector<MemoryUse>& uses) {
  const LibraryCall call = read_library_values(raw);
  for (const Matrix& matrix : call.matrices) {
    if (!matrix.memory) continue;
    append_matrix(matrix, call.argument(matrix.name)->value, matrix.name == "C" ? AccessKind::write : AccessKind::read,
                  uses);
  }
}

// C is left out, since it is read only if beta is not zero.
void append_lt_product(const RawLibraryCall& raw, std::vector<MemoryUse>& uses) {
  const std::vector<LibraryParameter>& parameters = raw.function->signature.parameters;
  const auto position = [&](std::string_view name) {
    return std::ranges::find(parameters, name, &LibraryParameter::name) - parameters.begin();
  };
  const LtDescriptors& descriptors =
      per_thread<DescriptorsByFunction>().readers.try_emplace(raw.function, *raw.function).first->second;
  if (!descriptors.fills_whole_result(raw.words.at(position("computeDesc")))) return;
  for (const std::string_view name : {"D", "A", "B"}) {
    const uintptr_t layout = raw.words.at(position(name) + 1);
    const std::optional<Matrix> matrix = descriptors.matrix(layout, name);
    if (!matrix || descriptors.is_planar(layout)) return;
    // A batch of results with no stride is given as arrays of pointers.
    if (name == "D" && matrix->batch_count > 1 && matrix->batch_stride == 0) return;
    append_matrix(*matrix, raw.words.at(position(name)), name == "D" ? AccessKind::write : AccessKind::read, uses);
  }
}

}  // namespace

void note_launch_of_product(const Ordering::Added& launch) {
  if (current_library_call == nullptr || !current_library_call->function->is_product) return;
  LatestProduct& latest = per_thread<LatestProduct>();
  const bool is_first = latest.began != current_library_call->began;
  const bool is_on_one_stream =
      is_first || (latest.is_on_one_stream && latest.product.tick.stream == launch.tick.stream);
  const StreamWork work{StreamWork::Kind::product, launch.work.stack, launch.work.stream,
                        launch.work.stream_created_at};
  latest = {current_library_call->began, {launch.tick, work}, is_on_one_stream};
}

std::optional<Product> launched_product(const RawLibraryCall& call) {
  const LatestProduct& latest = per_thread<LatestProduct>();
  return latest.began == call.began && latest.is_on_one_stream ? std::optional(latest.product) : std::nullopt;
}

void append_uses(const RawLibraryCall& product, std::vector<MemoryUse>& uses) {
  product.function->signature.matrices.empty() ? append_lt_product(product, uses) : append_plain_product(product, uses);
}

}  // namespace cudaguard
