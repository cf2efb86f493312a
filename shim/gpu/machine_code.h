// From sm_70 on, an instruction has 16 bytes, and its lowest 12 bits say what it does.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace cudaguard {

struct MachineCode {
  static constexpr int64_t kBytes = 16;
  static constexpr uint64_t kIndirectCall = 0x344;
  static constexpr uint64_t kWaitForPrevious = 0x82E;
  static constexpr uint64_t kJoin = 0x941;
  static constexpr uint64_t kCall = 0x944;
  static constexpr uint64_t kBranch = 0x947;
  static constexpr uint64_t kWarpSync = 0x948;
  static constexpr uint64_t kBarrier = 0xB1D;

  // Operations: the lowest nine bits, since the next three tell the kinds of operands.
  static constexpr uint64_t kIndirectBranch = 0x149;
  static constexpr uint64_t kExit = 0x14D;
  static constexpr uint64_t kGenericLoad = 0x180;
  static constexpr uint64_t kGlobalLoad = 0x181;
  static constexpr uint64_t kSharedLoad = 0x184;
  static constexpr uint64_t kGenericStore = 0x185;
  static constexpr uint64_t kGlobalStore = 0x186;
  static constexpr uint64_t kSharedStore = 0x188;

  static constexpr uint64_t kAlways = 7;  // as a condition; the others are predicates, and from 8 on their opposites

  std::string_view bytes;
  int architecture = 0;

  [[nodiscard]] uint64_t word(uint64_t at) const {
    uint64_t value = 0;
    if (at < bytes.size() && bytes.size() - at >= sizeof value) std::memcpy(&value, &bytes[at], sizeof value);
    return value;
  }
  // It must lie in one half of the instruction.
  [[nodiscard]] uint64_t field(uint64_t at, uint32_t first_bit, uint32_t bits) const {
    return word(at + first_bit / 64 * sizeof(uint64_t)) >> first_bit % 64 & ((uint64_t{1} << bits) - 1);
  }

  [[nodiscard]] uint64_t opcode(uint64_t at) const { return field(at, 0, 12); }
  [[nodiscard]] uint64_t operation(uint64_t at) const { return field(at, 0, 9); }
  [[nodiscard]] uint64_t form(uint64_t at) const { return field(at, 9, 3); }
  [[nodiscard]] uint64_t guard(uint64_t at) const { return field(at, 12, 4); }

  [[nodiscard]] bool is_load(uint64_t at) const {
    return operation(at) == kGenericLoad || operation(at) == kGlobalLoad || operation(at) == kSharedLoad;
  }

  [[nodiscard]] bool is_store(uint64_t at) const {
    return operation(at) == kGenericStore || operation(at) == kGlobalStore || operation(at) == kSharedStore;
  }

  // Of a load or a store. From sm_100 on, one of global memory may move 32 bytes, under another operation.
  [[nodiscard]] uint32_t registers_moved(uint64_t at) const {
    constexpr std::array<uint32_t, 8> kBySize{1, 1, 1, 1, 1, 2, 4, 4};
    return kBySize.at(field(at, 73, 3));
  }

  [[nodiscard]] bool is_branch(uint64_t at) const { return operation(at) == (kBranch & 0x1FF); }

  [[nodiscard]] bool is_call(uint64_t at) const { return operation(at) == 0x143 || operation(at) == (kCall & 0x1FF); }

  // Of a branch, an exit or a return. It may have a second predicate, and a branch may ask whether the warp is whole.
  [[nodiscard]] bool always_jumps(uint64_t at) const {
    return guard(at) == kAlways && field(at, 87, 4) == kAlways &&
           (!is_branch(at) || (opcode(at) == kBranch && field(at, 32, 2) == 0 && field(at, 91, 1) == 0));
  }

  // A division of floats tests its operands, and calls a routine for the rare ones.
  [[nodiscard]] bool is_slow_division(uint64_t at) const {
    constexpr uint64_t kRangeTest = 0x102;
    constexpr uint64_t kReach = 24 * kBytes;
    for (uint64_t back = kBytes; is_call(at) && back <= std::min(at, kReach); back += kBytes) {
      if (operation(at - back) == kRangeTest) return true;
    }
    return false;
  }

  // Of a branch or a call.
  [[nodiscard]] uint64_t target(uint64_t at) const {
    const int64_t high = static_cast<int64_t>(word(at)) >> 34;
    return at + kBytes + 4 * (architecture >= 90 ? high * 256 + static_cast<int64_t>(word(at) >> 16 & 0xFF) : high);
  }

  // Each function ends in a branch to itself, which nothing reaches.
  [[nodiscard]] bool branches_back(uint64_t at) const { return opcode(at) == kBranch && target(at) < at; }
};

}  // namespace cudaguard
