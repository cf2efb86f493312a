#include "checks/zones/tasks.h"

#include "checks/zones/guarded_memory.h"
#include "gpu/driver.h"
#include "state/quarantine.h"
#include "state/streams.h"
#include "state/tensors.h"

namespace cudaguard {

void add_red_zones(std::vector<Task>& tasks, const Allocation& buffer, ZoneAction action, Writer writer) {
  for (const Zone& zone : red_zones(buffer, action)) {
    if (zone.size != 0) tasks.push_back({zone, buffer, writer});
  }
}

bool is_still_guarded(const Task& task) {
  const Allocation& buffer = task.buffer;
  const auto is_same = [&](const std::optional<Allocation>& now) { return now && now->allocated == buffer.allocated; };
  if (buffer.kind == MemoryKind::tensor) return is_same(tensor_at(buffer.address));
  if (is_same(live_allocation_at(buffer.address))) return true;
  const auto held = quarantined_at(buffer.address);
  const bool needs_fill = task.zone.pattern == Pattern::freed && task.zone.action != ZoneAction::fill;
  return held && is_same(held->allocation) && (!needs_fill || held->is_filled || held->filled_on != nullptr);
}

std::vector<Zone> zones_of(std::span<const Task> tasks) {
  std::vector<Zone> zones;
  zones.reserve(tasks.size());
  for (const Task& task : tasks) zones.push_back(task.zone);
  return zones;
}

void collect(const ZoneKernels& kernels, ZoneKernels::Slot slot, std::span<const Task> tasks,
             std::vector<Damage>& found) {
  for (size_t index = 0; const Task& task : tasks) {
    const Zone& zone = task.zone;
    if (zone.action == ZoneAction::fill && zone.pattern == Pattern::freed) record_freed_fill(task.buffer, nullptr);
    const ZoneChange change = kernels.change(slot, index++);
    if (change.end == 0 || (task.may_be_reused && !is_still_guarded(task))) continue;
    found.push_back(
        {task.buffer, zone, zone.begin + zone.size - change.start_to_size, zone.begin + change.end - 1, task.writer});
  }
}

bool run_now(CUcontext context, std::span<const Task> tasks, std::vector<Damage>& found) {
  if (tasks.empty()) return true;
  const auto kernels = zone_kernels(context);
  if (!kernels) return false;
  const InContext in(context);
  while (!tasks.empty()) {
    const auto job = tasks.first(std::min<size_t>(tasks.size(), kZonesInJob));
    tasks = tasks.subspan(job.size());
    const auto slot = kernels->take_slot();
    if (!slot || !kernels->run_now(*slot, zones_of(job), [&] { return any_stream_may_be_held_up(context); }))
      return false;
    collect(*kernels, *slot, job, found);
    kernels->give_back(*slot);
  }
  return true;
}

}  // namespace cudaguard
