#include "support/lock_ranks.h"

#ifdef CUDAGUARD_CHECK_LOCKS
#include <execinfo.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace cudaguard {
namespace {

constinit thread_local unsigned held = 0;  // a bit for each rank

unsigned bit_of(LockRank rank) { return 1U << static_cast<unsigned>(rank); }

[[noreturn]] void fail(const char* deed) {
  std::fprintf(stderr, "cudaguard: %s under the ranks of mask %#x\n", deed, std::exchange(held, 0));
  std::array<void*, 32> frames{};
  backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
  std::abort();
}

}  // namespace

void note_lock_taken(LockRank rank) {
  if (held >= bit_of(rank)) fail("a lock is taken out of order");
  held |= bit_of(rank);
}

void note_lock_released(LockRank rank) { held &= ~bit_of(rank); }

void expect_no_lock() {
  if (held != 0) fail("CUDA is called");
}

}  // namespace cudaguard
#endif
