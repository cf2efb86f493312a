#include "checks/values/untyped.h"

#include <map>
#include <span>

#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct UntypedBuffer {
  std::shared_ptr<const Plan> writer;  // the latest work that had it
  Sequence allocated = 0;
  uint64_t copied_from = UINT64_MAX;  // this and the next: the hull of all that copies have written
  uint64_t copied_to = 0;
};

struct UntypedBuffers : std::map<uintptr_t, UntypedBuffer> {};

}  // namespace

void remember_untyped_buffers(const std::shared_ptr<const Plan>& plan) {
  constexpr size_t kMostRemembered = 1 << 14;
  if (plan->kind == Plan::Kind::to_host) return;
  // A copy writes only to its first.
  for (const ValueBuffer& buffer :
       std::span(plan->buffers.data(), plan->kernel != nullptr ? plan->buffers.size() : 1)) {
    if ((buffer.format != FloatFormat::none && !buffer.is_cut_short) || buffer.memory.layout.type != 0) continue;
    const Locked<UntypedBuffers> all;
    const auto source = plan->kind == Plan::Kind::copy ? all->find(plan->buffers.back().memory.address) : all->end();
    auto writer = plan;
    if (source != all->end() && source->second.writer->kind == Plan::Kind::from_host) {
      auto passed_on = std::make_shared<Plan>(*source->second.writer);
      passed_on->buffers = {buffer};
      writer = std::move(passed_on);
    }
    if (all->size() == kMostRemembered) all->erase(all->begin());
    UntypedBuffer& known = (*all)[buffer.memory.address];
    if (known.allocated != buffer.memory.allocated) known = {nullptr, buffer.memory.allocated};
    known.writer = std::move(writer);
    if (plan->kernel != nullptr) continue;
    known.copied_from = std::min(known.copied_from, buffer.offset);
    known.copied_to = std::max(known.copied_to, buffer.offset + plan->bytes);
  }
}

std::vector<std::shared_ptr<const Plan>> take_late_scans_before(const Plan& plan) {
  std::vector<std::shared_ptr<const Plan>> scans;
  for (const ValueBuffer& buffer : plan.buffers) {
    if (!buffer.is_scanned || buffer.format == FloatFormat::none || buffer.memory.layout.type != 0) continue;
    const auto known = Locked<UntypedBuffers>()->extract(buffer.memory.address);
    if (!known) continue;
    auto late = std::make_shared<Plan>(*known.mapped().writer);
    if (late->kind == Plan::Kind::from_host) {
      late->buffers.front().offset = known.mapped().copied_from;
      late->bytes = known.mapped().copied_to - known.mapped().copied_from;
    }
    late->is_late = true;
    late->is_tuned = false;
    for (ValueBuffer& each : late->buffers) {
      each.is_scanned = each.memory.allocated == buffer.memory.allocated;
      if (!each.is_scanned) continue;
      each.format = buffer.format;
      each.memory.size = buffer.memory.size;
    }
    if (late->scanned_count() != 0) scans.push_back(std::move(late));
  }
  return scans;
}

}  // namespace cudaguard
