// What kernels were seen to read and write.
#pragma once

#include "checks/access/evidence.h"
#include "report/finding.h"

namespace cudaguard {

Finding explain_access(const BadAccess& bad, const AccessSite& site);

// `span` is from the descriptor's address to the end of its last element.
std::optional<Finding> check_tensor_map_span(uintptr_t address, uint64_t span, const Allocation& buffer);

}  // namespace cudaguard
