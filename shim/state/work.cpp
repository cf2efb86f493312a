#include "state/work.h"

#include <cstring>

namespace cudaguard {
namespace {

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
    if (const void* value = *each++) std::memcpy(&arguments[offset], value, std::min(size, arguments.size() - offset));
  }
}

std::optional<uint64_t> Work::argument_word(size_t offset, size_t size) const {
  uint64_t word = 0;
  if (size > sizeof word || offset + size > arguments.size()) return std::nullopt;
  std::memcpy(&word, &arguments[offset], size);
  return word;
}

}  // namespace cudaguard
