// What deep mode's kernels and the host share.
#pragma once

#include <cstdint>

namespace cudaguard {

// Each reads as NaN in half, bfloat16, float and double, and as a huge index.
enum class Pattern : uint16_t { fresh = 0x7FF9, red_zone = 0x7FFB, freed = 0x7FFD };

struct Zone {
  uint64_t begin;
  uint64_t size;
  uint64_t owner;  // the allocation's address, as the program knows it
  Pattern pattern;
};

// The launch or copy that a check follows. To the GPU these are just numbers, which it hands back.
struct Culprit {
  uint64_t kernel;
  uint64_t stack;
};

// For a fresh zone, this says that nothing has changed it; for the others, which bytes were changed.
struct Damage {
  Zone zone;
  Culprit culprit;
  uint64_t first;
  uint64_t last;
  uint32_t ticket;  // its position in the log plus one, written last
};

constexpr uint32_t kDamageLogSize = 256;
constexpr uint32_t kZonesInJob = 24;

// In pinned host memory, so that the host reads it with no CUDA call.
struct DamageLog {
  uint32_t count;
  Damage entries[kDamageLogSize];
};

// A kernel's one argument. Blocks in x take one zone each, and blocks in y share a zone.
struct ZoneJob {
  Zone zones[kZonesInJob];
  Culprit culprit;
  DamageLog* log;
};

}  // namespace cudaguard
