#pragma once

// One fill or check of one zone.
#include <vector>

#include "checks/zones/evidence.h"
#include "checks/zones/kernels.h"

namespace cudaguard {

struct Task {
  Zone zone;
  Allocation buffer;
  Writer writer{};
  bool may_be_reused = false;  // a tensor, whose pool could hand its place out before the check has run

  [[nodiscard]] bool overlaps(uintptr_t begin, uintptr_t end) const {
    return zone.begin < end && begin < zone.begin + zone.size;
  }
};

void add_red_zones(std::vector<Task>& tasks, const Allocation& buffer, ZoneAction action, Writer writer = {});

// False once its memory has gone back to the driver, or to another tensor.
bool is_still_guarded(const Task& task);

std::vector<Zone> zones_of(std::span<const Task> tasks);

// Takes in what a finished job did, and adds what it found.
void collect(const ZoneKernels& kernels, ZoneKernels::Slot slot, std::span<const Task> tasks,
             std::vector<Damage>& found);

constexpr std::string_view kChecksNotRun = "checks of red zones could not run, since the GPU was full or had faulted";

// Does them on the guard's own stream, and says whether it could. Nothing may be using their memory.
bool run_now(CUcontext context, std::span<const Task> tasks, std::vector<Damage>& found);

}  // namespace cudaguard
