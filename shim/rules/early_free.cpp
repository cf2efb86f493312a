#include "rules/early_free.h"

#include "rules/wording.h"
#include "support/address.h"

namespace cudaguard {
namespace {

const char* call_of(const Allocation& block) {
  if (block.freed_on != nullptr) return "cudaFreeAsync";
  return block.kind == MemoryKind::mapped ? "cuMemUnmap" : "cudaFree";
}

std::string user_text(const EarlyFree& free) { return actor_text(free.user, free.is_in_graph); }

Finding& add_fix(Finding& finding, const EarlyFree& free) {
  if (free.user.kernel != nullptr) name_kernel(finding, free.user.kernel->symbol);
  if (free.block.freed_on != nullptr) {
    return finding
        .note("the free was on {}, and that work on {}", stream_text(free.block.freed_on), stream_text(free.stream))
        .help("free it on the stream that uses it last, or have the freeing stream wait for an event from that one");
  }
  if (free.block.kind == MemoryKind::mapped)
    return finding.note("cuMemUnmap does not wait for the GPU").help("synchronise that stream before unmapping");
  return finding
      .note("cudaFree waits for the GPU only if the memory came from cudaMalloc, and not from cudaMallocAsync")
      .help("free it with cudaFreeAsync on the stream that uses it last, or synchronise that stream first");
}

}  // namespace

Finding freed_too_early(const EarlyFree& free) {
  Finding finding(Rule::race_freed, "{} gives back {} while {} may still use it", call_of(free.block),
                  allocation_text(free.block), user_text(free));
  finding.at = free.block.freed_at;
  finding.cause = text("early free {}", address_of(free.block.freed_at));
  finding.detail("earlier", text("{} on {}", user_text(free), stream_text(free.stream)), free.user.stack)
      .history("allocated at", free.block.allocated_at)
      .value("allocation_bytes", free.block.size);
  return add_fix(finding, free);
}

Finding fault_in_freed_memory(const EarlyFree& free, bool is_certain) {
  Finding finding(Rule::fault_illegal_address, "{} {}made an illegal memory access: {} had freed {} that it uses",
                  user_text(free), is_certain ? "" : "probably ", call_of(free.block), allocation_text(free.block));
  finding.at = free.user.stack;
  finding.at_label = free.user.kernel != nullptr ? "launched at" : "queued at";
  add_history(finding, free.block);
  return add_fix(finding, free);
}

}  // namespace cudaguard
