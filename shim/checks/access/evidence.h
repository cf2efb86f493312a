// An access of a kernel that should not have been made.
#pragma once

#include "evidence/allocation.h"
#include "evidence/code.h"
#include "instrument/cubin_lines.h"
#include "kernels/access.h"

namespace cudaguard {

struct BadAccess {
  // The worst comes first.
  enum class Fault { out_of_bounds, freed, other_buffer, unwritten, wild };

  Fault fault = Fault::out_of_bounds;
  AccessSample access{};
  Allocation buffer{};                // none for a wild one
  bool buffer_is_nearest = false;     // only its distance ties the buffer to the access
  std::optional<Allocation> other{};  // what the access landed in
  uint64_t furthest_end = 0;          // of that instruction's accesses; zero if it is not known
};

// An index of 32 bits that has passed 2^31 leads this far before a buffer that is long enough for it.
inline bool looks_wrapped(uintptr_t address, const Allocation& buffer) {
  constexpr uint64_t kWrap = uint64_t{1} << 31;
  const uint64_t before = buffer.address - address;
  for (uint64_t element = 1; element <= 16 && address < buffer.address; element *= 2) {
    if (before > kWrap * element / 1024 && before <= kWrap * element && 2 * kWrap * element - before < buffer.size)
      return true;
  }
  return false;
}

struct AccessSite {
  const Kernel* kernel = nullptr;
  LaunchShape shape;
  const Stack* stack = nullptr;
  Author author = Author::user;
  std::string library_call{};
  std::vector<KernelLine> lines{};
  bool has_faulted = false;
  const Stack* replayed_at = nullptr;  // if it ran in a graph
};

}  // namespace cudaguard
