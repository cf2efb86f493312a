// Sends the calls that loaded objects make of a function to a hook, with no export of ours that every process would
// get.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

#include "support/dynamic_tables.h"

namespace cudaguard {

// The objects that are loaded now. Opening each waits for another thread that is loading it, and keeps it loaded.
class HeldObjects {
 public:
  HeldObjects();
  [[nodiscard]] std::span<const DynamicTables> all() const { return tables_; }

 private:
  std::vector<std::unique_ptr<void, int (*)(void*)>> handles_;
  std::vector<DynamicTables> tables_;
};

struct Redirection {
  const char* name;
  uintptr_t hook;
  std::atomic<uintptr_t>* real;  // set before the hook can be called
};

// In the objects that are loaded now, but for our own. Waits for the loader's lock.
void redirect_imports(std::span<const Redirection> redirections);

}  // namespace cudaguard
