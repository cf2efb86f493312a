#include "gpu/core_dump.h"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <map>

#include "support/helper_process.h"
#include "support/text.h"

namespace cudaguard {
namespace {

struct Exception {
  int code;  // as the debugger interface numbers them
  const char* name;
  CUresult error;
};

constexpr std::array<Exception, 15> kExceptions{{
    {1, "thread illegal address", CUDA_ERROR_ILLEGAL_ADDRESS},
    {2, "thread stack overflow", CUDA_ERROR_HARDWARE_STACK_ERROR},
    {3, "device stack overflow", CUDA_ERROR_HARDWARE_STACK_ERROR},
    {4, "warp illegal instruction", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    {5, "warp out-of-range shared or local address", CUDA_ERROR_ILLEGAL_ADDRESS},
    {6, "warp misaligned address", CUDA_ERROR_MISALIGNED_ADDRESS},
    {7, "warp invalid address space", CUDA_ERROR_INVALID_ADDRESS_SPACE},
    {8, "warp invalid program counter", CUDA_ERROR_INVALID_PC},
    {9, "warp stack overflow", CUDA_ERROR_HARDWARE_STACK_ERROR},
    {10, "device illegal address", CUDA_ERROR_ILLEGAL_ADDRESS},
    {11, "thread misaligned address", CUDA_ERROR_MISALIGNED_ADDRESS},
    {12, "warp assert", CUDA_ERROR_ASSERT},
    {14, "warp illegal address", CUDA_ERROR_ILLEGAL_ADDRESS},
    {17, "cluster out-of-range address", CUDA_ERROR_ILLEGAL_ADDRESS},
    {18, "cluster block not present", CUDA_ERROR_LAUNCH_FAILED},
}};

}  // namespace

std::optional<CoreDump> read_core_dump(const std::string& path) {
  const std::vector<std::string> reply = ask_helper("gpu-core", {path});
  std::map<std::string, std::string> fields;
  for (size_t at = 0; at + 1 < reply.size(); at += 2) fields[reply[at]] = reply[at + 1];
  const auto code = whole_number(fields["exception"]);
  if (!code) return std::nullopt;
  const auto* known = std::ranges::find(kExceptions, *code, &Exception::code);
  const bool named = known != kExceptions.end();
  return CoreDump{named ? known->error : CUDA_ERROR_LAUNCH_FAILED,
                  named ? known->name : text("exception {}", *code),
                  fields["kernel"],
                  fields["block"],
                  fields["thread"],
                  fields["line"]};
}

}  // namespace cudaguard
