// The bytes that a launch was seen to read, write and update atomically.
#pragma once

#include <memory>
#include <vector>

#include "kernels/access.h"

namespace cudaguard {

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  [[nodiscard]] bool overlaps(const ByteRange& other) const { return begin < other.end && other.begin < end; }
  bool operator==(const ByteRange&) const = default;
};

// In order, and disjoint.
using ByteRanges = std::vector<ByteRange>;

// Offsets are from the start of the buffer.
struct Touch {
  AccessKind kind = AccessKind::read;
  ByteRange hull;
  std::shared_ptr<const ByteRanges> proven;  // bytes that it surely touched; null if it touched the whole buffer
  bool is_through_descriptor = false;        // then only some bytes of the hull are sure to be touched
  bool precedes_wait = false;                // for the kernel before it, in a programmatic dependent launch

  bool operator==(const Touch& other) const {
    return kind == other.kind && hull == other.hull &&
           (proven && other.proven ? *proven == *other.proven : proven == other.proven);
  }
};

std::vector<Touch> touches_in(const BufferTrace& trace, uint64_t buffer_bytes);

// What a launch did to the buffer behind one of its arguments.
struct ArgumentFootprint {
  std::vector<uint32_t> places;  // of each pointer to the buffer, among the bytes of the arguments
  uint64_t pointer_offset = 0;   // of the first of them, in the buffer
  uint64_t buffer_bytes = 0;
  std::vector<Touch> touches;
};

using Footprint = std::vector<ArgumentFootprint>;

}  // namespace cudaguard
