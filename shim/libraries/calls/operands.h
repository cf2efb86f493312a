// The matrices of one of cuBLAS's products.
#pragma once

#include "libraries/calls/records.h"

namespace cudaguard {

struct ProductOperand {
  Matrix matrix;
  uintptr_t address;
  bool is_result;
};

// Only those whose bytes the call gives exactly.
std::vector<ProductOperand> operands_of(const RawLibraryCall& product);

}  // namespace cudaguard
