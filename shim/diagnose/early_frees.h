// cudaFree waits for the GPU, but not for stream-ordered memory, and nor does cuMemUnmap.
#pragma once

#include <optional>

#include "evidence/early_free.h"
#include "evidence/work.h"

namespace cudaguard {

// After a fault: work that could have been running, and whose memory is known to have gone before it ended.
std::optional<EarlyFree> early_free_behind_fault(const StreamHistory& stream);

// At such a free: work that was given the block, and that is seen not to have ended.
std::optional<EarlyFree> unfinished_user_of(const Allocation& block);

}  // namespace cudaguard
