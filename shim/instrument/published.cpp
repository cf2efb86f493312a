#include "instrument/published.h"

#include <map>

#include "evidence/uses.h"
#include "state/allocations.h"
#include "support/lifetime.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

struct PublishedOnHost {
  static constexpr LockRank kRank = LockRank::published;
  std::map<uintptr_t, Sequence> buffers;
  bool has_managed_variable = false;
};

RESET_BY_FORK std::atomic<bool> any_published{false};

}  // namespace

// A large managed buffer holds data, which the host reads only after a wait.
void publish_buffer(const Allocation& buffer) {
  if (!buffer.on_host() && (buffer.kind != MemoryKind::managed || buffer.size > kMostFlagBytes)) return;
  Locked<PublishedOnHost>()->buffers[buffer.address] = buffer.allocated;
  any_published = true;
}

std::vector<Allocation> buffers_named_in(const Transfer& transfer) {
  std::vector<Allocation> buffers;
  std::array<uintptr_t, 512> words;
  const size_t count = std::min(transfer.width / sizeof(uintptr_t), words.size());
  if (!transfer.source || transfer.source->must_be_on_device || count == 0) return buffers;
  const std::optional<Allocation> source = live_allocation_at(transfer.source->address);
  if ((source && !source->on_host()) || !peek_bytes(transfer.source->address, words.data(), count * sizeof(uintptr_t)))
    return buffers;
  for (const uintptr_t word : std::span(words).first(count)) {
    if (const std::optional<Allocation> buffer = buffer_at(word)) buffers.push_back(*buffer);
  }
  return buffers;
}

void publish_managed_variable() {
  Locked<PublishedOnHost>()->has_managed_variable = true;
  any_published = true;
}

bool is_host_memory_published() {
  if (!any_published.load(std::memory_order_relaxed)) return false;
  const Locked<PublishedOnHost> published;
  auto& buffers = published->buffers;
  while (!buffers.empty() &&
         buffer_at(buffers.begin()->first).value_or(Allocation{}).allocated != buffers.begin()->second)
    buffers.erase(buffers.begin());
  return published->has_managed_variable || !buffers.empty();
}

}  // namespace cudaguard
