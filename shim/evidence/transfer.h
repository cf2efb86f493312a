// The ranges that a copy or a memset names.
#pragma once

#include <cstdint>
#include <optional>

namespace cudaguard {

// One side of a copy, or the target of a memset.
struct Operand {
  uintptr_t address = 0;
  bool must_be_on_device = false;
  uint64_t pitch = 0;
  uint64_t rows_in_slice = 0;
};

struct Transfer {
  Operand destination;
  std::optional<Operand> source;  // none for a memset
  uint64_t width = 0;             // in bytes
  uint64_t rows = 1;
  uint64_t slices = 1;
  bool is_read_at_once = false;  // the call is done with the source when it returns

  [[nodiscard]] bool is_empty() const { return width == 0 || rows == 0 || slices == 0; }

  // From the operand's first byte to its last.
  [[nodiscard]] uint64_t span_of(const Operand& operand) const {
    return ((slices - 1) * operand.rows_in_slice + rows - 1) * operand.pitch + width;
  }
};

enum class FreeCall { device, host, unregister, unmap, close_import };

}  // namespace cudaguard
