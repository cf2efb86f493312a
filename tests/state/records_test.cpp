#include <gmock/gmock.h>

#include <map>
#include <random>

#include "state/addresses.h"
#include "state/allocations.h"
#include "state/stream_record.h"
#include "state/tensors.h"

namespace cudaguard {
namespace {

TEST(Allocations, AgreeWithAPlainModelOverRandomUse) {
  constexpr uintptr_t kBase = 1 << 20;
  std::map<uintptr_t, uint64_t> model;
  std::mt19937 random(2);
  for (int step = 0; step < 20000; step++) {
    const uintptr_t slot = kBase + random() % 64 * 256;
    if (model.erase(slot) != 0) {
      ASSERT_EQ(record_free(slot, 1, nullptr).size(), 1);
      ASSERT_TRUE(freed_allocation_at(slot));
    } else {
      record_allocation({slot, model[slot] = random() % 256 + 1});
      ASSERT_FALSE(freed_allocation_at(slot));
    }
    const uintptr_t probe = kBase + random() % 16384;
    const auto owner = model.find(probe / 256 * 256);
    ASSERT_EQ(live_allocation_at(probe).has_value(), owner != model.end() && probe % 256 < owner->second);
  }
}

TEST(Addresses, NameATensorAndTheBlockAroundIt) {
  constexpr uintptr_t kBlock = 1 << 30;
  record_allocation({kBlock, 4096});
  Allocation tensor{kBlock + 512, 100, MemoryKind::tensor};
  record_tensor(tensor);
  const AddressDescription inside = describe_address(kBlock + 611);
  EXPECT_EQ(inside.block->size, 4096);
  EXPECT_EQ(inside.buffer()->size, 100);
  EXPECT_EQ(describe_address(kBlock + 612).buffer()->size, 4096);

  const Sequence before_the_free = current_sequence();
  record_tensor_free(kBlock + 512, nullptr);
  EXPECT_EQ(describe_address(kBlock + 512).freed->size, 100);
  EXPECT_EQ(describe_address(kBlock + 512, before_the_free).tensor->size, 100);
}

TEST(Tensors, AgreeWithAPlainModelOverRandomUse) {
  constexpr uintptr_t kBase = uintptr_t{1} << 40;
  constexpr uintptr_t kGrain = 512;
  std::vector<Allocation> model;
  std::mt19937 random(3);
  for (int step = 0; step < 20000; step++) {
    Allocation fresh{.address = kBase + random() % 64 * kGrain, .size = (1 + random() % 4) * kGrain};
    const auto action = random() % 8;
    if (action < 5) {
      std::erase_if(model,
                    [&](const Allocation& old) { return old.address < fresh.end() && fresh.address < old.end(); });
    }
    if (action < 4) {
      record_tensor(fresh);
      model.push_back(fresh);
    } else if (action == 4) {
      forget_tensors_in(fresh.address, fresh.end());
    } else {
      const auto known = std::ranges::find(model, fresh.address, &Allocation::address);
      const bool is_live = known != model.end() && known->freed == 0;
      record_tensor_free(fresh.address, nullptr);
      if (is_live) known->freed = 1;
    }
    const uintptr_t asked = kBase + random() % 140 * kGrain / 2;
    const auto holder = std::ranges::find_if(model, [&](const Allocation& tensor) { return tensor.holds(asked); });
    const Allocation expected = holder != model.end() ? *holder : Allocation{};
    const Allocation found = tensor_at(asked).value_or(Allocation{});
    ASSERT_EQ(found.allocated, expected.allocated);
    ASSERT_EQ(found.freed != 0, expected.freed != 0);
  }
}

Sequence add_launch(StreamRecord& record) {
  record.add_launch({}, Kernel{}, {}, {Kernel{}, nullptr, nullptr});
  return current_sequence();
}

TEST(StreamRecord, KeepsTheNewestWorkInOrderAndForgetsWhatWasSynchronised) {
  StreamRecord record({});
  const Sequence start = current_sequence();
  for (int tick = 1; tick <= 5000; tick++) {
    add_launch(record);
    if (tick == 7) record.retire(start + 5);
  }
  const StreamHistory history = record.history();
  EXPECT_EQ(history.since_sync, 4995);
  ASSERT_EQ(history.work.size(), StreamRecord::kMostKept);
  EXPECT_TRUE(std::ranges::is_sorted(history.work, {}, &Work::sequence));
  EXPECT_EQ(history.work.back().sequence, start + 5000);
  record.retire(start + 4998);
  EXPECT_EQ(record.history().work.size(), 2);
}

// The other stream may be on another GPU, which a check does not ask.
TEST(StreamRecord, MayBeBusyWhileItWaitsForAnotherStream) {
  StreamRecord record({});
  record.note_seen_idle(add_launch(record));
  EXPECT_FALSE(record.may_be_busy());
  record.add_wait({});
  EXPECT_TRUE(record.may_be_busy());
  record.note_seen_idle(current_sequence());
  EXPECT_FALSE(record.may_be_busy());
}

}  // namespace
}  // namespace cudaguard
