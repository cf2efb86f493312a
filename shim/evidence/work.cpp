#include "evidence/work.h"

#include <algorithm>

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

std::string_view packed_arguments(void** extra) {
  const char* buffer = nullptr;
  size_t size = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<const char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) size = *static_cast<const size_t*>(extra[1]);
  }
  return buffer != nullptr ? std::string_view(buffer, size) : "";
}

}  // namespace

void Work::copy_arguments(void** each, void** extra, size_t most_bytes) {
  if (each == nullptr || kernel->parameters.empty()) {
    arguments = packed_arguments(extra).substr(0, most_bytes);
    return;
  }
  const Parameter& last = kernel->parameters.back();
  arguments.resize(std::min(last.offset + last.size, most_bytes));
  for (const auto& [offset, size] : kernel->parameters) {
    if (offset >= arguments.size()) break;
    if (const void* value = *each++) copy_bytes(&arguments[offset], value, std::min(size, arguments.size() - offset));
  }
}

bool Work::has_arguments(void** each, void** extra) const {
  if (each == nullptr || kernel->parameters.empty()) return arguments == packed_arguments(extra);
  return std::ranges::all_of(kernel->parameters, [&](const Parameter& parameter) {
    const void* value = *each++;
    return value != nullptr && parameter.offset + parameter.size <= arguments.size() &&
           std::memcmp(&arguments[parameter.offset], value, parameter.size) == 0;
  });
}

}  // namespace cudaguard
