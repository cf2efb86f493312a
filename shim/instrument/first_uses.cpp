#include "instrument/first_uses.h"

#include <map>

#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct FirstUses {
  std::shared_ptr<const std::string> cubin;
  std::map<uint32_t, uint32_t> offset_by_place;
};

}  // namespace

bool needs_first_uses(const Subject& launch) {
  return launch.cubin && launch.arguments.author < Author::framework && !launch.is_in_graph() &&
         Locked<FirstUses>(launch.kernel->slots)->cubin != launch.cubin;
}

void keep_first_uses(const Subject& launch, std::span<const InstructionTrace> instructions) {
  FirstUses uses{launch.cubin, {}};
  for (const InstructionTrace& each : instructions) {
    const Allocation* home = launch.buffer_at_home(each.home);
    if (home == nullptr || !launch.has_instruction(each.id)) continue;
    for (const PointerArgument& argument : launch.arguments.pointers) {
      if (argument.buffer.allocated != home->allocated) continue;
      uint32_t& first = uses.offset_by_place.try_emplace(argument.place, ~0U).first->second;
      first = std::min(first, launch.offset_of(each.id));
    }
  }
  *Locked<FirstUses>(launch.kernel->slots) = std::move(uses);
}

std::vector<KernelLine> lines_of_first_use(const Kernel& kernel, uint32_t place) {
  const FirstUses uses = *Locked<FirstUses>(kernel.slots);
  const auto found = uses.offset_by_place.find(place);
  if (found == uses.offset_by_place.end()) return {};
  return lines_at(*uses.cubin, kernel.symbol, found->second);
}

}  // namespace cudaguard
