// Chooses the launches to instrument: what is new, and the rest at widening intervals, within a share of the time.
#pragma once

#include <chrono>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>

namespace cudaguard {

// Each is a hash that includes the one before.
struct LaunchKey {
  uint64_t kernel = 0;
  uint64_t site = 0;     // the call site and the stream
  uint64_t shape = 0;    // the grid, the block and the sizes of the buffers
  uint64_t numbers = 0;  // the arguments that are not pointers
};

class LaunchSampler {
 public:
  using Duration = std::chrono::steady_clock::duration;
  enum class Due { no, new_kernel, new_launch, again };

  static constexpr uint32_t kFreeShapes = 32;
  static constexpr uint32_t kFreeNumbers = 8;
  static constexpr uint64_t kFirstInterval = 64;

  // Counts a launch. It stays due until one like it has been checked.
  Due count(const LaunchKey& key, Duration since_start);
  void note_checked(const LaunchKey& key);
  void spend(Due reason, Duration time) { (reason == Due::again ? spent_again_ : spent_on_new_) += time; }

  [[nodiscard]] bool has_time_for_new(Duration since_start) const;

  // The next launch from this site is due. A site that is asked for often is refused more and more.
  void ask_for(uint64_t site);

  // For a site that had this one key, and launches no more.
  void forget(const LaunchKey& key);

  // No launch of it is due again.
  void give_up_on(uint64_t kernel) { given_up_.insert(kernel); }

  [[nodiscard]] size_t size() const { return sites_.size() + checked_.size(); }

 private:
  void forget_if_full();

  struct Site {
    uint64_t launches = 0;
    uint64_t next_check = kFirstInterval;
    uint32_t shapes_left = kFreeShapes;
    uint32_t numbers_left = kFreeNumbers;
    uint32_t asks_left = kFreeNumbers;
    bool is_asked_for = false;
  };

  std::unordered_map<uint64_t, Site> sites_;
  std::unordered_set<uint64_t> checked_;
  std::unordered_set<uint64_t> given_up_;
  Duration spent_on_new_{};
  Duration spent_again_{};
};

}  // namespace cudaguard
