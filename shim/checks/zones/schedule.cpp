#include "checks/zones/schedule.h"

#include <algorithm>
#include <list>
#include <map>
#include <utility>

#include "checks/zones/damage.h"
#include "checks/zones/guarded_memory.h"
#include "state/quarantine.h"
#include "state/skipped.h"

namespace cudaguard {
namespace {

constexpr size_t kMostIdleLanes = 256;

struct Job {
  std::optional<ZoneKernels::Slot> slot;  // none while the host runs it
  std::vector<Task> tasks;
  bool is_queued = false;
};

struct Lane {
  std::shared_ptr<StreamRecord> stream;
  std::shared_ptr<ZoneKernels> kernels;
  std::vector<Task> postponed{};
  Sequence postponed_at = 0;
  std::list<Job> jobs{};

  [[nodiscard]] CUcontext context() const { return stream->identity().context; }
};

struct Lanes : std::map<const StreamRecord*, std::shared_ptr<Lane>> {
  static constexpr LockRank kRank = LockRank::zone_lanes;
};

// Null if the context has no kernels of ours.
std::shared_ptr<Lane> lane_of(Lanes& lanes, StreamRecord& stream) {
  if (const auto known = lanes.find(&stream); known != lanes.end()) return known->second;
  const auto kernels = zone_kernels(stream.identity().context);
  if (!kernels) return nullptr;
  // A stream that was destroyed with no wait is never known to be idle.
  if (lanes.size() > kMostIdleLanes) {
    std::erase_if(
        lanes, [](const auto& entry) { return entry.second->stream.use_count() == 1 && entry.second->jobs.empty(); });
  }
  return lanes[&stream] = std::make_shared<Lane>(Lane{stream.shared_from_this(), kernels});
}

std::vector<Task> take_postponed(Lane& lane) {
  std::vector<Task> tasks = std::exchange(lane.postponed, {});
  std::erase_if(tasks, [](const Task& task) { return !is_still_guarded(task); });
  return tasks;
}

// The tasks of one job run at once, so a zone that is both checked and filled gets one repair.
void merge_fills(std::vector<Task>& tasks, const std::vector<Task>& fills) {
  const size_t checks = tasks.size();
  for (const Task& fill : fills) {
    const std::span earlier(tasks.data(), checks);
    const auto same = std::ranges::find(earlier, fill.zone.begin, [](const Task& task) { return task.zone.begin; });
    if (same == earlier.end()) {
      tasks.push_back(fill);
    } else if (same->zone.action == ZoneAction::check) {
      same->zone.action = ZoneAction::repair;
    }
  }
}

template <class Test>
const Task* find_task(std::span<const Task> tasks, const Test& test) {
  const auto found = std::ranges::find_if(tasks, test);
  return found != tasks.end() ? &*found : nullptr;
}

// Another stream's launch may have run before this check, if its own check has yet to be heard of.
Writer rival_of(const Damage& damage, const Lanes& lanes, const Lane& own) {
  const auto is_rival = [&](const Task& task) {
    return task.buffer.allocated == damage.buffer.allocated && task.writer.stack != nullptr &&
           task.writer.kernel != damage.writer.kernel;
  };
  for (const auto& [stream, lane] : lanes) {
    if (lane.get() == &own) continue;
    for (const Job& job : lane->jobs) {
      if (const Task* task = find_task(job.tasks, is_rival)) return task->writer;
    }
    if (const Task* task = find_task(lane->postponed, is_rival)) return task->writer;
  }
  return {};
}

bool is_front_finished(const Lane& lane) {
  return !lane.jobs.empty() && lane.jobs.front().is_queued && lane.kernels->is_finished(*lane.jobs.front().slot);
}

std::vector<Damage> collect_finished(Lanes& lanes) {
  std::vector<Damage> found;
  std::vector<std::pair<Lane*, size_t>> done;
  // All are read before any is dropped, so that rivals are still there to be found.
  for (const auto& [stream, lane] : lanes) {
    if (!is_front_finished(*lane)) continue;
    const size_t before = found.size();
    size_t count = 0;
    for (auto job = lane->jobs.begin();
         job != lane->jobs.end() && job->is_queued && lane->kernels->is_finished(*job->slot); ++job, ++count)
      collect(*lane->kernels, *job->slot, job->tasks, found);
    for (Damage& damage : std::span(found).subspan(before)) damage.rival = rival_of(damage, lanes, *lane);
    done.emplace_back(lane.get(), count);
  }
  for (auto [lane, count] : done) {
    for (; count > 0; count--, lane->jobs.pop_front()) lane->kernels->give_back(*lane->jobs.front().slot);
  }
  return found;
}

void run_lane(Lane& lane, bool is_ending) {
  std::list<Job>::iterator job;
  {
    const Locked<Lanes> lanes;
    // Asked under the same lock that takes the tasks: another thread may have added some for work that has yet to run.
    const bool is_idle = lane.stream->is_retired(lane.postponed_at);
    if (!is_idle && !is_ending) return;
    job = lane.jobs.insert(lane.jobs.end(), {std::nullopt, take_postponed(lane)});
    if (!is_idle) {
      std::erase_if(job->tasks, [](const Task& task) {
        return task.zone.action == ZoneAction::fill || !is_armed(task.buffer) || task.zone.pattern == Pattern::freed;
      });
    }
    for (Task& task : job->tasks) task.may_be_reused = task.buffer.kind == MemoryKind::tensor;
  }
  std::vector<Damage> found;
  if (!run_now(lane.context(), job->tasks, found)) count_skipped(kChecksNotRun);
  {
    const Locked<Lanes> lanes;
    for (Damage& damage : found) damage.rival = rival_of(damage, *lanes, lane);
    lane.jobs.erase(job);
  }
  report_damage(found);
}

}  // namespace

void postpone(StreamRecord& stream, std::vector<Task> tasks) {
  const Locked<Lanes> lanes;
  const auto lane = lane_of(*lanes, stream);
  if (!lane) return;
  std::ranges::move(tasks, std::back_inserter(lane->postponed));
  lane->postponed_at = next_sequence();
  // Frees with no launch between them leave tasks whose blocks have long gone.
  if (lane->postponed.size() > 4 * kQuarantineBlocks) lane->postponed = take_postponed(*lane);
}

bool queue_before_launch(StreamRecord& stream, const std::vector<Task>& fills) {
  std::shared_ptr<Lane> lane;
  std::vector<std::list<Job>::iterator> jobs;
  bool is_whole = true;
  {
    const Locked<Lanes> lanes;
    if (fills.empty() && !lanes->contains(&stream)) return true;
    if (!(lane = lane_of(*lanes, stream))) return false;
    std::vector<Task> tasks = take_postponed(*lane);
    merge_fills(tasks, fills);
    for (auto rest = std::span(tasks); !rest.empty() && is_whole;) {
      const auto batch = rest.first(std::min<size_t>(rest.size(), kZonesInJob));
      rest = rest.subspan(batch.size());
      const auto slot = lane->kernels->take_slot();
      is_whole = slot.has_value();
      if (is_whole) jobs.push_back(lane->jobs.insert(lane->jobs.end(), {slot, {batch.begin(), batch.end()}}));
    }
  }
  if (!is_whole) count_skipped("checks of red zones found no room on the GPU");
  for (const auto& job : jobs) {
    const bool is_queued = lane->kernels->queue(*job->slot, zones_of(job->tasks), stream.identity().handle);
    is_whole = is_whole && is_queued;
    const Locked<Lanes> lanes;
    job->is_queued = is_queued;
    for (const Task& task : job->tasks) {
      if (is_queued && task.zone.action == ZoneAction::fill && task.zone.pattern == Pattern::freed)
        record_freed_fill(task.buffer, &stream);
    }
    if (is_queued) continue;
    lane->kernels->give_back(*job->slot);
    lane->jobs.erase(job);
  }
  return is_whole;
}

void run_postponed(CUcontext ending) {
  report_finished_jobs();
  std::vector<std::shared_ptr<Lane>> due;
  {
    const Locked<Lanes> lanes;
    std::erase_if(*lanes, [](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->postponed.empty() && entry.second->jobs.empty();
    });
    for (const auto& [stream, lane] : *lanes) {
      const bool is_idle = stream->is_retired(lane->postponed_at);
      if (!lane->postponed.empty() && (is_idle || lane->context() == ending)) due.push_back(lane);
    }
  }
  for (const auto& lane : due) run_lane(*lane, lane->context() == ending);
}

void report_finished_jobs() {
  const std::vector<Damage> found = collect_finished(*Locked<Lanes>());
  if (!found.empty()) report_damage(found);
}

void drop_postponed_tasks(uintptr_t begin, uintptr_t end) {
  const Locked<Lanes> lanes;
  for (const auto& [stream, lane] : *lanes)
    std::erase_if(lane->postponed, [&](const Task& task) { return task.overlaps(begin, end); });
}

bool has_postponed_check(uintptr_t begin, uintptr_t end) {
  return std::ranges::any_of(*Locked<Lanes>(), [&](const auto& entry) {
    return find_task(entry.second->postponed,
                     [&](const Task& task) { return task.writer.stack != nullptr && task.overlaps(begin, end); });
  });
}

bool has_unfinished_job(uintptr_t begin, uintptr_t end, const StreamRecord* behind) {
  return std::ranges::any_of(*Locked<Lanes>(), [&](const auto& entry) {
    return std::ranges::any_of(entry.second->jobs, [&](const Job& job) {
      if (job.is_queued && (entry.first == behind || entry.second->kernels->is_finished(*job.slot))) return false;
      return find_task(job.tasks, [&](const Task& task) { return task.overlaps(begin, end); }) != nullptr;
    });
  });
}

void forget_schedule(CUcontext context) {
  std::erase_if(*Locked<Lanes>(), [&](const auto& entry) { return entry.second->context() == context; });
}

}  // namespace cudaguard
