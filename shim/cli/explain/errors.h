// CUDA's errors as people meet them: by name, number or message, in today's numbering and the old one.
#pragma once

#include <span>
#include <string_view>

namespace cudaguard::explain {

struct CudaError {
  int code;
  std::string_view name;
  std::string_view message;
};

std::span<const CudaError> cuda_errors();
const CudaError* error_numbered(int64_t code);

// The runtime's numbering before CUDA 10.1. Null or -1 where there is no twin.
const CudaError* error_once_numbered(int64_t old_code);
int old_number_of(const CudaError& error);

struct Advice {
  std::string_view name;   // of a CUDA error
  std::string_view rules;  // patterns of the ids that explain it in a run, between spaces
  std::string_view words;
  std::string_view phrases{};  // what else logs say for it, between '|' signs, in lower case
};

std::span<const Advice> all_advice();
const Advice* advice_on(std::string_view name);

}  // namespace cudaguard::explain
