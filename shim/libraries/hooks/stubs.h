// Numbered entry points that take any function's arguments and can pass them on, without knowing its signature.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>

#include "libraries/tables/signatures.h"
#include "support/processor.h"
#include "support/spare_stack.h"

namespace cudaguard {

constexpr size_t kStubCount = 4096;

void* stub_at(size_t stub);

// The two registers in which a function can return a value.
struct StubResult {
  uint64_t integer;
  double real;
};

struct SavedRegisters {
  std::array<double, 8> reals;
  std::array<uint64_t, kIntegerArgumentRegisters> integers;
};

// The arguments on the stack, and then whatever follows there.
using StackWords = std::array<uint64_t, kMostLibraryArguments - kIntegerArgumentRegisters>;

// A coroutine's stack can end right above its first frame, so on any other stack only `readable_part` may be used.
inline bool is_on_threads_own_stack(const StackWords& words) { return roomy_stack.holds(&words.back()); }
StackWords readable_part(const StackWords& words);

// The words after the real arguments belong to other frames, which a sanitizer would object to.
[[gnu::no_sanitize("address", "thread")]] inline uint64_t word_at(const StackWords& words, size_t index) {
  return words[index];
}

struct StubArguments {
  const SavedRegisters& registers;
  const StackWords& stack;

  // Integers and pointers, in the order of the parameters.
  [[nodiscard]] uint64_t integer(size_t index) const {
    return index < kIntegerArgumentRegisters ? registers.integers[index]
                                             : word_at(stack, index - kIntegerArgumentRegisters);
  }

  void copy_words(std::span<uint64_t, kMostNamedArguments> words) const {
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      ((words[kIndex] = integer(kIndex)), ...);
    }(std::make_index_sequence<kMostNamedArguments>());
  }

  // The integers that find no register go back to the stack, in the order in which they lay there.
  StubResult pass_to(void* function) const {
    std::atomic_signal_fence(std::memory_order_seq_cst);  // or the compiler keeps a third copy from `copy_words`
    const auto call = [function](auto... each) {
      return reinterpret_cast<StubResult (*)(decltype(each)...)>(function)(each...);
    };
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return std::apply([&](auto... real) { return call(real..., integer(kIndex)...); }, registers.reals);
    }(std::make_index_sequence<kMostLibraryArguments>());
  }
};

// Every stub ends up here.
extern "C" StubResult cudaguard_enter_library_stub(size_t stub, const SavedRegisters& registers,
                                                   const StackWords& stack, uintptr_t caller);

}  // namespace cudaguard
