#include "instrument/early_uses.h"

#include "gpu/fatbin.h"
#include "gpu/machine_code.h"
#include "instrument/measures.h"

namespace cudaguard {
namespace {

bool may_follow_a_wait(const MachineCode& code, uint64_t at) {
  constexpr uint64_t kSharedAtomic = 0x18C;
  constexpr uint64_t kSharedSwap = 0x18D;
  constexpr uint64_t kMbarrier = 0x1A7;
  constexpr uint64_t kClusterBarrier = 0x1C7;
  constexpr std::array kOperations{MachineCode::kWaitForPrevious & 0x1FF,
                                   MachineCode::kBarrier & 0x1FF,
                                   MachineCode::kWarpSync & 0x1FF,
                                   MachineCode::kSharedLoad,
                                   MachineCode::kIndirectBranch,
                                   kSharedAtomic,
                                   kSharedSwap,
                                   kMbarrier,
                                   kClusterBarrier};
  return code.is_call(at) || std::ranges::count(kOperations, code.operation(at)) != 0;
}

// No thread that is in the code before this offset can have waited, or have heard from one that has.
uint64_t end_of_unwaited_code(const MachineCode& code) {
  uint64_t end = 0;
  while (end < code.bytes.size() && !may_follow_a_wait(code, end)) end += MachineCode::kBytes;
  // Later code may jump back, so whatever it can reach is later too.
  for (uint64_t past = code.bytes.size() / MachineCode::kBytes * MachineCode::kBytes; past > end;
       past -= MachineCode::kBytes) {
    if (const uint64_t at = past - MachineCode::kBytes; code.is_branch(at)) end = std::min(end, code.target(at));
  }
  return end;
}

}  // namespace

bool may_use_buffers_early(const Subject& launch) {
  return (launch.shape.overlaps_previous || launch.is_in_graph()) && launch.cubin &&
         launch.arguments.author != Author::library && habits_of(*launch.kernel).may_wait_for_previous;
}

std::vector<const Allocation*> buffers_used_early(const Subject& launch,
                                                  std::span<const InstructionTrace> instructions) {
  const std::vector<Code> contents = image_contents(reader_of(*launch.cubin), 0);
  // A crowded table may have dropped an instruction.
  const bool is_crowded = std::ranges::count(instructions, 0U, &InstructionTrace::id) < kInstructionSlots / 2;
  if (contents.empty() || is_crowded) return {};
  const uint64_t end =
      end_of_unwaited_code({code_in(*launch.cubin, launch.kernel->symbol), contents.front().architecture});
  std::vector<const Allocation*> early;
  for (const Allocation& buffer : launch.buffers) early.push_back(&buffer);
  for (const InstructionTrace& each : instructions) {
    if (each.id == 0 || launch.offset_of(each.id) < end) continue;
    if (each.home == kManyHomes) return {};
    std::erase(early, launch.buffer_at_home(each.home));
  }
  return early;
}

}  // namespace cudaguard
