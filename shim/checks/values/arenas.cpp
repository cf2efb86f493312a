#include "checks/values/arenas.h"

#include <map>

#include "calls/launches.h"
#include "state/skipped.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct DeclaredPointers {
  Sequence allocated = 0;
  uintptr_t first = 0;
  ValueType type;
  bool has_other_places = false;
  bool has_other_types = false;
};

struct DeclaredByAllocation : std::map<uintptr_t, DeclaredPointers> {};

void note_declared_pointer(const Allocation& memory, uintptr_t pointer, ValueType type) {
  constexpr size_t kMostRemembered = 1 << 14;
  const Locked<DeclaredByAllocation> all;
  if (all->size() == kMostRemembered) all->erase(all->begin());
  DeclaredPointers& known = (*all)[memory.address];
  if (known.first == 0 || known.allocated != memory.allocated) known = {memory.allocated, pointer, type};
  known.has_other_places = known.has_other_places || pointer != known.first || type.may_have_parts;
  known.has_other_types = known.has_other_types || type != known.type;
}

bool is_arena(const Allocation& memory) {
  const Locked<DeclaredByAllocation> all;
  const auto found = all->find(memory.address);
  if (found == all->end()) return false;
  const DeclaredPointers& known = found->second;
  return known.allocated == memory.allocated && known.has_other_places && known.has_other_types;
}

}  // namespace

void set_arenas_aside(Plan& plan, const KernelTraits& traits, const Launch& launch) {
  for (const PointerWord& word : pointers_in(launch)) {
    if (word.block && word.parameter)
      note_declared_pointer(*word.block, word.address, declared_type(*launch.kernel, traits, *word.parameter));
  }
  for (ValueBuffer& buffer : plan.buffers) {
    if (!is_arena(buffer.memory)) continue;
    if (buffer.format != FloatFormat::none)
      count_skipped("allocations that hold several types were not scanned for NaN");
    buffer.format = FloatFormat::none;
    buffer.integer_bytes = 0;
    buffer.is_opaque = buffer.is_arena = true;
  }
}

}  // namespace cudaguard
