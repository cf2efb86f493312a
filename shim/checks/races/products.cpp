#include "checks/races/products.h"

#include "checks/races/uses.h"
#include "libraries/calls/operands.h"
#include "libraries/rules/wording.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct LatestProduct {
  std::optional<Sequence> began;
  Product product;
  bool is_on_one_stream = false;
};

// Of a batch whose matrices are interleaved or the same, the first stands for all.
void append_matrix(const ProductOperand& matrix, std::vector<MemoryUse>& uses) {
  const uint64_t bytes = bytes_of_type(matrix.type);
  const int64_t line = matrix.line_length;
  const int64_t lines = matrix.lines;
  const int64_t pitch = matrix.pitch;
  if (bytes == 0 || line <= 0 || lines <= 0 || pitch < line) return;
  const bool is_stacked =
      matrix.batch_count > 1 && matrix.batch_stride % pitch == 0 && matrix.batch_stride / pitch >= lines;
  const Operand operand{matrix.address, true, pitch * bytes,
                        static_cast<uint64_t>(is_stacked ? matrix.batch_stride / pitch : 0)};
  const Transfer extent{operand, std::nullopt, line * bytes, static_cast<uint64_t>(lines),
                        static_cast<uint64_t>(is_stacked ? matrix.batch_count : 1)};
  const size_t before = uses.size();
  append_side(extent, operand, matrix.is_result ? AccessKind::write : AccessKind::read, uses);
  if (uses.size() != before && uses.back().addresses.end > uses.back().buffer.end()) uses.pop_back();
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
  for (const ProductOperand& operand : operands_of(product)) append_matrix(operand, uses);
}

}  // namespace cudaguard
