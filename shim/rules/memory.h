// Frees, copies and memsets that CUDA refused.
#pragma once

#include <optional>

#include "report/finding.h"
#include "state/allocations.h"

namespace cudaguard {

std::optional<Finding> check_size(uint64_t bytes);

enum class FreeCall { device, host, unregister, unmap, close_import };

Finding explain_free(uintptr_t address, FreeCall call);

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
};

// From the operand's first byte to its last.
uint64_t span_of(const Operand& operand, const Transfer& transfer);

std::optional<Finding> check_transfer(const Transfer& transfer);

std::optional<Finding> check_symbol_copy(const std::string& symbol, uint64_t symbol_size, uint64_t offset,
                                         uint64_t bytes);

}  // namespace cudaguard
