#include "checks/races/races.h"

#include <algorithm>
#include <utility>

#include "calls/launches.h"
#include "checks/races/collective_uses.h"
#include "checks/races/early_starts.h"
#include "checks/races/host_side.h"
#include "checks/races/host_watch.h"
#include "checks/races/instances.h"
#include "checks/races/ordering.h"
#include "checks/races/pinned_pages.h"
#include "checks/races/products.h"
#include "checks/races/rules.h"
#include "checks/races/source_snapshots.h"
#include "checks/races/uses.h"
#include "checks/races/variables.h"
#include "diagnose/failures.h"
#include "gpu/driver.h"
#include "gpu/graph_layout.h"
#include "instrument/footprints.h"
#include "instrument/graphs.h"
#include "instrument/sampling.h"
#include "report/reporter.h"
#include "rules/early_free.h"
#include "state/allocations.h"
#include "state/graphs.h"
#include "state/handles.h"
#include "state/modules.h"
#include "state/skipped.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

using Kind = StreamWork::Kind;

// A synchronous copy from pageable memory returns before it lands only if it is this small.
constexpr uint64_t kMostStagedBytes = 64 << 10;

struct ThreadUses {
  std::vector<MemoryUse> uses;
};

std::vector<MemoryUse>& empty_uses() {
  std::vector<MemoryUse>& uses = per_thread<ThreadUses>().uses;
  uses.clear();
  return uses;
}

// A kernel may use any part of what a descriptor describes, so the other work must touch all of that.
bool may_miss(const RaceSide& side, const RaceSide& other) {
  const ByteRange& described = side.use.addresses;
  return side.use.is_through_descriptor &&
         (other.use.addresses.begin > described.begin || other.use.addresses.end < described.end);
}

// A library orders its own set-up in ways that cannot be seen, and its user could change nothing about it.
void report_race(const Race& race) {
  if (may_miss(race.earlier, race.later) || may_miss(race.later, race.earlier)) return;
  const auto is_librarys = [](const RaceSide& side) { return author_of(side.work.stack) == Author::library; };
  const bool is_set_up = race.earlier.work.kind == Kind::copy || race.earlier.work.kind == Kind::memset;
  if (is_set_up && is_librarys(race.earlier) && is_librarys(race.later)) return count_skipped(kLibrarysOwnRaces);
  const std::string variable = name_of_variable(race.later.use.buffer);
  if (variable.empty()) return publish(explain_race(race));
  const bool is_programs = !is_librarys(race.earlier) && !is_librarys(race.later);
  if (auto finding = is_programs ? explain_variable_race(race, variable) : std::nullopt) publish(std::move(*finding));
}

void check_early_start(const Ordering::Added& launch, std::span<const MemoryUse> uses) {
  const std::vector<MemoryUse> unwaited = unwaited_uses(launch.work, uses);
  if (unwaited.empty()) return;
  const std::optional<Race> race = Locked<Ordering>()->race_with_previous(launch, unwaited);
  if (race) report_early_start(*race, current_launch_buffers().pointers);
}

bool is_in_known_capture(const Queued& call) { return call.is_captured && call.capture != 0 && call.stream != nullptr; }

void note_captured(const Queued& call, Work work) {
  if (CUgraphNode node = last_captured_node(call.handle)) {
    record_captured_origin(call.capture, node,
                           {std::move(work), call.handle, find_handle(call.handle).value_or(Handle{}).created_at});
  }
}

Work work_of_node(const std::optional<KernelCall>& call) {
  if (!call) return {.stack = capture_history_stack()};
  return work_of(kernel_of(call->function), *call, capture_history_stack(), SIZE_MAX);
}

void act_on(const UseHistory::Conflicts& conflicts) {
  for (const uint64_t site : conflicts.sites_to_measure) ask_to_measure(site);
  if (conflicts.race) report_race(*conflicts.race);
}

Ordering::Added add(StreamRecord& stream, const StreamWork& work, std::span<const MemoryUse> uses) {
  Ordering::Added added = Locked<Ordering>()->add(stream, work, uses);
  act_on(added.conflicts);
  return added;
}

MemoryUse whole(const Allocation& buffer) {
  return {{buffer.address, buffer.end()}, AccessKind::write, Proof::seen, nullptr, buffer};
}

// A check's wait may have ended the work, so what counts is that the program never waited for it.
void judge_free_on_host(const Allocation& block) {
  const UseHistory::Conflicts conflicts = Locked<Ordering>()->add_on_host({Kind::free}, whole(block));
  for (const uint64_t site : conflicts.sites_to_measure) ask_to_measure(site);
  if (!conflicts.race || conflicts.race->earlier.work.kind == Kind::allocation) return;
  const RaceSide& user = conflicts.race->earlier;
  publish(freed_too_early({allocation_freed_since(block.address, block.allocated).value_or(block),
                           {user.actor().kind, user.work.stack, user.actor().kernel},
                           user.work.stream,
                           user.is_replay()}));
}

// The program can ask for this of a buffer, or of its context.
bool always_waits(const Transfer& transfer) {
  static const DriverFunction<PFN_cuCtxGetFlags_v7000> context_flags("cuCtxGetFlags");
  const auto is_asked_of = [](const Operand& side) {
    unsigned is_set = 0;
    return live_allocation_at(side.address) &&
           driver().pointer_attribute(&is_set, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, side.address) && is_set != 0;
  };
  if (unsigned flags = 0; context_flags(&flags) && (flags & CU_CTX_SYNC_MEMOPS) != 0) return true;
  return is_asked_of(transfer.destination) || (transfer.source && is_asked_of(*transfer.source));
}

bool is_between_host_buffers(const Transfer& transfer, const Allocation& to) {
  if (!to.on_host() || !transfer.source) return false;
  const std::optional<Allocation> from = live_allocation_at(transfer.source->address);
  return from ? from->on_host() : host_can_read(transfer.source->address);
}

// What the return of a copy says.
enum class Done { nothing, earlier_work, all };

Done done_after(const Copy& copy) {
  if (copy.returns == Copy::Returns::when_done) return Done::all;
  if (copy.transfers().empty()) return Done::all;  // an array's copy, whose other side may be pageable
  const Transfer& transfer = copy.transfers().front();
  const std::optional<Allocation> to = live_allocation_at(transfer.destination.address);
  if (!to && !transfer.destination.must_be_on_device) return Done::all;
  if (to && copy.single && is_between_host_buffers(transfer, *to)) return Done::all;
  if (copy.returns == Copy::Returns::at_once) return Done::nothing;
  if ((to && to->host_can_touch()) || always_waits(transfer)) return Done::all;
  if (!transfer.source) return Done::nothing;
  const std::optional<Allocation> from = live_allocation_at(transfer.source->address);
  if (from) return from->host_can_touch() ? Done::all : Done::nothing;
  return transfer.span_of(*transfer.source) > kMostStagedBytes ? Done::all : Done::earlier_work;
}

// A copy with another GPU's memory is ordered with all work of both, unless the program gave it a stream.
bool orders_several_gpus(const Copy& copy, std::span<const MemoryUse> uses) {
  if (copy.returns == Copy::Returns::at_once && copy.handle != CU_STREAM_LEGACY) return false;
  return std::ranges::any_of(uses, [&](const MemoryUse& use) {
    const int device = use.buffer.device;
    return !use.buffer.host_can_touch() && device >= 0 && device != copy.stream->identity().device;
  });
}

// The host may learn from this that the stream has come so far.
void note_signal_to_host(const Queued& signal) {
  if (signal.is_captured) return;
  begin_signal_to_host();
  if (signal.runs()) Settling()->settle_stream(*signal.stream);
}

// Another process may record it too, so what it stands for is never known.
bool is_shared_with_processes(CUevent event) {
  const std::optional<Handle> handle = find_handle(event);
  return handle && (handle->flags & CU_EVENT_INTERPROCESS) != 0;
}

}  // namespace

// Another thread may hear from the kernel before this call has returned.
void RaceChecker::before(const Launch& launch) {
  if (launch.kernel != nullptr && launch.runs() && any_host_watch() && may_signal_host(current_launch_buffers()))
    Settling()->settle_stream(*launch.stream);
}

void RaceChecker::after(const Launch& launch, Status status) {
  if (!status.ok() || launch.kernel == nullptr || !(launch.runs() || is_in_known_capture(launch))) return;
  for (CUevent event : events_recorded_by(launch)) Locked<Ordering>()->forget_event(event);
  if (launch.is_captured) return note_captured(launch, work_of_node(launch.call));
  const LaunchBuffers& buffers = current_launch_buffers();
  const bool may_wait = may_wait_for_flag(*launch.kernel, buffers);
  if (may_wait || may_signal_host(buffers)) {
    for (const PointerArgument& each : buffers.pointers) {
      if (each.buffer.on_host()) note_gpu_may_write(each.buffer);
    }
    may_wait ? Settling()->wait_for_unseen(*launch.stream) : Settling()->settle_stream(*launch.stream);
    if (!is_inside_nccl())
      return count_skipped("launches were left out of the search for races, since they may use flags in memory");
  }
  std::vector<MemoryUse>& uses = empty_uses();
  if (!is_inside_nccl()) {
    append_uses(buffers, uses);
    append_variable_uses(*launch.kernel, buffers, launch.stream->identity().context, uses);
  }
  const StreamWork work{Kind::launch, buffers.stack, nullptr, nullptr, launch.kernel, buffers.author, buffers.key.site};
  const Ordering::Added added = add(*launch.stream, work, uses);
  if (launch.call.shape.overlaps_previous) check_early_start(added, uses);
  note_launch_of_product(added);
  note_launch_of_collectives(launch.handle, added);
}

// Its uses count as its last launch's, since the library may have recorded an event after that.
void RaceChecker::after(const RawLibraryCall& call, Status status) {
  if (call.function->library == Library::nccl) {
    for (const auto& [tick, work, uses] : launched_collectives(call, status.ok())) {
      const UseHistory::Conflicts conflicts = Locked<Ordering>()->add_uses(tick, work, uses);
      act_on(conflicts);
    }
  }
  const std::optional<Product> product =
      status.ok() && call.function->is_product ? launched_product(call) : std::nullopt;
  if (!product) return;
  std::vector<MemoryUse>& uses = empty_uses();
  append_uses(call, uses);
  const UseHistory::Conflicts conflicts = Locked<Ordering>()->add_uses(product->tick, product->work, uses);
  act_on(conflicts);
}

void RaceChecker::after(const Copy& copy, Status status) {
  if (!status.ok() || !(copy.runs() || is_in_known_capture(copy))) return;
  if (copy.is_captured) return note_captured(copy, work_of_node({}));
  std::vector<MemoryUse>& uses = empty_uses();
  for (const Transfer& transfer : copy.transfers()) append_uses(transfer, uses);
  note_writes_to_host(uses);
  const Kind kind = copy.single && !copy.single->source ? Kind::memset : Kind::copy;
  if (orders_several_gpus(copy, uses)) return Settling()->settle_all();
  const Done done = done_after(copy);
  if (done == Done::earlier_work) Settling()->settle_stream(*copy.stream);
  const Ordering::Added added =
      add(*copy.stream, {kind, copy.stack != nullptr || uses.empty() ? copy.stack : capture_history_stack()}, uses);
  if (done == Done::all) return Settling()->settle_stream(*copy.stream);
  for (const MemoryUse& use : uses) watch_if_pinned(copy.stream->identity(), added.tick, {added.work, use});
}

void RaceChecker::after(const Allocate& request, Status status) {
  const std::optional<Allocation> block =
      status.ok() && !request.is_captured ? live_allocation_at(request.address()) : std::nullopt;
  if (!block) return;
  keep_last_page_for(*block);
  const MemoryUse use = whole(*block);
  {
    const Locked<Ordering> ordering;
    ordering->forget_memory(use.addresses);
    end_host_watches_near(use.addresses);
  }
  if (request.runs()) add(*request.stream, {Kind::allocation, block->allocated_at}, {&use, 1});
}

void RaceChecker::after(const PlaceManaged& request, Status status) {
  if (status.ok() && request.runs()) add(*request.stream, {Kind::copy}, {});
}

// It may lie in the spare part of a page that is watched.
void RaceChecker::after(const TensorAllocated& event, Status /*status*/) {
  end_host_watches_near({event.tensor.address, event.tensor.end()});
}

void RaceChecker::before(const Free& free) {
  const Locked<Ordering> ordering;
  for (const Allocation& block : free.taken) {
    end_host_watches_near({block.address, block.end()});
    drop_snapshots_in({block.address, block.end()});
  }
}

void RaceChecker::after(const Free& free, Status status) {
  if (!status.ok() || free.is_captured) return;
  for (const Allocation& block : free.taken) {
    const MemoryUse use = whole(block);
    if (free.runs()) {
      add(*free.stream, {Kind::free, capture_history_stack()}, {&use, 1});
    } else if (free.handle == nullptr && block.is_freed_at_once()) {
      judge_free_on_host(block);
    } else {
      Settling()->settle_all();
    }
    Locked<Ordering>()->forget_memory(use.addresses);
  }
}

void RaceChecker::after(const CreateHandle& creation, Status status) {
  if (status.ok() && creation.kind == HandleKind::event && (creation.flags & CU_EVENT_INTERPROCESS) == 0)
    Locked<Ordering>()->add_event(*static_cast<const CUevent*>(creation.result));
}

void RaceChecker::after(const RecordEvent& record, Status status) {
  if (!status.ok()) return;
  if (record.runs() && !is_shared_with_processes(record.event))
    return Locked<Ordering>()->record_event(record.event, *record.stream);
  Locked<Ordering>()->forget_event(record.event);
}

// A stream joins a capture by such a wait, so the call did not yet say so.
void RaceChecker::after(const WaitEvent& wait, Status status) {
  if (status.ok() && wait.runs() && !(any_capture() && capture_of(wait.handle)))
    Settling()->wait_for_event(*wait.stream, wait.event);
}

void RaceChecker::after(const Synchronize& wait, Status status) {
  if (!status.ok()) return;
  if (wait.event != nullptr) return Settling()->settle_event(wait.event);
  if (wait.context != nullptr) return Settling()->settle_context(wait.context);
  if (const auto stream = wait.point.stream.lock()) Settling()->settle_stream(*stream);
}

void RaceChecker::after(const TimeEvents& timing, Status status) {
  if (!status.ok()) return;
  for (CUevent event : {timing.start, timing.end}) Settling()->settle_event(event);
}

void RaceChecker::before(const DestroyHandle& destruction) {
  if (destruction.kind == HandleKind::event) Locked<Ordering>()->forget_event(destruction.pointer);
}

void RaceChecker::before(const OrderContext& /*order*/) { Settling()->settle_all(); }

void RaceChecker::before(const EndContext& /*end*/) {
  Settling()->settle_all();
  forget_variables();
}

void RaceChecker::after(const GetVariable& request, Status status) {
  if (!status.ok() || request.address == nullptr || request.symbol == nullptr) return;
  add_variable(*request.address, request.size != nullptr ? *request.size : 0, request.module, request.symbol,
               current_context());
}

void RaceChecker::after(const UnloadModule& /*unload*/, Status /*status*/) {
  Settling()->settle_all();
  forget_variables();
}

void RaceChecker::before(const HostFunction& function) { note_signal_to_host(function); }

void RaceChecker::after(const HostFunction& function, Status /*status*/) { end_signal_to_host(function); }

void RaceChecker::before(const StreamValue& value) {
  note_signal_to_host(value);
  if (value.runs() && value.action != StreamValue::Action::write) Settling()->wait_for_unseen(*value.stream);
}

void RaceChecker::after(const StreamValue& value, Status /*status*/) { end_signal_to_host(value); }

void RaceChecker::after(const AddNode& node, Status status) {
  if (status.ok()) record_node_origin(node.graph, *node.node, {work_of_node(node.kernel)});
}

void RaceChecker::after(const EditNode& edit, Status status) {
  if (!status.ok()) return;
  if (edit.instance != nullptr) return forget_nodes_of(*instance_record(edit.instance));
  if (edit.kernel) record_edited_origin(edit.node, work_of_node(edit.kernel));
}

void RaceChecker::after(const Instantiate& instantiation, Status status) {
  if (status.ok()) read_instance(*instance_record(*instantiation.instance), instantiation.graph);
}

void RaceChecker::before(const Replay& replay) {
  if (!replay.runs() || is_order_visible(*replay.record)) return;
  begin_signal_to_host();
  Settling()->wait_for_unseen(*replay.stream);
}

// A replay is one piece of work, which touches what its nodes do.
void RaceChecker::after(const Replay& replay, Status status) {
  end_signal_to_host(replay);
  if (!status.ok() || !replay.runs()) return;
  const auto [new_races, early_starts, touches] = judge_replay(*replay.record, current_node_footprints());
  std::ranges::for_each(new_races, report_race);
  for (const auto& [race, pointers] : early_starts) report_early_start(race, pointers);
  if (!touches) return;
  note_writes_to_host(touches->uses);
  LastReplay last = *Locked<LastReplay>(replay.record->slots);
  Locked<Ordering>()->wait(*replay.stream, last.clock);
  const Ordering::Added added = add(*replay.stream, {Kind::replay, replay.stack}, touches->uses);
  last.clock = Locked<Ordering>()->clock_of(*replay.stream);
  *Locked<LastReplay>(replay.record->slots) = std::move(last);
  for (const MemoryUse& use : touches->pinned_sides) {
    // The graph may have outlived the buffer, whose pages are then another's.
    if (buffer_at(use.addresses.begin).value_or(Allocation{}).allocated != use.buffer.allocated) continue;
    watch_if_pinned(replay.stream->identity(), added.tick, {added.work, use});
  }
}

}  // namespace cudaguard
