#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "support/text.h"

namespace cudaguard {

using Dimensions = std::array<uint32_t, 3>;

constexpr std::array<char, 3> kAxisNames{'x', 'y', 'z'};

inline uint64_t volume(const Dimensions& extents) { return uint64_t{extents[0]} * extents[1] * extents[2]; }

inline std::string dimensions_text(const Dimensions& extents) {
  return text("({}, {}, {})", extents[0], extents[1], extents[2]);
}

struct LaunchShape {
  Dimensions grid{};
  Dimensions block{};
  uint64_t dynamic_shared = 0;
  Dimensions cluster{};  // zeros if the launch names none
  bool cooperative = false;
  bool overlaps_previous = false;  // a programmatic dependent launch

  bool operator==(const LaunchShape&) const = default;
};

inline std::string shape_text(const LaunchShape& shape) {
  std::string all = text("grid {}, block {}", dimensions_text(shape.grid), dimensions_text(shape.block));
  if (shape.cluster != Dimensions{}) all += text(", cluster {}", dimensions_text(shape.cluster));
  if (shape.dynamic_shared != 0) all += text(", shared {}", shape.dynamic_shared);
  return all;
}

}  // namespace cudaguard
