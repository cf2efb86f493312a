#include "instrument/launch_sampler.h"

#include <gtest/gtest.h>

namespace cudaguard {
namespace {

using namespace std::chrono_literals;
using Due = LaunchSampler::Due;

template <class KeyOf>
int checks_in(LaunchSampler& sampler, uint64_t launches, const KeyOf& key_of) {
  int checks = 0;
  for (uint64_t launch = 0; launch < launches; launch++) {
    if (sampler.count(key_of(launch), 1h) == Due::no) continue;
    sampler.note_checked(key_of(launch));
    checks++;
  }
  return checks;
}

constexpr LaunchKey kKey{1, 2, 3, 4};

TEST(LaunchSampler, ChecksARepeatedLaunchAtWideningIntervals) {
  LaunchSampler sampler;
  EXPECT_EQ(checks_in(sampler, 5000, [](uint64_t) { return kKey; }), 5);  // 1, 64, 256, 1024 and 4096
}

TEST(LaunchSampler, ACounterOrChangingLengthsDoNotMakeEveryLaunchNew) {
  LaunchSampler counted;
  EXPECT_LT(checks_in(counted, 200'000, [](uint64_t step) { return LaunchKey{1, 2, 3, 10 + step}; }), 30);
  LaunchSampler resized;
  EXPECT_LT(checks_in(resized, 200'000, [](uint64_t step) { return LaunchKey{1, 2, 10 + 2 * step, 11 + 2 * step}; }),
            60);
  EXPECT_LT(counted.size() + resized.size(), 200U);
}

TEST(LaunchSampler, ALaunchStaysDueUntilItIsChecked) {
  LaunchSampler sampler;
  EXPECT_EQ(sampler.count(kKey, 0s), Due::new_kernel);
  EXPECT_EQ(sampler.count(kKey, 0s), Due::new_kernel);
  sampler.note_checked(kKey);
  EXPECT_EQ(sampler.count(kKey, 0s), Due::no);
  sampler.ask_for(kKey.site);
  EXPECT_EQ(sampler.count(kKey, 0s), Due::new_launch);
}

TEST(LaunchSampler, AForgottenSiteLeavesNothing) {
  LaunchSampler sampler;
  sampler.note_checked(kKey);
  sampler.forget(kKey);
  EXPECT_EQ(sampler.size(), 0U);
}

TEST(LaunchSampler, OverItsBudgetOnlyANewKernelIsDue) {
  LaunchSampler sampler;
  sampler.note_checked(kKey);
  sampler.spend(Due::new_launch, 60s);
  EXPECT_EQ(sampler.count({1, 5, 6, 7}, 61s), Due::no);
  EXPECT_EQ(sampler.count({8, 9, 10, 11}, 61s), Due::new_kernel);
  EXPECT_EQ(sampler.count({1, 5, 6, 7}, 1h), Due::new_launch);
}

}  // namespace
}  // namespace cudaguard
