// How a library's call and its operands are written.
#pragma once

#include "libraries/rules/call.h"
#include "report/finding.h"

namespace cudaguard {

// "CUDA_R_16F"
std::string data_type_text(int type);

// Zero for a type that is not known, or is narrower than a byte.
uint64_t bytes_of_type(int type);

std::string compute_type_text(int type);
std::string tensor_type_text(int type);

// "2 x 3 x 32"
std::string extents_text(const std::vector<int64_t>& extents);

// "cublasSgemm(transa=N, transb=T, m=64, ...)", without the handle and the descriptors.
std::string library_call_text(const LibraryCall& call);

// A line for each matrix and tensor, and one for the extents.
void add_operands(Finding& finding, const LibraryCall& call);

// "handle", "plan" or "generator".
std::string_view handle_word(Library library);

}  // namespace cudaguard
