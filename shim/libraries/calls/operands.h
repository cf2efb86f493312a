// The matrices of one of cuBLAS's products.
#pragma once

#include "libraries/calls/records.h"

namespace cudaguard {

// A line is a column, or a row of a matrix that is stored by rows. Lengths and strides count elements.
struct ProductOperand {
  uintptr_t address;
  int type;  // a cudaDataType; -1 if it is not known
  int64_t line_length;
  int64_t lines;
  int64_t pitch;
  int64_t batch_count;
  int64_t batch_stride;
  bool is_result;
};

// Only those whose bytes the call gives exactly.
std::vector<ProductOperand> operands_of(const RawLibraryCall& product);

}  // namespace cudaguard
