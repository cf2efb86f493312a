// Which code runs on which GPU, and which toolkit can build it.
#pragma once

#include <compare>
#include <string>
#include <vector>

namespace cudaguard {

enum class CodeKind { machine, ptx, lto };

struct Code {
  CodeKind kind = CodeKind::machine;
  int architecture = 0;
  char suffix = '\0';   // 'a' or 'f'
  int ptx_version = 0;  // 87 for 8.7

  auto operator<=>(const Code&) const = default;
};

std::string code_name(const Code& code);  // "sm_90a", "compute_80"

// "machine code for sm_75, sm_80 and PTX for compute_80"
std::string contents_text(const std::vector<Code>& contents);

// By architecture alone: PTX also needs a driver that knows its version.
bool runs_on(const Code& code, int gpu_architecture);

// Versions of CUDA are written as the driver writes them: 12080 is 12.8.
int newest_ptx_version(int cuda_version);
int cuda_version_for_ptx(int ptx_version);
std::string ptx_version_text(int ptx_version);

// The first Linux driver that has this version of CUDA: 580 for 13.0. Zero if it is not known.
int first_driver_for(int cuda_version);
std::string driver_text(int cuda_version);  // "driver 580 (CUDA 13.0)"

struct ToolkitRange {
  int first = 0;
  int last = 0;  // zero if current toolkits still target it
};
ToolkitRange toolkits_for(int architecture);

}  // namespace cudaguard
