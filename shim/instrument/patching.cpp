#include "instrument/patching.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "gpu/driver.h"
#include "instrument/cubin_lines.h"
#include "instrument/graph_modules.h"
#include "instrument/measures.h"
#include "instrument/profilers.h"
#include "options/options.h"
#include "report/sink.h"
#include "state/call.h"
#include "state/cupti_subscription.h"
#include "state/ranges.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct DriversRange {
  uint64_t past = 0;

  [[nodiscard]] uint64_t end() const { return past; }
};

struct Loaded {
  std::map<CUcontext, std::shared_ptr<ProbeSet>> probes;
  std::map<CUmodule, std::shared_ptr<const std::string>> cubins;
  size_t bytes_without_lines = 0;
  std::set<CUmodule> patched_for_now;
  std::set<CUmodule> patched_for_good;
  std::map<uint64_t, DriversRange> drivers_own;
};

std::atomic<const Sanitizer*> library{nullptr};
RESET_BY_FORK std::atomic<bool> any_patch{false};
RESET_BY_FORK std::atomic<CUcontext> patched_context{nullptr};
// An instance that is made while a patch is on can run under it, so only those that were there before count.
RESET_BY_FORK std::atomic<bool> any_patch_on_fragile{false};
constinit thread_local Subject* next_launch = nullptr;
constinit thread_local std::span<Subject> next_replay{};

void warn_unchecked(std::string_view why) {
  static std::atomic<bool> has_warned{false};
  if (has_warned.exchange(true)) return;
  warn(text("kernels' reads and writes are not checked, nor their races: {}", why));
}

bool is_patched(CUmodule module) {
  const Locked<Loaded> loaded;
  return loaded->patched_for_now.contains(module) || loaded->patched_for_good.contains(module);
}

bool is_launch_of(const Subject& target, const sanitizer::LaunchData& launch) {
  return target.kernel->symbol.empty() || (launch.symbol != nullptr && target.kernel->symbol == launch.symbol);
}

void give_job(Subject& target, const sanitizer::LaunchData& launch) {
  library.load()->give_job(launch, target.job);
  target.module = launch.module;
  target.launches++;
}

void on_launch(const sanitizer::LaunchData& launch) {
  if (!any_patch.load(std::memory_order_relaxed) || !is_patched(launch.module)) return;
  if (next_launch != nullptr && !this_thread.busy && is_launch_of(*next_launch, launch))
    return give_job(*std::exchange(next_launch, nullptr), launch);
  library.load()->give_job(launch, 0);
}

// Several targets that fit take a node each. A node may still have the job of an earlier replay.
void on_node(const sanitizer::NodeData& node) {
  const sanitizer::LaunchData& launch = node.launch;
  if (node.type != CU_GRAPH_NODE_TYPE_KERNEL || !is_patched(launch.module)) return;
  Subject* target = nullptr;
  for (Subject& each : next_replay) {
    if (each.takes_one_node && each.launches != 0) continue;
    const bool fits = !each.kernel->symbol.empty() && is_launch_of(each, launch) &&
                      std::ranges::count(each.candidates, launch.module) != 0 &&
                      std::ranges::equal(each.shape.grid, launch.grid) &&
                      std::ranges::equal(each.shape.block, launch.block);
    if (fits && (target == nullptr || each.launches < target->launches)) target = &each;
  }
  if (target != nullptr) return give_job(*target, launch);
  library.load()->give_job(launch, 0);
}

// A framework loads hundreds of large modules, and a probe reads the code of none of those.
bool has_room_for_code(size_t bytes) {
  constexpr size_t kLargest = 1 << 20;
  constexpr size_t kMostInAll = 64 << 20;
  if (bytes > kLargest || std::ranges::none_of(probe_kinds(), &ProbeKind::reads_code)) return false;
  return (Locked<Loaded>()->bytes_without_lines += bytes) <= kMostInAll;
}

void on_module(uint32_t event, const sanitizer::ModuleData& data) {
  if (event == sanitizer::kModuleUnloads) {
    forget_graph_module(data.module);
    const Locked<Loaded> loaded;
    loaded->cubins.erase(data.module);
    loaded->patched_for_now.erase(data.module);
    loaded->patched_for_good.erase(data.module);
  } else if (data.cubin != nullptr) {
    const std::string_view cubin(data.cubin, data.cubin_bytes);
    if (has_line_table(cubin) || has_room_for_code(cubin.size()))
      Locked<Loaded>()->cubins[data.module] = std::make_shared<const std::string>(cubin);
    record_habits_in(cubin);
  }
}

void on_memory(uint32_t event, const sanitizer::MemoryData& data) {
  if (event == sanitizer::kMemoryFreed) {
    Locked<Loaded>()->drivers_own.erase(data.address);
  } else if ((data.flags & sanitizer::MemoryData::kDriversOwn) != 0) {
    Locked<Loaded>()->drivers_own[data.address] = {data.address + data.bytes};
  }
}

void on_context_end(CUcontext context) {
  for (CUmodule module : graph_modules(context)) forget_graph_module(module);
  const Locked<Loaded> loaded;
  loaded->probes.erase(context);
  if (patched_context.compare_exchange_strong(context, nullptr)) loaded->patched_for_now.clear();
}

void on_event(void* /*unused*/, sanitizer::Domain domain, uint32_t event, const void* data) {
  using namespace sanitizer;
  if (domain == Domain::launch) return on_launch(*static_cast<const LaunchData*>(data));
  if (domain == Domain::runtime_calls) return tell_cupti_listener(event, data);
  guarded([&] {
    if (domain == Domain::graphs) return on_node(*static_cast<const NodeData*>(data));
    if (event == kModuleLoaded || event == kModuleUnloads) on_module(event, *static_cast<const ModuleData*>(data));
    if (event == kMemoryAllocated || event == kMemoryFreed) on_memory(event, *static_cast<const MemoryData*>(data));
    if (event == kContextEnds) on_context_end(static_cast<const ContextData*>(data)->context);
  });
}

bool is_needed(const ProbeKind& kind, std::optional<Author> in_graphs, const Subject* launch) {
  if (kind.patches_launch == nullptr) return true;
  return in_graphs ? kind.patches_graphs_of(*in_graphs) : launch != nullptr && kind.patches_launch(*launch);
}

}  // namespace

void start_sanitizer() {
  if (static std::atomic<bool> has_tried{false}; has_tried.exchange(true)) return;
  std::unique_ptr<Sanitizer> opened = Sanitizer::open();
  if (!opened) {
    return warn_unchecked(
        "NVIDIA's libsanitizer-public.so is not on the library path, under CUDA_HOME or among Python's packages; "
        "pip install 'cudaguard[full]' brings it");
  }
  give_up_cupti();
  if (is_under_nsight() || !opened->subscribe(on_event))
    return warn_unchecked("a profiler, a debugger or compute-sanitizer has the GPU; run without it");
  library = opened.release();
  stand_in_for_cupti([] { return library.load()->follow_runtime_calls(); });
  note_profilers_are_shut_out();
}

bool has_sanitizer() { return library.load(std::memory_order_relaxed) != nullptr; }

std::shared_ptr<ProbeSet> probes_of(CUcontext context) {
  if (const Locked<Loaded> loaded; loaded->probes.contains(context)) return loaded->probes[context];
  std::shared_ptr<ProbeSet> probe;
  const auto load = [&](const ProbeKind* kind) { return library.load()->load_patches(kind->patch_code, context); };
  if (!std::ranges::all_of(probe_kinds(), load)) {
    warn_unchecked(
        "the patches could not be loaded; they need driver 580, a Sanitizer library from 12.9 on, and sm_75 or later");
  } else if (probe = ProbeSet::create(); !probe) {
    warn_unchecked("there is no room for the 2 MiB that the check needs on the GPU");
  }
  return Locked<Loaded>()->probes[context] = probe;
}

CUmodule module_of(CUfunction function, const Kernel& kernel) {
  static const DriverFunction<PFN_cuFuncGetModule_v11000> function_module("cuFuncGetModule");
  static const DriverFunction<PFN_cuFuncLoad_v12040> load("cuFuncLoad");
  const RelaxedCapture relaxed;
  if (kernel.is_library_kernel && !driver().kernel_function(&function, reinterpret_cast<CUkernel>(function)))
    return nullptr;
  load(function);
  CUmodule module = nullptr;
  return function_module(&module, function) ? module : nullptr;
}

void locate_code(Subject& target, bool always) {
  if (!is_patched(target.module)) return;  // it may have been unloaded since it ran
  if (const Locked<Loaded> loaded; loaded->cubins.contains(target.module)) target.cubin = loaded->cubins[target.module];
  if (target.cubin || always) target.code = library.load()->code_of(target.module, target.kernel->symbol);
}

void aim_at_next_launch(Subject& target) { next_launch = &target; }

void aim_at_next_replay(std::span<Subject> targets) { next_replay = targets; }

void stop_aiming() {
  next_launch = nullptr;
  next_replay = {};
}

bool add_patch(CUcontext context, CUmodule module, const Subject* launch) {
  const Sanitizer& sanitizer = *library;
  const bool was_patched = is_patched(module);
  const std::optional<Author> in_graphs = author_in_graphs(module);
  std::vector<sanitizer::Patch> patches;
  for (const ProbeKind* kind : probe_kinds()) {
    if (!is_needed(*kind, in_graphs, launch)) continue;
    for (const sanitizer::Patch& patch : kind->patches) {
      std::erase_if(patches, [&](const sanitizer::Patch& each) { return each.instruction == patch.instruction; });
      patches.push_back(patch);
    }
  }
  if (!was_patched && !sanitizer.patch(module, patches)) {
    sanitizer.unpatch(module);
    return false;
  }
  patched_context = context;
  if (was_patched) return true;
  if (is_fragile(module)) any_patch_on_fragile = true;
  const bool stays = options().access == AccessChecks::all && !in_graphs;
  if (!any_patch.exchange(true)) sanitizer.follow_nodes(true);
  const Locked<Loaded> loaded;
  (stays ? loaded->patched_for_good : loaded->patched_for_now).insert(module);
  return true;
}

void remove_patches() {
  const std::set<CUmodule> modules = Locked<Loaded>()->patched_for_now;
  for (CUmodule module : modules) library.load()->unpatch(module);
  Locked<Loaded>()->patched_for_now.clear();
  patched_context = nullptr;
  any_patch_on_fragile = false;
  const bool any_left = !Locked<Loaded>()->patched_for_good.empty();
  if (any_patch.exchange(any_left) && !any_left) library.load()->follow_nodes(false);
}

bool has_patches_to_remove() { return !Locked<Loaded>()->patched_for_now.empty(); }

bool stays_patched(CUmodule module) { return Locked<Loaded>()->patched_for_good.contains(module); }

CUcontext patched_in() { return patched_context; }

bool would_endanger_graphs(CUmodule module) { return is_fragile(module) && !is_patched(module); }

bool patches_endanger_graphs() { return any_patch_on_fragile && has_patches_to_remove(); }

bool is_drivers_own(uintptr_t address) { return range_holding(Locked<Loaded>()->drivers_own, address) != nullptr; }

}  // namespace cudaguard
