#include "evidence/arguments.h"

#include <algorithm>
#include <cstring>

namespace cudaguard {
namespace {

// Most arguments are one word, which is not worth a call.
void copy_bytes(char* to, const void* from, size_t size) {
  if (size == 8) {
    std::memcpy(to, from, 8);
  } else if (size == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, size);
  }
}

bool are_equal(const char* one, const void* other, size_t size) {
  if (size == 8) return std::memcmp(one, other, 8) == 0;
  return size == 4 ? std::memcmp(one, other, 4) == 0 : std::memcmp(one, other, size) == 0;
}

}  // namespace

std::string_view PassedArguments::buffer_in(void** extra) {
  const char* buffer = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t*>(extra[1]);
  }
  return buffer != nullptr ? std::string_view(buffer, size) : "";
}

void PassedArguments::lay_out(std::span<char> into) const {
  size_t filled = packed_.copy(into.data(), into.size());
  // A ring holds older launches' bytes, which must not show between these.
  const auto clear_up_to = [&](size_t end) {
    if (end > filled) std::memset(&into[filled], 0, end - filled);
  };
  for (void** each = each_; const auto& [offset, size] : parameters_) {
    const void* value = *each++;
    if (offset >= into.size()) break;
    if (value == nullptr) continue;
    clear_up_to(offset);
    filled = std::min(offset + size, into.size());
    copy_bytes(&into[offset], value, filled - offset);
  }
  clear_up_to(into.size());
}

bool PassedArguments::equal(std::string_view laid_out) const {
  if (parameters_.empty()) return laid_out == packed_;
  void** each = each_;
  return std::ranges::all_of(parameters_, [&](const Parameter& parameter) {
    const void* value = *each++;
    return value != nullptr && parameter.offset + parameter.size <= laid_out.size() &&
           are_equal(&laid_out[parameter.offset], value, parameter.size);
  });
}

}  // namespace cudaguard
