// What a GPU core dump says of a fault, and of the launch behind it.
#pragma once

#include "evidence/candidate.h"
#include "gpu/core_dump.h"
#include "report/finding.h"

namespace cudaguard {

// Drops the launches that the dump rules out.
void keep_launches_in_dump(std::vector<Candidate>& candidates, const CoreDump& core);

// `launches` is how many are left.
void add_core_dump(Finding& finding, const CoreDump& core, size_t launches, bool is_users_kernel);

}  // namespace cudaguard
