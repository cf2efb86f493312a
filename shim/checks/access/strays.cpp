#include "checks/access/strays.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "checks/access/unwritten.h"
#include "diagnose/expected.h"
#include "gpu/driver.h"
#include "instrument/patching.h"
#include "state/addresses.h"
#include "state/allocations.h"
#include "state/quarantine.h"
#include "state/tensors.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

using Fault = BadAccess::Fault;

// How far from a buffer an access may be for distance alone to tie it to that buffer.
constexpr uint64_t kNear = 2 << 20;

constexpr uint64_t kMostReadBack = 1 << 20;

// The device's heap is known to no call of the driver.
RESET_BY_FORK std::atomic<bool> any_heap{false};

uint64_t distance(uintptr_t address, const Allocation& buffer) {
  if (address < buffer.address) return buffer.address - address;
  return address >= buffer.end() ? address - buffer.end() : 0;
}

// Neighbouring mappings and registered ranges are often meant as one buffer.
bool may_adjoin(const Allocation& buffer) {
  return buffer.kind == MemoryKind::mapped || buffer.kind == MemoryKind::registered;
}

// Whether one of these numbers, times an element's size, is in the range.
bool has_offset(std::string_view bytes, int64_t begin, int64_t end) {
  constexpr int64_t kLargestElement = 16;
  for (size_t at = 0; at + sizeof(int32_t) <= bytes.size(); at += sizeof(int32_t)) {
    int32_t number = 0;  // or the low half of a wider one
    std::memcpy(&number, &bytes[at], sizeof number);
    // The high half of a negative one.
    if (number == -1) continue;
    for (int64_t element = 1; element <= kLargestElement; element *= 2) {
      if (number * element >= begin && number * element < end) return true;
    }
  }
  return false;
}

class Judge {
 public:
  Judge(const Subject& launch, const AccessJob& job, bool has_faulted, std::set<uintptr_t> swapped_words = {})
      : launch_(launch), job_(job), has_faulted_(has_faulted), swapped_words_(std::move(swapped_words)) {}

  // `home` is the one buffer that the instruction also used.
  [[nodiscard]] std::optional<BadAccess> judge(const AccessSample& access, const Allocation* home) const {
    const uintptr_t address = access.address;
    if (const Allocation* own = nearest_to(address); own != nullptr && own->holds(address))
      return straddling(access, *own);
    if (is_drivers_own(address) || is_in_graph_pool(address)) return std::nullopt;
    if (launch_.is_in_graph() && !padded_owner(address)) return std::nullopt;
    const AddressDescription place = describe_address(address, launch_.sequence);
    if (place.block && place.block->allocated > launch_.sequence) return std::nullopt;
    if (place.tensor) return in_live(access, home, *place.tensor);
    if (place.block && !is_divided(*place.block)) return in_live(access, home, *place.block);
    if (!place.block && may_be_in_use(place)) return std::nullopt;
    return in_no_buffer(access, home, place);
  }

  // All that the launch stores lands in buffers that nothing leads it to, and it never uses one that lies near.
  [[nodiscard]] std::optional<BadAccess> misplaced_stores(const ProbeResult& result) const {
    const std::vector<AccessSample> strays = strays_in(result);
    if (strays.empty() || launch_.arguments.author >= Author::framework ||
        std::ranges::any_of(launch_.arguments.unexplained, is_among_cuda_memory))
      return std::nullopt;
    if (std::ranges::any_of(launch_.nodes,
                            [](const Work* node) { return node->arguments.size() >= kMostArgumentBytes; }))
      return std::nullopt;
    const Allocation* meant = nullptr;
    const uintptr_t address = strays.front().address;
    for (size_t index = 0; index < launch_.buffers.size(); index++) {
      const auto& [read, written, updated] = result.buffers[index].highest_end;
      if (written != 0 || updated != 0) return std::nullopt;
      const Allocation& buffer = launch_.buffers[index];
      if (read == 0 && distance(address, buffer) <= (meant != nullptr ? distance(address, *meant) : kNear))
        meant = &buffer;
    }
    const auto is_misplaced = [&](const AccessSample& access) {
      const std::optional<Allocation> other = buffer_at(access.address);
      return access.kind != AccessKind::read && other && other->allocated <= launch_.sequence && !may_adjoin(*other) &&
             !launch_.arguments.includes(*other) && !was_given_to_gpu(*other);
    };
    // A pointer with an offset taken off lies somewhere in a neighbour, and is meant for what the stores hit.
    const auto is_its_start = [&](const PointerArgument& each) { return each.pointer == meant->address; };
    if (meant == nullptr || std::ranges::none_of(launch_.arguments.pointers, is_its_start) ||
        !std::ranges::all_of(strays, is_misplaced) || is_in_a_table(*buffer_at(address)) ||
        is_reached_by_offset(*meant, *buffer_at(address)))
      return std::nullopt;
    return BadAccess{Fault::other_buffer, strays.front(), *meant, true, buffer_at(address)};
  }

  // A context that has faulted cannot say what it had mapped, so only an address far from all else is sure to be bad.
  [[nodiscard]] bool is_wild(uintptr_t address) const {
    constexpr uint64_t kFar = uint64_t{1} << 39;
    const auto is_far = [&](const Allocation& each) { return distance(address, each) > kFar; };
    const bool is_apart = !launch_.buffers.empty() && std::ranges::all_of(launch_.buffers, is_far);
    if (launch_.arguments.author >= Author::framework || (address >= kLowestGpuAddress && !is_apart)) return false;
    return !is_among_cuda_memory(address) && !is_drivers_own(address) &&
           !describe_address(address, launch_.sequence).host_can_read;
  }

  [[nodiscard]] std::optional<BadAccess> wrapped(const AccessSample& access) const {
    const auto meant = std::ranges::find_if(
        launch_.buffers, [&](const Allocation& each) { return looks_wrapped(access.address, each); });
    if (meant == launch_.buffers.end() || is_drivers_own(access.address)) return std::nullopt;
    const AddressDescription place = describe_address(access.address, launch_.sequence);
    return place.block || place.host_can_read ? std::nullopt
                                              : std::optional(BadAccess{Fault::out_of_bounds, access, *meant});
  }

  [[nodiscard]] bool is_harmless(const BadAccess& bad) const {
    const uintptr_t end = std::max(bad.access.address + bad.access.bytes, bad.furthest_end);
    return bad.fault == Fault::out_of_bounds &&
           stays_in_frameworks_slack(bad.buffer, bad.access.address, end, launch_.arguments.stack);
  }

 private:
  [[nodiscard]] const Allocation* nearest_to(uintptr_t address) const {
    const auto found = std::ranges::min_element(launch_.buffers, {}, [&](const Allocation& each) {
      return distance(address, each) + (each.holds(address) ? 0 : 1);
    });
    return found != launch_.buffers.end() && distance(address, *found) <= kNear ? &*found : nullptr;
  }

  [[nodiscard]] bool is_pointed_into(const Allocation& range) const {
    return std::ranges::any_of(launch_.arguments.unexplained, [&](uintptr_t word) { return range.holds(word); });
  }

  [[nodiscard]] bool is_in_a_table(const Allocation& buffer) const {
    return std::ranges::any_of(launch_.buffers, [&](const Allocation& each) {
      const std::string bytes = job_.bytes_at(each.address, std::min(each.size, kMostReadBack));
      for (uint64_t word = 0, at = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
        std::memcpy(&word, &bytes[at], sizeof word);
        if (word >= buffer.address && word <= buffer.end()) return true;
      }
      return bytes.empty();
    });
  }

  // A kernel may be given one buffer as a number of elements from another. In a table, -1 is more likely a mistake, so
  // there the number must lead to the buffer's start.
  [[nodiscard]] bool is_reached_by_offset(const Allocation& base, const Allocation& buffer) const {
    const auto begin = static_cast<int64_t>(buffer.address - base.address);
    const auto leads_into = [&](const std::string& bytes) {
      return has_offset(bytes, begin, begin + static_cast<int64_t>(buffer.size));
    };
    return std::ranges::any_of(launch_.argument_bytes, leads_into) ||
           std::ranges::any_of(launch_.buffers, [&](const Allocation& each) {
             return has_offset(job_.bytes_at(each.address, std::min(each.size, kMostReadBack)), begin, begin + 1);
           });
  }

  // Libraries round a read up to a vector, within the alignment that allocators give.
  [[nodiscard]] std::optional<BadAccess> straddling(const AccessSample& access, const Allocation& buffer) const {
    const bool is_rounded_up = access.kind == AccessKind::read && launch_.arguments.author >= Author::framework;
    // The GPU's smallest swap is of 4 bytes, so a shorter number is updated by reading and swapping the word around it.
    const bool is_word_around =
        access.bytes == 4 && (access.kind == AccessKind::atomic ||
                              (access.kind == AccessKind::read && swapped_words_.contains(access.address)));
    if (access.address + access.bytes <= buffer.end() || is_rounded_up || is_word_around || may_adjoin(buffer))
      return std::nullopt;
    return BadAccess{Fault::out_of_bounds, access, buffer};
  }

  [[nodiscard]] std::optional<BadAccess> in_live(const AccessSample& access, const Allocation* home,
                                                 const Allocation& other) const {
    if (home == nullptr || launch_.arguments.includes(other) || (may_adjoin(*home) && may_adjoin(other)) ||
        is_in_a_table(other)) {
      return straddling(access, other);
    }
    return BadAccess{Fault::other_buffer, access, *home, false, other};
  }

  // Pageable memory, a graph's own, or another API's.
  [[nodiscard]] bool may_be_in_use(const AddressDescription& place) const {
    if (owner_of_red_zone(place.address) || quarantined_at(place.address)) return false;
    CUdeviceptr base = 0;
    if (size_t bytes = 0; driver().address_range(&base, &bytes, place.address))
      return !place.freed || (base != place.freed->real_address() && place.freed->kind != MemoryKind::pooled);
    if (place.freed && is_pointed_into(*place.freed)) return place.freed->on_host() && place.host_can_read;
    return place.host_can_read || any_heap || (has_faulted_ && nearest_to(place.address) == nullptr);
  }

  // The live buffer whose padding holds the address.
  [[nodiscard]] std::optional<Allocation> padded_owner(uintptr_t address) const {
    constexpr uintptr_t kMostPadding = 1024;
    if (auto owner = owner_of_red_zone(address)) return is_divided(*owner) ? std::nullopt : owner;
    for (uintptr_t back = 1; back <= kMostPadding; back++) {
      const auto tensor = tensor_at(address - back);
      if (!tensor) continue;
      const bool is_owner =
          tensor->freed == 0 && tensor->allocated <= launch_.sequence && address < tensor->address + tensor->footprint;
      return is_owner ? tensor : std::nullopt;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<BadAccess> in_no_buffer(const AccessSample& access, const Allocation* home,
                                                      const AddressDescription& place) const {
    if (place.freed && is_pointed_into(*place.freed)) return BadAccess{Fault::freed, access, *place.freed};
    const Allocation* nearest = nearest_to(access.address);
    const std::optional<Allocation> owner = padded_owner(access.address);
    if (owner && !launch_.arguments.includes(*owner) && !has_faulted_ && is_in_a_table(*owner))
      return BadAccess{Fault::out_of_bounds, access, *owner};
    if (home != nullptr) return BadAccess{Fault::out_of_bounds, access, *home};
    if (place.freed && (nearest == nullptr || (!has_faulted_ && is_in_a_table(*place.freed))))
      return BadAccess{Fault::freed, access, *place.freed, true};
    // An argument in a part of a pool that no known tensor holds: the pool was not fully seen.
    if (place.block && !owner && is_pointed_into(*place.block)) return std::nullopt;
    if (nearest != nullptr)
      return BadAccess{Fault::out_of_bounds, access, *nearest, !owner || owner->address != nearest->address};
    return owner ? std::optional(BadAccess{Fault::out_of_bounds, access, *owner}) : std::nullopt;
  }

  const Subject& launch_;
  const AccessJob& job_;
  bool has_faulted_;
  std::set<uintptr_t> swapped_words_;
};

std::span<const InstructionTrace> instructions_in(const ProbeResult* result) {
  if (result == nullptr || result->first_stray_count == 0) return {};
  return result->instructions;
}

std::set<uintptr_t> stray_atomics_in(const ProbeResult* result) {
  std::set<uintptr_t> addresses;
  for (const AccessSample& access : result != nullptr ? strays_in(*result) : std::vector<AccessSample>{}) {
    if (access.kind == AccessKind::atomic) addresses.insert(access.address);
  }
  return addresses;
}

// Writes before reads, and then the one nearest to its buffer, which is where an overrun starts.
void keep_worse(std::optional<BadAccess>& worst, const std::optional<BadAccess>& found) {
  const auto rank = [](const BadAccess& bad) {
    return std::tuple(bad.fault, bad.access.kind == AccessKind::read, distance(bad.access.address, bad.buffer));
  };
  if (found && (!worst || rank(*found) < rank(*worst))) worst = found;
}

void judge_instruction(const Judge& judge, const InstructionTrace& instruction, const Allocation* home,
                       std::optional<BadAccess>& worst) {
  const AccessSample& highest = instruction.highest_stray.sample;
  for (const AccessSample* access : {&instruction.lowest_stray.sample, &highest}) {
    std::optional<BadAccess> bad = access->bytes != 0 ? judge.judge(*access, home) : std::nullopt;
    if (bad && home != nullptr && bad->buffer.address == home->address)
      bad->furthest_end = highest.address + highest.bytes;
    if (bad && !judge.is_harmless(*bad)) keep_worse(worst, bad);
  }
}

// A framework's kernels copy memory that nothing wrote, which is legal.
bool is_suspect_read(const AccessSample& access, Author author) {
  return access.bytes != 0 && (access.kind == AccessKind::atomic || author != Author::framework);
}

// It was not, if the kernel wrote nothing, or if the same bytes are among those that it wrote to another buffer.
bool was_computed_with(size_t source, const Subject& launch, const AccessJob& job, const ProbeResult& result) {
  constexpr auto kWrite = static_cast<size_t>(AccessKind::write);
  constexpr auto kAtomic = static_cast<size_t>(AccessKind::atomic);
  const AccessSample& access = result.buffers[source].unwritten;
  if (access.kind == AccessKind::atomic || result.buffers[source].highest_end[kWrite] != 0) return true;
  if (result.first_stray_count != 0) return false;
  const std::string value = job.bytes_at(access.address, std::min(access.bytes, 4U));
  const uint64_t offset = access.address - launch.buffers[source].address;
  bool has_output = false;
  for (size_t index = 0; index < launch.buffers.size(); index++) {
    const BufferTrace& trace = result.buffers[index];
    const uint64_t begin = ~trace.inverted_lowest[kWrite];
    const uint64_t end = trace.highest_end[kWrite];
    has_output = has_output || end != 0 || trace.highest_end[kAtomic] != 0;
    for (const uint64_t start : {begin, offset}) {
      if (start < begin || start >= end) continue;
      if (contains(job.bytes_at(launch.buffers[index].address + start, std::min(end - start, kMostReadBack)), value))
        return false;
    }
  }
  return has_output;
}

}  // namespace

std::vector<AccessSample> strays_in(const ProbeResult& result) {
  std::vector<AccessSample> strays;
  for (const InstructionTrace& instruction : instructions_in(&result)) {
    for (const AccessSample* access : {&instruction.lowest_stray.sample, &instruction.highest_stray.sample}) {
      if (instruction.has_strayed != 0 && access->bytes != 0) strays.push_back(*access);
    }
  }
  return strays;
}

std::optional<BadAccess> judge_access(const Subject& launch, const AccessJob& job, const AccessSample& access) {
  const Judge judge(launch, job, false);
  const std::optional<BadAccess> bad = judge.judge(access, nullptr);
  return bad && !judge.is_harmless(*bad) ? bad : std::nullopt;
}

std::optional<BadAccess> worst_access(const Subject& launch, const AccessJob& job, const ProbeResult* result) {
  const Judge judge(launch, job, result == nullptr, stray_atomics_in(result));
  std::optional<BadAccess> worst;
  if (result == nullptr) {
    for (const auto& [access, home] : job.notes().first_strays) {
      if (access.bytes == 0) continue;
      keep_worse(worst, judge.judge(access, launch.buffer_at_home(home)));
      keep_worse(worst, judge.wrapped(access));
      if (judge.is_wild(access.address)) keep_worse(worst, BadAccess{Fault::wild, access});
    }
    return worst;
  }
  if (result->used_heap != 0) any_heap = true;
  for (const InstructionTrace& instruction : instructions_in(result)) {
    if (instruction.has_strayed != 0)
      judge_instruction(judge, instruction, launch.buffer_at_home(instruction.home), worst);
  }
  if (!worst && !launch.is_routine) worst = judge.misplaced_stores(*result);
  for (size_t index = 0; index < launch.buffers.size(); index++) {
    const AccessSample& access = result->buffers[index].unwritten;
    if (is_suspect_read(access, launch.arguments.author) && was_computed_with(index, launch, job, *result))
      keep_worse(worst, BadAccess{Fault::unwritten, access, launch.buffers[index]});
  }
  return worst;
}

}  // namespace cudaguard
