// What deep mode's kernels do, on the host. The kernels themselves are tested on a GPU only.
#include <cstring>

#include "kernels/zones.h"
#include "simulator/driver/state.h"

namespace simulator {

void run_zone_kernel(const std::string& name, const std::string& arguments) {
  using namespace cudaguard;
  ZoneJob job{};
  std::memcpy(&job, arguments.data(), sizeof job);
  const bool only_looks = name == "cudaguard_find_unwritten";
  for (const Zone& zone : job.zones) {
    // Filling gigabytes would make the simulator commit them.
    if (zone.size == 0 || zone.size > (64 << 20)) continue;
    char* bytes = contents_of(zone.begin, zone.size);
    Damage damage{zone, job.culprit, UINT64_MAX, 0, 0};
    for (uint64_t address = zone.begin; address < zone.begin + zone.size; address++, bytes++) {
      const auto expected = static_cast<char>(static_cast<uint16_t>(zone.pattern) >> (address % 2 * 8));
      if (*bytes == expected) continue;
      damage.first = std::min(damage.first, address);
      damage.last = address;
      if (!only_looks) *bytes = expected;
    }
    if (name == "cudaguard_fill" || (damage.last == 0) != only_looks) continue;
    damage.ticket = ++job.log->count;
    job.log->entries[(damage.ticket - 1) % kDamageLogSize] = damage;
  }
}

}  // namespace simulator
