#include "diagnose/framework_slack.h"

#include "frameworks/table.h"
#include "stack/origin.h"
#include "state/skipped.h"
#include "support/rounding.h"

namespace cudaguard {
namespace {

constexpr uint64_t kPoolRounding = 512;

bool is_frameworks_own(const Stack* launch) {
  const Framework* launcher = framework_in(calling_file(launch));
  return launcher != nullptr && !launcher->is_nvidias && !launcher->launches_users_kernels;
}

// Where the program called the framework. A tensor's stack has no native frames if it has Python's.
std::pair<std::string, int> calling_line(const Stack* stack) {
  if (!stack->python.empty()) return {std::string(stack->python.front().file), stack->python.front().line};
  for (const Frame& frame : call_path(stack).frames) {
    if (!is_framework(frame.object)) return {frame.file, frame.line};
  }
  return {};
}

}  // namespace

bool stays_in_frameworks_slack(const Allocation& buffer, uintptr_t first, uintptr_t end, const Stack* launch) {
  const uint64_t rounded = round_up(buffer.size, kPoolRounding);
  if (buffer.kind != MemoryKind::tensor || first < buffer.address || end > buffer.address + rounded) return false;
  if (buffer.allocated_at == nullptr || !is_frameworks_own(launch)) return false;
  const auto line = calling_line(launch);
  if (line.second == 0 || line != calling_line(buffer.allocated_at)) return false;
  count_skipped("overruns were a framework's own, and stayed in the slack of a tensor that the same call made");
  return true;
}

}  // namespace cudaguard
