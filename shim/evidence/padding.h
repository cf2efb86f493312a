// The size of deep mode's red zones, which reports and adapters must know too.
#pragma once

#include "evidence/allocation.h"
#include "support/address.h"

namespace cudaguard {

// A multiple of the 512 bytes that the driver aligns to, so the program's pointer stays as aligned as it expects.
constexpr uint64_t kRedZoneBytes = 512;

// The driver packs blocks into pages of 2 MiB, so zones can add far more than their size to the use of memory.
inline uint64_t cost_of_padding(MemoryKind kind, uint64_t bytes) {
  constexpr uint64_t kPage = 2 << 20;
  const auto taken_by = [](uint64_t size) {
    return size > kPage / 2 ? round_up(size, kPage) : kPage / (kPage / round_up(size, kRedZoneBytes));
  };
  return kind == MemoryKind::pooled ? 2 * kRedZoneBytes : taken_by(bytes + 2 * kRedZoneBytes) - taken_by(bytes);
}

}  // namespace cudaguard
