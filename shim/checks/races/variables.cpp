#include "checks/races/variables.h"

#include <map>

#include "instrument/measures.h"
#include "stack/names.h"
#include "state/modules.h"
#include "state/ranges.h"
#include "state/sequence.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct KnownVariable {
  Allocation memory;
  std::string symbol;

  // Its first byte counts even while its size is not known.
  [[nodiscard]] uintptr_t end() const { return std::max(memory.end(), memory.address + 1); }
};

struct Variables {
  std::map<uintptr_t, KnownVariable> by_address;
  std::map<std::tuple<uintptr_t, CUcontext, std::string>, uintptr_t> by_image_and_name;

  KnownVariable* at(uintptr_t address) { return range_holding(by_address, address); }
};

// Two files may each have a variable of one name, so a kernel that several have is left out.
struct KernelConstants {
  uintptr_t image = 0;
  std::vector<std::pair<ConstantRead, std::shared_ptr<const ByteRanges>>> reads;
};

RESET_BY_FORK std::atomic<bool> any_variable{false};

std::shared_ptr<const KernelConstants> constants_of(const Kernel& kernel) {
  using Kept = std::shared_ptr<const KernelConstants>;
  if (Kept kept = *Locked<Kept>(kernel.slots)) return kept;
  const auto constants = std::make_shared<KernelConstants>();
  for (const ConstantRead& read : constants_read_by(kernel))
    constants->reads.emplace_back(read,
                                  read.surely_read.empty() ? nullptr : std::make_shared<ByteRanges>(read.surely_read));
  if (!constants->reads.empty()) constants->image = only_image_with(kernel).value_or(0);
  return *Locked<Kept>(kernel.slots) = constants;
}

}  // namespace

void add_variable(uintptr_t address, uint64_t size, const void* module, const char* symbol, CUcontext context) {
  const uintptr_t image = find_module(module).value_or(Module{}).image;
  const Sequence now = next_sequence();
  const Locked<Variables> variables;
  variables->by_address.try_emplace(address,
                                    KnownVariable{{.address = address, .size = size, .allocated = now}, symbol});
  if (image != 0) variables->by_image_and_name[{image, context, symbol}] = address;
  any_variable = true;
}

void forget_variables() { *Locked<Variables>() = {}; }

std::optional<Allocation> variable_holding(ByteRange addresses) {
  if (!any_variable.load(std::memory_order_relaxed)) return std::nullopt;
  const Locked<Variables> variables;
  KnownVariable* variable = variables->at(addresses.begin);
  if (variable == nullptr) return std::nullopt;
  variable->memory.size = std::max(variable->memory.size, addresses.end - variable->memory.address);
  return variable->memory;
}

std::string name_of_variable(const Allocation& buffer) {
  const Locked<Variables> variables;
  const KnownVariable* variable = variables->at(buffer.address);
  return variable != nullptr && variable->memory.allocated == buffer.allocated ? short_name(variable->symbol) : "";
}

void append_variable_uses(const Kernel& kernel, const LaunchBuffers& launch, CUcontext context,
                          std::vector<MemoryUse>& uses) {
  if (!any_variable.load(std::memory_order_relaxed) || launch.author >= Author::framework) return;
  const auto constants = constants_of(kernel);
  const Locked<Variables> variables;
  for (const auto& [read, proven] : constants->reads) {
    const auto found = variables->by_image_and_name.find({constants->image, context, read.symbol});
    if (found == variables->by_image_and_name.end()) continue;
    Allocation& memory = variables->by_address.at(found->second).memory;
    memory.size = read.variable_bytes;
    uses.push_back({{memory.address, memory.end()}, AccessKind::read, Proof::seen, proven, memory});
  }
  for (const AccessSample& access : launch.strays) {
    const KnownVariable* variable = variables->at(access.address);
    if (variable == nullptr) continue;
    const uint64_t offset = access.address - variable->memory.address;
    uses.push_back({{access.address, access.address + access.bytes},
                    access.kind,
                    Proof::seen,
                    std::make_shared<ByteRanges>(ByteRanges{{offset, offset + access.bytes}}),
                    variable->memory});
  }
}

}  // namespace cudaguard
