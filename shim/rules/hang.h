#pragma once

#include <optional>

#include "report/finding.h"
#include "state/stream_record.h"
#include "state/waiters.h"

namespace cudaguard {

// `waiters` are the threads that have been waiting for some time.
std::optional<Finding> explain_hang(const StreamHistory& stream, double seconds, const std::vector<Waiter>& waiters);

}  // namespace cudaguard
