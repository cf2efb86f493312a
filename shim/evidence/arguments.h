// A launch's arguments, as the program passes them: one pointer for each parameter, or one buffer through `extra`.
#pragma once

#include <span>
#include <string_view>

#include "evidence/code.h"

namespace cudaguard {

class PassedArguments {
 public:
  PassedArguments(const Kernel& kernel, void** each, void** extra) : each_(each) {
    if (each != nullptr) parameters_ = kernel.parameters;
    if (parameters_.empty()) packed_ = buffer_in(extra);
  }

  // When they are laid out as the kernel receives them.
  [[nodiscard]] size_t bytes() const {
    return parameters_.empty() ? packed_.size() : parameters_.back().offset + parameters_.back().size;
  }

  // `into` may be shorter than that.
  void lay_out(std::span<char> into) const;

  // False if `laid_out` was cut off.
  [[nodiscard]] bool equal(std::string_view laid_out) const;

 private:
  static std::string_view buffer_in(void** extra);

  std::span<const Parameter> parameters_;
  void** each_;
  std::string_view packed_;
};

}  // namespace cudaguard
