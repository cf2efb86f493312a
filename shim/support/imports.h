// The one way to send the calls that loaded objects make of a function to a hook, with no export of ours.
#pragma once

#include <atomic>
#include <memory>

#include "support/dynamic_tables.h"

namespace cudaguard {

using Objects = std::span<const DynamicTables>;

// `hook_for` gives zero to leave an import alone. Our own imports always are.
void patch_imports(Objects importers, const std::function<uintptr_t(const DynamicTables::Import&)>& hook_for);

// The objects that are loaded now. Opening each waits for another thread that is loading it, and keeps it loaded.
class HeldObjects {
 public:
  HeldObjects();
  [[nodiscard]] Objects all() const { return tables_; }

 private:
  std::vector<std::unique_ptr<void, int (*)(void*)>> handles_;
  std::vector<DynamicTables> tables_;
};

// Those that came since the last call with this counter; they are last in the list.
inline Objects newly_loaded(Objects all, uint64_t loads, std::atomic<uint64_t>& loads_handled) {
  return all.last(std::min<size_t>(loads - loads_handled.exchange(loads), all.size()));
}

struct Redirection {
  const char* name;
  uintptr_t hook;
  std::atomic<uintptr_t>* real;  // set before the hook can be called
};

// In all that is loaded now. Waits for the loader's lock.
void redirect_imports(std::span<const Redirection> redirections);

}  // namespace cudaguard
