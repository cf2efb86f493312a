#include "instrument/kernel_habits.h"

#include "gpu/fatbin.h"
#include "gpu/machine_code.h"
#include "support/elf_image.h"

namespace cudaguard {
namespace {

// With an order of "strong" and a scope of the GPU or the system.
bool is_strong(const MachineCode& code, uint64_t load) {
  const uint64_t order = code.field(load, 77, 4);
  return order == 0xA || order == (code.architecture < 80 ? 0xB : 0x7);
}

// Its operation is an exchange, and its result goes to the zero register.
bool is_exchange_without_result(const MachineCode& code, uint64_t atomic) {
  return code.field(atomic, 87, 4) == 8 && code.field(atomic, 16, 8) == 0xFF;
}

// A fence between a thread and the units that copy for it is made of two.
bool is_half_of_proxy_fence(const MachineCode& code, uint64_t fence) {
  constexpr uint64_t kProxyFence = 0x1C6;
  constexpr uint64_t kReach = 4 * MachineCode::kBytes;
  for (uint64_t at = fence; at <= fence + kReach; at += MachineCode::kBytes) {
    if (code.operation(at) == kProxyFence) return true;
  }
  return false;
}

KernelHabits habits_of_code(const MachineCode& code) {
  KernelHabits habits;
  for (uint64_t at = 0; at < code.bytes.size(); at += MachineCode::kBytes) {
    switch (code.opcode(at)) {
      case 0x380:  // generic and global loads
      case 0x381:
      case 0x980:
      case 0x981: habits.may_poll = habits.may_poll || is_strong(code, at); break;
      case 0x38A:  // generic and global atomics
      case 0x3A8:
      case 0x98A:
      case 0x9A8: habits.stores_by_exchange = habits.stores_by_exchange || is_exchange_without_result(code, at); break;
      case 0x992:  // MEMBAR
        if (is_half_of_proxy_fence(code, at)) break;
        habits.has_fence = true;
        habits.fences_block = habits.fences_block || code.field(at, 76, 3) == 0;
        break;
      case 0x3B4:  // UTMALDG
      case 0x5B4: habits.loads_by_descriptor = true; break;
      case 0x3B5: habits.stores_by_descriptor = true; break;  // UTMASTG
      case 0x82D: habits.lets_next_start = true; break;       // PREEXIT
      case MachineCode::kWaitForPrevious:
      case 0x343:  // calls by address
      case 0x943:
      case MachineCode::kIndirectCall: habits.may_wait_for_previous = true; break;
      default: break;
    }
  }
  return habits;
}

}  // namespace

void KernelHabits::add(const KernelHabits& other) {
  may_poll = may_poll || other.may_poll;
  loads_by_descriptor = loads_by_descriptor || other.loads_by_descriptor;
  stores_by_descriptor = stores_by_descriptor || other.stores_by_descriptor;
  stores_by_exchange = stores_by_exchange || other.stores_by_exchange;
  has_fence = has_fence || other.has_fence;
  fences_block = fences_block || other.fences_block;
  lets_next_start = lets_next_start || other.lets_next_start;
  may_wait_for_previous = may_wait_for_previous || other.may_wait_for_previous;
}

std::string_view code_in(std::string_view cubin, std::string_view symbol) {
  const ElfImage image(cubin);
  const auto found =
      std::ranges::find(image.sections(), std::string(kCodeSection).append(symbol), &ElfImage::Section::name);
  return found != image.sections().end() ? found->bytes : "";
}

std::vector<std::pair<std::string_view, KernelHabits>> kernel_habits_in(std::string_view cubin) {
  std::vector<std::pair<std::string_view, KernelHabits>> kernels;
  const std::vector<Code> contents = image_contents(reader_of(cubin), 0);
  if (contents.empty()) return kernels;
  const ElfImage image(cubin);
  for (const ElfImage::Section& section : image.sections()) {
    if (!section.name.starts_with(kCodeSection)) continue;
    const KernelHabits habits = habits_of_code({section.bytes, contents.front().architecture});
    if (habits != KernelHabits{}) kernels.emplace_back(section.name.substr(kCodeSection.size()), habits);
  }
  return kernels;
}

}  // namespace cudaguard
