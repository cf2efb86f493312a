#include "checks/arguments/arguments.h"

#include <algorithm>
#include <map>
#include <utility>

#include "calls/launches.h"
#include "checks/arguments/rules.h"
#include "diagnose/early_frees.h"
#include "diagnose/failures.h"
#include "libraries/calls/records.h"
#include "report/reporter.h"
#include "rules/argument_types.h"
#include "rules/capture.h"
#include "rules/early_free.h"
#include "rules/wording.h"
#include "stack/origin.h"
#include "state/addresses.h"
#include "state/allocations.h"
#include "state/graphs.h"
#include "state/tensors.h"
#include "support/address.h"
#include "support/hash.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// Words that are in no allocation and yet did no harm, such as large integers. Judging one takes a system call.
struct HarmlessWords {
  std::array<std::pair<uintptr_t, const Kernel*>, 1024> words;
};

// Telling whose kernel it is takes a walk through every loaded library, and a framework's step would ask each time.
struct LaunchAuthors {
  std::map<std::pair<const Kernel*, const Stack*>, bool> is_user;
};

bool is_users_launch(const Work& launch) {
  const auto [entry, is_new] = per_thread<LaunchAuthors>().is_user.try_emplace({launch.kernel, launch.stack});
  if (is_new) entry->second = is_users_kernel(launch.kernel->symbol, calling_file(launch.stack));
  return entry->second;
}

bool needs_a_look(const PointerWord& pointer, const Kernel* kernel, int device) {
  const uintptr_t word = pointer.address;
  if (!pointer.parameter) return false;
  if (const auto& live = pointer.block) {
    return live->kind == MemoryKind::device && live->device != device && !peers_of(device).contains(live->device);
  }
  if (freed_allocation_at(word)) return true;
  auto& words = per_thread<HarmlessWords>().words;
  return std::exchange(words.at(mix_hash(mix_hash(0, word), address_of(kernel)) % words.size()), {word, kernel}) !=
         std::pair(word, kernel);
}

// The start of one tensor may be the end of the one before. It is meant so if the launch is given that one too.
bool is_meant_as_freed(uintptr_t word, const Allocation& tensor, const Work& launch) {
  const AddressDescription place = describe_address(word);
  if (!place.ends_here || !place.block || tensor.in_graph_pool) return place.freed.has_value();
  bool has_start_too = false;
  launch.for_each_possible_address([&](uintptr_t other) { has_start_too |= place.ends_here->holds(other); });
  return !has_start_too;
}

// Only its very start counts: a pointer with an offset taken off may lead into any neighbour.
void check_freed_tensors(const Work& launch, std::span<const PointerWord> pointers) {
  for (const auto& [place, word, index, tensor, block] : pointers) {
    if (!index || !tensor || tensor->freed == 0 || tensor->address != word || !is_meant_as_freed(word, *tensor, launch))
      continue;
    if (!is_users_launch(launch)) return;
    const Argument argument = typed_arguments(launch)[*index];
    if (argument.is_number()) return;
    Finding finding = bad_argument(launch, freed_clue(argument.name(), word, *tensor, Weight::strong));
    finding.cause = bad_argument_cause(site_of(launch.stack));
    return publish(finding);
  }
}

// A library also passes its kernels pointers that it has worked out, which may lead past its buffers and go unused.
bool came_from_the_program(const Allocation& memory, const Work& launch) {
  bool has_its_start = false;
  launch.for_each_possible_address([&](uintptr_t word) { has_its_start = has_its_start || word == memory.address; });
  const RawLibraryCall* call = current_library_call;
  const size_t named = call != nullptr ? call->function->signature.parameters.size() : 0;
  if (named == 0) return has_its_start;
  return std::ranges::any_of(std::span(call->words).first(named), [&](uint64_t word) { return memory.holds(word); });
}

}  // namespace

// The quarantine keeps such work from faulting.
void ArgumentChecker::after(const Free& free, Status status) {
  for (const Allocation& taken : free.taken) {
    if (!status.ok() || free.handle != nullptr || !taken.is_freed_at_once()) return;
    const std::optional<Allocation> block = allocation_freed_since(taken.address, taken.allocated);
    if (const auto early = block ? unfinished_user_of(*block) : std::nullopt) return publish(freed_too_early(*early));
  }
}

void ArgumentChecker::before(const Replay& replay) {
  if (!replay.watched_tensor_was_freed) return;
  for (const Graph::BufferUse& use : replay.graph->buffers) {
    const Work& launch = replay.graph->kernels[use.kernel];
    const auto freed = use.tensor != 0 ? freed_watched_tensor(use.tensor) : std::nullopt;
    if (!freed || arguments_may_be_edited(launch) || !live_allocation_at(use.pointer)) continue;
    // A storage that is dropped and brought back, as in sharded training, often gets its old place.
    const auto now = tensor_at(use.pointer);
    const bool is_back = now && now->freed == 0 && now->address == freed->address && now->size == freed->size &&
                         now->allocated_at == freed->allocated_at;
    if (is_back || is_in_graph_pool(use.pointer)) continue;
    Finding finding = replay_over_freed(launch, use, *freed);
    finding.at = replay.stack;
    return publish(finding);
  }
}

void ArgumentChecker::before(const Launch& launch) {
  if (!launch.runs() || current_call().is_observed) return;
  const int device = launch.stream->identity().device;
  const Work& work = whole_work(launch);
  if (!work.kernel->is_plain) check_freed_tensors(work, pointers_in(launch));
  const auto is_in_doubt = [&](const PointerWord& each) { return needs_a_look(each, work.kernel, device); };
  if (std::ranges::none_of(pointers_in(launch), is_in_doubt)) return;
  const auto clues = find_clues(work, describe_arguments(work, device), CUDA_ERROR_ILLEGAL_ADDRESS);
  if (clues.empty() || clues[0].weight != Weight::strong) return;
  // Libraries pass a host pointer beside the value that it points to, as cuBLAS does with alpha.
  const std::string caller = calling_file(work.stack);
  if (!clues[0].allocation && is_framework(caller)) return;
  if (!nvidia_library(caller).empty() && !came_from_the_program(*clues[0].allocation, work)) return;
  Finding finding = bad_argument(work, clues[0]);
  finding.cause = bad_argument_cause(site_of(work.stack));
  publish(finding);
}

}  // namespace cudaguard
