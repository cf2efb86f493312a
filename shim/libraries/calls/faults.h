// Which library call a faulting kernel came from.
#pragma once

#include "rules/fault.h"

namespace cudaguard {

// None if the program's own kernels are as likely. It points into `fault`.
std::optional<LibraryFault> find_library_fault(const FaultEvidence& fault, const std::vector<Suspect>& suspects);

}  // namespace cudaguard
