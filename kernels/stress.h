// What the stress test's kernels and the host share.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define CUDAGUARD_ANYWHERE __host__ __device__
#else
#define CUDAGUARD_ANYWHERE
#endif

namespace cudaguard {

// An odd pass writes the complement of the one before, so each bit is tested both ways.
CUDAGUARD_ANYWHERE inline uint64_t stress_word(uint64_t address, uint32_t pass) {
  uint64_t word = (address + pass) * 0x9E3779B97F4A7C15 - pass % 2 * 0x9E3779B97F4A7C15;
  word = (word ^ word >> 31) * 0xBF58476D1CE4E5B9;
  switch (pass / 2 % 5) {
    case 0: word ^= word >> 29; break;                                    // noise that depends on the address
    case 1: word = 0; break;                                              // stuck bits
    case 2: word = 0x5555555555555555; break;                             // neighbouring bits
    case 3: word = uint64_t{1} << (address / 8 + pass / 10) % 64; break;  // a walking bit
    default: word = address;                                              // address lines
  }
  return pass % 2 == 0 ? word : ~word;
}

struct WrongWords {
  unsigned long long count;  // the type that atomicAdd takes
  uint64_t address;          // this and the next two: of the first that was found
  uint64_t expected;
  uint64_t found;
};

struct MemoryJob {
  uint64_t begin;
  uint64_t words;
  uint64_t wrong;  // the address of a WrongWords
  uint32_t pass;
};

struct BlockSum {
  uint64_t sum;
  uint32_t multiprocessor;
};

// Every block does the same arithmetic, so every sum must be the same.
struct ArithmeticJob {
  uint64_t sums;  // the address of one BlockSum for each block
  uint32_t blocks;
  uint32_t seed;
};

constexpr uint32_t kStressThreads = 256;

}  // namespace cudaguard
