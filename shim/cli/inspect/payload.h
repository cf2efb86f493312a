// Looks inside one cubin or PTX text.
#pragma once

#include <optional>

#include "gpu/fatbin.h"
#include "helper/elf_file.h"

namespace cudaguard::inspect {

struct Functions {
  std::vector<std::string> kernels;  // mangled
  bool any = false;                  // device functions count too
};

// Nothing for link-time code, for a payload over the limit, and for one in a form that this reader does not know.
std::optional<Functions> read_functions(const ReadBytes& read, const FatbinEntry& entry);

// From CUDA 13 on, a bare cubin has the suffix a in a section, not in its header.
bool is_for_exact_architecture(const std::vector<Section>& cubin);

}  // namespace cudaguard::inspect
