#include "rules/wording.h"

#include <array>

#include "stack/names.h"
#include "support/peek.h"

namespace cudaguard {

std::string kernel_text(const std::string& symbol) {
  return symbol.empty() ? "a kernel" : text("`{}`", short_name(symbol));
}

void add_full_name(Finding& finding, const std::string& symbol) {
  constexpr size_t kLongest = 400;
  const std::string name = parse_symbol(symbol).name;
  if (name != short_name(symbol)) finding.detail("name", shortened(name, kLongest));
}

std::string stream_text(CUstream stream) {
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return "the default stream";
  return stream == CU_STREAM_PER_THREAD ? "a thread's default stream" : text("stream {:#x}", address_of(stream));
}

std::string allocation_text(const Allocation& allocation) {
  constexpr std::array kKinds{"a device allocation",    "a managed allocation",   "a stream-ordered allocation",
                              "a mapped range",         "an imported allocation", "a pinned host allocation",
                              "a registered host range"};
  return text("{} of {}", kKinds.at(static_cast<size_t>(allocation.kind)), bytes_text(allocation.size));
}

std::string position_text(uintptr_t address, const Allocation& allocation) {
  if (address == allocation.address) return text("the start of {}", allocation_text(allocation));
  return text("{} into {}", counted(address - allocation.address, "byte"), allocation_text(allocation));
}

void add_site(Finding& finding, const char* label, const SiteUsage& site) {
  finding.detail(label, text("{} in {}, from", binary_units(site.bytes), counted(site.count, "allocation")), site.site);
}

void add_history(Finding& finding, const Allocation& allocation) {
  finding.history("allocated at", allocation.allocated_at).history("freed at", allocation.freed_at);
  if (allocation.freed_with_context) finding.note("it was freed along with its context, as cudaDeviceReset does");
}

}  // namespace cudaguard
