// cuBLASLt's descriptors are opaque, and tell their attributes by number.
#pragma once

#include "libraries/calls/records.h"

namespace cudaguard {

// Each takes the address of a descriptor, which the host must be able to read.
class LtDescriptors {
 public:
  explicit LtDescriptors(const LibraryFunction& of_library);

  [[nodiscard]] std::optional<int> compute_type(uintptr_t product) const;
  [[nodiscard]] bool transposes(uintptr_t product, std::string_view matrix) const;
  [[nodiscard]] bool fills_whole_result(uintptr_t product) const;

  // None for the tiled orders, which have rules of their own.
  [[nodiscard]] std::optional<Matrix> matrix(uintptr_t layout, std::string_view name) const;
  [[nodiscard]] bool is_planar(uintptr_t layout) const;

 private:
  using Getter = int(uintptr_t, int, void*, size_t, size_t*);

  Getter* of_product_;
  Getter* of_layout_;
};

}  // namespace cudaguard
