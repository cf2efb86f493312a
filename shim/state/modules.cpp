#include "state/modules.h"

#include <map>
#include <set>
#include <unordered_map>

#include "frameworks/table.h"
#include "options/checkers.h"
#include "record/tables.h"
#include "record/threads.h"
#include "support/address.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct Lookup {
  const void* module;
  std::string symbol;
  bool is_library_kernel;
};

struct Functions : std::map<const void*, Handle> {};

constinit std::atomic<uint64_t> lookups_made{0};

struct Modules {
  std::unordered_map<const void*, Module> modules;
  std::unordered_map<CUfunction, Lookup> lookups;
  std::unordered_map<CUfunction, const Kernel*> by_handle;
  std::set<Kernel> kernels;
  std::vector<const Kernel*> numbered{nullptr};
};

std::atomic<unsigned> handle_generation{1};

struct RecentKernels {
  struct Entry {
    CUfunction handle;
    unsigned generation;
    const Kernel* kernel;
  };
  std::array<Entry, 509> entries;  // spares a launch the registry's lock
};

const Kernel* resolve(CUfunction pointer) {
  KernelHandle handle{pointer};
  std::string symbol;
  {
    const Locked<Modules> registry;
    if (const auto known = registry->by_handle.find(pointer); known != registry->by_handle.end()) return known->second;
    if (const auto lookup = registry->lookups.find(pointer); lookup != registry->lookups.end()) {
      symbol = lookup->second.symbol;
      handle.is_library_kernel = lookup->second.is_library_kernel;
    }
  }
  // The queries load the kernel, which may wait for ever.
  if (is_on(Checker::hangs))
    flight::store(flight::this_threads_record().slot().stack, number_of(capture_history_stack()));
  if (symbol.empty()) symbol = query_symbol(handle);
  Kernel kernel{std::move(symbol), query_parameters(handle), handle.is_library_kernel};
  kernel.is_plain = is_plain_kernel(kernel.symbol);
  const Locked<Modules> registry;
  kernel.number = registry->numbered.size();
  const auto [kept, is_new] = registry->kernels.insert(std::move(kernel));
  if (is_new) {
    registry->numbered.push_back(&*kept);
    flight::add_row(flight::TableKind::kernel, flight::KernelRow{kept->number, flight::add_text(kept->symbol)});
  }
  return registry->by_handle[pointer] = &*kept;
}

}  // namespace

void record_module(const void* handle, Module module) { Locked<Modules>()->modules[handle] = std::move(module); }

std::optional<Module> find_module(const void* handle) {
  const Locked<Modules> registry;
  const auto found = registry->modules.find(handle);
  return found != registry->modules.end() ? std::optional(found->second) : std::nullopt;
}

void record_unload(const void* module) {
  {
    const Locked<Modules> registry;
    registry->modules.erase(module);
    std::erase_if(registry->lookups, [&](const auto& entry) { return entry.second.module == module; });
  }
  forget_kernel_handles();
}

uint64_t lookup_count() { return lookups_made.load(std::memory_order_relaxed); }

void record_lookup(KernelHandle handle, const void* module, std::string symbol) {
  const Locked<Modules> registry;
  lookups_made++;
  const auto known = registry->by_handle.find(handle.pointer);
  if (known != registry->by_handle.end() && known->second->symbol != symbol) {
    registry->by_handle.erase(known);
    handle_generation++;
  }
  registry->lookups[handle.pointer] = {module, std::move(symbol), handle.is_library_kernel};
}

void record_function_of(CUfunction function, CUkernel kernel) {
  const Locked<Modules> registry;
  const auto found = registry->lookups.find(reinterpret_cast<CUfunction>(kernel));
  if (found != registry->lookups.end())
    registry->lookups[function] = {found->second.module, found->second.symbol, false};
}

const Kernel& kernel_of(CUfunction handle) {
  auto& entries = per_thread<RecentKernels>().entries;
  auto& entry = entries.at(address_of(handle) % entries.size());
  const unsigned generation = handle_generation.load(std::memory_order_acquire);
  if (entry.handle != handle || entry.generation != generation) entry = {handle, generation, resolve(handle)};
  return *entry.kernel;
}

const Kernel* kernel_numbered(uint32_t number) { return Locked<Modules>()->numbered.at(number); }

std::vector<Code> code_beside(const Kernel& kernel) {
  const Locked<Modules> registry;
  for (const auto& [handle, lookup] : registry->lookups) {
    const auto module =
        lookup.symbol == kernel.symbol ? registry->modules.find(lookup.module) : registry->modules.end();
    if (module != registry->modules.end()) return module->second.contents;
  }
  return {};
}

std::vector<uintptr_t> images_with(const Kernel& kernel) {
  const Locked<Modules> registry;
  std::vector<uintptr_t> images;
  for (const auto& [handle, lookup] : registry->lookups) {
    // A handle that is not resolved may have been launched before the handles were last forgotten.
    const auto resolved = registry->by_handle.find(handle);
    if (resolved != registry->by_handle.end() ? resolved->second != &kernel : lookup.symbol != kernel.symbol) continue;
    const auto module = registry->modules.find(lookup.module);
    images.push_back(module != registry->modules.end() ? module->second.image : 0);
  }
  return images;
}

std::optional<uintptr_t> only_image_with(const Kernel& kernel) {
  const std::vector<uintptr_t> images = images_with(kernel);
  if (images.empty() || std::ranges::count(images, images.front()) != std::ssize(images)) return std::nullopt;
  return images.front();
}

void record_function(const Handle& function) { (*Locked<Functions>())[function.pointer] = function; }

std::optional<Handle> find_function(CUfunction function) {
  const Locked<Functions> functions;
  const auto found = functions->find(function);
  return found != functions->end() ? std::optional(found->second) : std::nullopt;
}

void forget_kernel_handles() {
  Locked<Modules>()->by_handle.clear();
  handle_generation++;
}

}  // namespace cudaguard
