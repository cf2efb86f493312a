#include <gmock/gmock.h>

#include <map>
#include <random>

#include "state/allocations.h"
#include "state/stream_record.h"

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

TEST(StreamRecord, KeepsTheNewestWorkInOrderAndForgetsWhatWasSynchronised) {
  StreamRecord record(nullptr, 0, nullptr);
  const auto at = [](int tick) { return Time(std::chrono::seconds(tick)); };
  for (int tick = 1; tick <= 5000; tick++) {
    record.add([&](Work& work) { work.time = at(tick); });
    if (tick == 7) record.record_synchronized(at(5));
  }
  const StreamHistory history = record.history();
  EXPECT_EQ(history.since_sync, 4995);
  ASSERT_EQ(history.work.size(), StreamRecord::kMostKept);
  EXPECT_TRUE(std::ranges::is_sorted(history.work, {}, &Work::time));
  EXPECT_EQ(history.work.back().time, at(5000));
  record.record_synchronized(at(4998));
  EXPECT_EQ(record.history().work.size(), 2);
}

}  // namespace
}  // namespace cudaguard
