#include "diagnose/early_frees.h"

#include <algorithm>
#include <thread>

#include "calls/streams.h"
#include "rules/argument_types.h"
#include "stack/origin.h"
#include "state/allocations.h"
#include "state/graphs.h"
#include "state/streams.h"
#include "support/clock.h"

namespace cudaguard {
namespace {

struct Use {
  uintptr_t pointer;
  Actor user;
};

// Words inside a struct may be stale.
std::vector<Use> uses_in(const Work& work) {
  using Kind = StreamWork::Kind;
  std::vector<Use> uses;
  if (work.kind == WorkKind::launch) {
    for (const Argument& argument : typed_arguments(work)) {
      if (argument.size == sizeof(void*) && !argument.is_number())
        uses.push_back({argument.value.value_or(0), {Kind::launch, work.stack, work.kernel}});
    }
  } else if (work.graph) {
    for (const Graph::BufferUse& use : work.graph->buffers) {
      const Work& node = work.graph->kernels[use.kernel];
      if (!arguments_may_be_edited(node)) uses.push_back({use.pointer, {Kind::launch, work.stack, node.kernel}});
    }
  } else {
    const Actor user{work.kind == WorkKind::memset ? Kind::memset : Kind::copy, work.stack};
    work.for_each_possible_address([&](uintptr_t word) { uses.push_back({word, user}); });
  }
  return uses;
}

// A free in a stream's order may never have been reached.
bool has_taken_effect(const Allocation& freed) {
  return freed.is_freed_at_once() || std::ranges::any_of(stream_records(), [&](const auto& stream) {
           return stream->identity().handle == freed.freed_on && stream->is_retired(freed.freed);
         });
}

std::optional<Allocation> gone_under(const Use& use, const Work& work, CUstream stream) {
  std::optional<Allocation> freed = allocation_freed_since(use.pointer, work.sequence);
  if (freed && freed->freed_on == stream) return std::nullopt;
  // A kernel's freed arguments are a clue like its others.
  if (!freed && work.launches == 0) freed = freed_allocation_at(use.pointer);
  return freed && has_taken_effect(*freed) ? freed : std::nullopt;
}

// A library may pass its kernel a pointer past its own buffer, and never follow it.
bool leads_to(const Use& use, const Allocation& block) {
  if (use.pointer == block.address) return true;
  return block.holds(use.pointer) &&
         (use.user.kernel == nullptr || nvidia_library(calling_file(use.user.stack)).empty());
}

// It may have told the host that it is done with the block.
bool can_signal_host(const Work& work) {
  return work.launches != 0 && std::ranges::any_of(uses_in(work), [](const Use& use) {
           return live_allocation_at(use.pointer).value_or(Allocation{}).host_can_touch();
         });
}

// The marker of later work comes a moment after that work is queued, if all before it has ended.
bool stays_at(const Markers* markers, uint32_t mark) {
  using namespace std::chrono_literals;
  if (markers == nullptr) return false;
  for (const Time start = now(); markers->started() == mark && now() - start < 20ms;) std::this_thread::yield();
  return markers->started() == mark;
}

bool is_unfinished(const Work& work, const StreamHistory& history, const StreamRecord& stream) {
  if (work.mark != history.started) return work.mark != 0 && static_cast<int32_t>(work.mark - history.started) > 0;
  if (can_signal_host(work) || query_from_outside(stream) != CUDA_ERROR_NOT_READY) return false;
  const Work& last = history.work.back();
  return &work == &last || (last.mark != work.mark && stays_at(stream.markers(), work.mark));
}

}  // namespace

std::optional<EarlyFree> early_free_behind_fault(const StreamHistory& stream) {
  for (const Work& work : stream.work) {
    if (work.mark != stream.started || (stream.ended && work.launches != 0)) continue;
    for (const Use& use : uses_in(work)) {
      if (const auto freed = gone_under(use, work, stream.stream); freed && leads_to(use, *freed))
        return EarlyFree{*freed, use.user, stream.stream, work.graph != nullptr};
    }
  }
  return std::nullopt;
}

std::optional<EarlyFree> unfinished_user_of(const Allocation& block) {
  for (const auto& stream : stream_records()) {
    const StreamHistory history = stream->history();
    // If the last user has ended, so have the others.
    for (auto work = history.work.rbegin(); work != history.work.rend(); ++work) {
      bool is_near = work->graph != nullptr;
      work->for_each_possible_address([&](uintptr_t word) { is_near = is_near || block.holds(word); });
      if (!is_near || work->sequence < block.allocated) continue;
      const std::vector<Use> uses = uses_in(*work);
      const auto use = std::ranges::find_if(uses, [&](const Use& each) { return leads_to(each, block); });
      if (use == uses.end()) continue;
      if (is_unfinished(*work, history, *stream))
        return EarlyFree{block, use->user, history.stream, work->graph != nullptr};
      break;
    }
  }
  return std::nullopt;
}

}  // namespace cudaguard
