#include "instrument/kernel_habits.h"

#include <array>

#include "gpu/fatbin.h"
#include "support/elf_image.h"

namespace cudaguard {
namespace {

using Instruction = std::array<uint64_t, 2>;

// A global or generic load, with an order of "strong" and a scope of the GPU or the system.
bool is_strong_load(const Instruction& instruction, int architecture) {
  const uint64_t opcode = instruction[0] & 0xFFE;
  if (opcode != 0x380 && opcode != 0x980) return false;
  const uint64_t order = instruction[1] >> 13 & 0xF;
  return order == 0xA || order == (architecture < 80 ? 0xB : 0x7);
}

// A global or generic atomic, whose operation is an exchange and whose result goes to the zero register.
bool is_exchange_without_result(const Instruction& instruction) {
  const uint64_t opcode = instruction[0] & 0xFFF;
  const bool is_atomic = opcode == 0x3A8 || opcode == 0x9A8 || opcode == 0x38A || opcode == 0x98A;
  return is_atomic && (instruction[1] >> 23 & 0xF) == 8 && (instruction[0] >> 16 & 0xFF) == 0xFF;
}

KernelHabits habits_of_code(const ElfImage::Section& code, int architecture) {
  KernelHabits habits;
  for (const Instruction& instruction : code.rows<Instruction>()) {
    habits.may_poll = habits.may_poll || is_strong_load(instruction, architecture);
    habits.stores_by_exchange = habits.stores_by_exchange || is_exchange_without_result(instruction);
  }
  return habits;
}

}  // namespace

std::vector<std::pair<std::string_view, KernelHabits>> kernel_habits_in(std::string_view cubin) {
  constexpr std::string_view kCode = ".text.";
  std::vector<std::pair<std::string_view, KernelHabits>> kernels;
  const std::vector<Code> contents = image_contents(reader_of(cubin), 0);
  if (contents.empty()) return kernels;
  const ElfImage image(cubin);
  for (const ElfImage::Section& section : image.sections()) {
    if (!section.name.starts_with(kCode)) continue;
    const KernelHabits habits = habits_of_code(section, contents.front().architecture);
    if (habits.may_poll || habits.stores_by_exchange) kernels.emplace_back(section.name.substr(kCode.size()), habits);
  }
  return kernels;
}

}  // namespace cudaguard
