// What the kernel that scans values and the host share. Its logic also compiles for the host.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define CUDAGUARD_ON_BOTH __host__ __device__ inline
#else
#define CUDAGUARD_ON_BOTH inline
#endif

namespace cudaguard {

enum class FloatFormat : uint8_t { none, float64, float32, float16, bfloat16, e5m2, e4m3 };

// Bits of what a scan found. A NaN that still has the pattern of fresh memory counts as unwritten alone.
constexpr uint32_t kHasNan = 1;
constexpr uint32_t kHasInfinity = 2;
constexpr uint32_t kHasMinusInfinity = 4;
constexpr uint32_t kHasUnwritten = 8;

// Places are those of elements, in a form that starts as zero and only grows.
struct Oddities {
  uint64_t count;
  uint64_t end;            // the last one's place, plus one
  uint64_t not_first_nan;  // this and the next two: the complement of the place
  uint64_t not_first_infinity;
  uint64_t not_first_unwritten;
};

// In pinned memory. The first 16 bytes are written at once, and last.
struct alignas(16) ScanResult {
  uint32_t ticket;
  uint32_t kinds;
  uint64_t hash;
  Oddities oddities;  // only if `kinds` has any
};
constexpr uint32_t kScanResults = 1 << 16;

struct ScanTarget {
  uint64_t address;  // a multiple of 16
  uint64_t bytes : 56;
  uint64_t format : 8;
};

template <int kTargets>
struct ScanJob {
  ScanResult* results;
  const uint32_t* base;  // in a graph, each replay adds this to the tickets
  uint64_t marker;       // in a graph, an address to store `mark` at, which saves a node
  uint32_t mark;
  uint32_t first_ticket;
  uint32_t wants_hash;
  ScanTarget targets[kTargets];  // NOLINT(modernize-avoid-c-arrays)
};
// Large arguments make a launch slower.
constexpr int kFewTargets = 6;
constexpr int kManyTargets = 240;
constexpr uint32_t kScanThreads = 256;
constexpr uint64_t kBytesPerScanBlock = 32 << 10;

struct FloatBits {
  uint32_t width;
  uint64_t exponents;  // of each element in a word of 64 bits
  uint64_t lowest;     // bit of each exponent

  // A full exponent carries into its sign. The carries of many words may be joined by an or.
  [[nodiscard]] CUDAGUARD_ON_BOTH uint64_t carries_of(uint64_t word) const { return (word & exponents) + lowest; }
  [[nodiscard]] CUDAGUARD_ON_BOTH bool has_oddity(uint64_t carries) const {
    return (carries & ~exponents & exponents << 1) != 0;
  }
};

// e4m3 has no infinity, and its NaN has every bit but the sign.
CUDAGUARD_ON_BOTH FloatBits bits_of(FloatFormat format) {
  switch (format) {
    case FloatFormat::float64: return {64, 0x7FF0000000000000, 0x0010000000000000};
    case FloatFormat::float32: return {32, 0x7F8000007F800000, 0x0080000000800000};
    case FloatFormat::float16: return {16, 0x7C007C007C007C00, 0x0400040004000400};
    case FloatFormat::bfloat16: return {16, 0x7F807F807F807F80, 0x0080008000800080};
    case FloatFormat::e5m2: return {8, 0x7C7C7C7C7C7C7C7C, 0x0404040404040404};
    case FloatFormat::e4m3: return {8, 0x7F7F7F7F7F7F7F7F, 0x0101010101010101};
    default: return {64, 0, 0};
  }
}

// One thread's share of a target.
struct ScanTally {
  uint32_t kinds;
  uint64_t hash;
  Oddities oddities;

  CUDAGUARD_ON_BOTH static void raise(uint64_t& held, uint64_t value) { held = value > held ? value : held; }

  // A sum, so that the order of the words does not matter.
  CUDAGUARD_ON_BOTH void add_to_hash(uint64_t word, uint64_t place) {
    const uint64_t mixed = (word ^ (place + 1) * 0x9E3779B97F4A7C15) * 0xD6E8FEB86659FD93;
    hash += (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93;
  }

  CUDAGUARD_ON_BOTH void add_oddities(uint64_t word, uint64_t place, const FloatBits& bits) {
    constexpr uint64_t kFresh = 0x7FF97FF97FF97FF9;
    const uint32_t lanes = 64 / bits.width;
    const uint64_t all = ~uint64_t{0} >> (64 - bits.width);
    const uint64_t exponent = bits.exponents & all;
    for (uint32_t lane = 0; lane < lanes; lane++) {
      const uint64_t value = word >> (lane * bits.width) & all;
      const uint64_t element = place * lanes + lane;
      if ((value & exponent) != exponent) continue;
      oddities.count++;
      raise(oddities.end, element + 1);
      if (value == (kFresh >> (lane * bits.width) & all)) {
        kinds |= kHasUnwritten;
        raise(oddities.not_first_unwritten, ~element);
      } else if ((value & all >> 1) != exponent || (exponent & 1) != 0) {
        kinds |= kHasNan;
        raise(oddities.not_first_nan, ~element);
      } else {
        kinds |= value == exponent ? kHasInfinity : kHasMinusInfinity;
        raise(oddities.not_first_infinity, ~element);
      }
    }
  }

  CUDAGUARD_ON_BOTH void add(uint64_t word, uint64_t place, const FloatBits& bits, bool wants_hash) {
    if (wants_hash) add_to_hash(word, place);
    if (bits.has_oddity(bits.carries_of(word))) add_oddities(word, place, bits);
  }

  // The bytes from `begin` on, which need not fill their last word.
  CUDAGUARD_ON_BOTH void add_rest(const unsigned char* bytes, uint64_t begin, uint64_t end, const FloatBits& bits,
                                  bool wants_hash) {
    for (; begin < end; begin += 8) {
      uint64_t word = 0;
      for (uint64_t at = begin; at < end && at < begin + 8; at++) word |= uint64_t{bytes[at]} << (8 * (at - begin));
      add(word, begin / 8, bits, wants_hash);
    }
  }
};

}  // namespace cudaguard
