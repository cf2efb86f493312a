// What a scan refuses to go past. docs/inspect.md states each.
#pragma once

#include <cstdint>

#include "helper/elf_file.h"

namespace cudaguard::inspect {

constexpr int kDeepestNesting = 3;                         // archives in archives
constexpr uint64_t kLargestMember = uint64_t{8} << 30;     // of a zip file, unpacked
constexpr uint64_t kMostUnpacked = uint64_t{32} << 30;     // from one zip file and those in it
constexpr uint64_t kLargestPayload = uint64_t{32} << 20;   // one cubin or PTX text that is read for its kernels' names
constexpr uint64_t kMostModules = 1 << 20;                 // in one file
constexpr uint64_t kMostDecompressed = uint64_t{4} << 30;  // from one file, for its kernels' names

}  // namespace cudaguard::inspect
