#include "instrument/launch_sampler.h"

namespace cudaguard {
namespace {

constexpr size_t kMostKept = 1 << 17;
constexpr std::chrono::seconds kWarmUp{20};
constexpr int kTimeShare = 20;
constexpr uint64_t kWidening = 4;

}  // namespace

void LaunchSampler::forget_if_full() {
  if (size() <= kMostKept) return;
  sites_.clear();
  checked_.clear();
}

LaunchSampler::Due LaunchSampler::count(const LaunchKey& key, Duration since_start) {
  forget_if_full();
  if (given_up_.contains(key.kernel)) return Due::no;
  Site& site = sites_[key.site];
  site.launches++;
  if (site.is_asked_for || !checked_.contains(key.numbers)) {
    if (!checked_.contains(key.kernel)) return Due::new_kernel;
    const bool has_room =
        site.is_asked_for || (checked_.contains(key.shape) ? site.numbers_left : site.shapes_left) > 0;
    if (has_room && has_time_for_new(since_start)) return Due::new_launch;
  }
  return site.launches >= site.next_check && spent_again_ < since_start / kTimeShare ? Due::again : Due::no;
}

bool LaunchSampler::has_time_for_new(Duration since_start) const {
  return spent_on_new_ < kWarmUp + since_start / kTimeShare;
}

void LaunchSampler::note_checked(const LaunchKey& key) {
  forget_if_full();
  Site& site = sites_[key.site];
  site.is_asked_for = false;
  checked_.insert(key.kernel);
  const bool is_new_shape = checked_.insert(key.shape).second;
  uint32_t& left = is_new_shape ? site.shapes_left : site.numbers_left;
  if (checked_.insert(key.numbers).second && left > 0) left--;
  if (site.launches < site.next_check) return;
  site.next_check = site.launches * kWidening;
  site.shapes_left++;
  site.numbers_left++;
  site.asks_left++;
}

void LaunchSampler::forget(const LaunchKey& key) {
  sites_.erase(key.site);
  for (const uint64_t each : {key.kernel, key.shape, key.numbers}) checked_.erase(each);
}

void LaunchSampler::ask_for(uint64_t site) {
  const auto found = sites_.find(site);
  if (found == sites_.end() || found->second.is_asked_for || found->second.asks_left == 0) return;
  found->second.asks_left--;
  found->second.is_asked_for = true;
}

}  // namespace cudaguard
