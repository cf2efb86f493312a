// Small numbers for things that come and go, so that a table keyed by them stops growing.
#pragma once

#include <cstdint>
#include <deque>

namespace cudaguard {

class NumberPool {
 public:
  // Things that follow each other this closely still get different numbers.
  static constexpr size_t kResting = 8;

  uint32_t take() {
    if (spare_.size() < kResting) return ++highest_;
    const uint32_t number = spare_.front();
    spare_.pop_front();
    return number;
  }

  void give_back(uint32_t number) { spare_.push_back(number); }

 private:
  std::deque<uint32_t> spare_;
  uint32_t highest_ = 0;
};

}  // namespace cudaguard
