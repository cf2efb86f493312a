// Recognises a native stack without unwinding it. If the stack pointer is the same, and every slot that held a return
// address holds it still, the stack is the same. One for each thread. Only the thread's own stack
// is sure to be there later, so a fiber's is unwound each time.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace cudaguard {

class CallSites {
 public:
  struct Return {
    void* const* slot;
    const void* address;
  };

  // `key` must depend on the stack pointer. Returns the id that the stack was learnt with.
  std::optional<uint64_t> recognise(uint64_t key);
  // `addresses` are return addresses on this thread's stack now, innermost first.
  void learn(uint64_t key, std::span<void* const> addresses, uint64_t id);

 private:
  struct Site {
    std::vector<Return> returns;
    uint64_t id;
  };
  static constexpr size_t kMostSites = 2048;
  // Learning is slow, so a program whose stacks never repeat gets to learn once in this many calls.
  static constexpr uint64_t kPriceOfLearning = 256;

  std::unordered_map<uint64_t, std::vector<Site>> by_key_;
  size_t sites_ = 0;
  uint64_t credit_ = kMostSites * kPriceOfLearning;
};

}  // namespace cudaguard
