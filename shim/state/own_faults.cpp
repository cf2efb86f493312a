#include "state/own_faults.h"

#include <array>

#include "state/call.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// The fault may be a lack of memory, so counting it takes none, and no lock.
RESET_BY_FORK std::atomic<uint64_t> count{0};
RESET_BY_FORK std::array<char, 128> first_message{};

}  // namespace

void count_own_fault(const std::exception& fault) {
  if (count++ == 0) std::string_view(fault.what()).copy(first_message.data(), first_message.size() - 1);
}

OwnFaults own_faults() { return {count, first_message.data()}; }

}  // namespace cudaguard
