// This rank's part in one communicator, and its calls in the flight record.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "record/memory.h"
#include "stack/stack.h"
#include "support/brief_lock.h"

namespace cudaguard {

class Communicator {
 public:
  Communicator(uint64_t id, const Stack* made_at);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator() { flight::store(slot().id, 0); }

  // A split learns these only once it is made. Until then the other ranks do not see it.
  void take_place(int32_t size, int32_t rank);
  [[nodiscard]] int32_t size() const { return flight::load(slot().size); }
  void end(bool is_abort);

  // Equal in all the ranks that make their next split, or shrink, with the same `choice`.
  uint64_t id_of_next_child(uint64_t choice);

  // Returns its position; none if it names no rank of this communicator.
  std::optional<uint64_t> add(const flight::CollectiveCall& call, const Stack* stack,
                              const Stack* replayed_at = nullptr);
  void note_return(uint64_t position, uint32_t stream, uint32_t mark);
  void note_launch(uint64_t position, uint32_t stream, uint32_t mark);
  // NCCL has refused the latest.
  void retract(uint64_t position);

 private:
  [[nodiscard]] flight::CommunicatorSlot& slot() const { return *slot_.as<flight::CommunicatorSlot>(); }
  [[nodiscard]] uint32_t entry_count() const { return ring_.bytes() / sizeof(flight::CollectiveEntry); }
  [[nodiscard]] flight::CollectiveEntry& entry_at(uint64_t position) const {
    return ring_.as<flight::CollectiveEntry>()[position & (entry_count() - 1)];
  }
  uint64_t& count_of(const flight::CollectiveCall& call);
  void show_ring();

  uint64_t id_;
  Ranked<BriefLock> mutex_;
  flight::Block slot_{flight::kCommunicatorSlots, sizeof(flight::CommunicatorSlot), flight::Lack::communicators};
  flight::Block ring_{flight::kWorkRings, 16 * sizeof(flight::CollectiveEntry), flight::Lack::communicators};
  uint64_t next_ = 0;
  uint64_t children_ = 0;
  std::vector<uint64_t> counts_;  // of each series of calls
};

}  // namespace cudaguard
