#include "rules/wording.h"

#include <array>

#include "stack/names.h"

namespace cudaguard {

std::string kernel_text(const std::string& symbol) {
  return symbol.empty() ? "a kernel" : text("`{}`", short_name(symbol));
}

std::string long_kernel_name(const std::string& symbol) {
  constexpr size_t kLongest = 400;
  return shortened(parse_symbol(symbol).name, kLongest);
}

void name_kernel(Finding& finding, const std::string& symbol) {
  finding.kernel = parse_symbol(symbol).name;
  if (finding.kernel != short_name(symbol)) finding.detail("name", long_kernel_name(symbol));
}

void add_shape_values(Finding& finding, const LaunchShape& shape) {
  finding.value("grid", shape.grid).value("block", shape.block).value("dynamic_shared", shape.dynamic_shared);
  if (shape.cluster != Dimensions{}) finding.value("cluster", shape.cluster);
}

std::string actor_text(const Actor& actor, bool is_in_graph) {
  constexpr std::array kActors{"", "a copy", "a memset", "cudaMallocAsync", "cudaFreeAsync", "a cuBLAS product"};
  return text("{}{}",
              actor.kernel != nullptr ? kernel_text(actor.kernel->symbol) : kActors.at(static_cast<size_t>(actor.kind)),
              is_in_graph ? " in a graph" : "");
}

std::string stream_text(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return "the default stream";
  return stream == CU_STREAM_PER_THREAD ? "a thread's default stream" : text("stream {:#x}", address_of(stream));
}

std::string allocation_text(const Allocation& allocation) {
  constexpr std::array kKinds{
      "a device allocation",    "a managed allocation",     "a stream-ordered allocation", "a mapped range",
      "an imported allocation", "a pinned host allocation", "a registered host range",     "a tensor"};
  const char* kind =
      allocation.is_pinned_tensor ? "a pinned host tensor" : kKinds.at(static_cast<size_t>(allocation.kind));
  return text("{} of {}", kind, bytes_text(allocation.size));
}

std::string position_text(uintptr_t address, const Allocation& allocation) {
  if (address == allocation.address) return text("the start of {}", allocation_text(allocation));
  return text("{} into {}", counted(address - allocation.address, "byte"), allocation_text(allocation));
}

void add_site(Finding& finding, const char* label, const Holding& site) {
  finding.detail(
      label,
      text("{} in {}, from", binary_units(site.bytes), counted(site.count, site.is_tensors ? "tensor" : "allocation")),
      site.site);
  finding.details.back().bytes = site.bytes;
}

void add_history(Finding& finding, const Allocation& allocation) {
  finding.value("allocation_address", text("{:#x}", allocation.address)).value("allocation_bytes", allocation.size);
  finding.history("allocated at", allocation.allocated_at).history("freed at", allocation.freed_at);
  if (allocation.freed_with_context) finding.note("it was freed along with its context, as cudaDeviceReset does");
}

}  // namespace cudaguard
