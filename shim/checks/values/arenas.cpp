#include "checks/values/arenas.h"

#include <map>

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

}  // namespace

void note_declared_pointer(const Allocation& memory, uintptr_t pointer, ValueType type) {
  constexpr size_t kMostRemembered = 1 << 14;
  const Locked<DeclaredByAllocation> all;
  if (all->size() == kMostRemembered) all->erase(all->begin());
  DeclaredPointers& known = (*all)[memory.address];
  if (known.first == 0 || known.allocated != memory.allocated) known = {memory.allocated, pointer, type};
  known.has_other_places = known.has_other_places || pointer != known.first;
  known.has_other_types = known.has_other_types || type != known.type;
}

bool is_arena(const Allocation& memory) {
  const Locked<DeclaredByAllocation> all;
  const auto found = all->find(memory.address);
  if (found == all->end()) return false;
  const DeclaredPointers& known = found->second;
  return known.allocated == memory.allocated && known.has_other_places && known.has_other_types;
}

}  // namespace cudaguard
