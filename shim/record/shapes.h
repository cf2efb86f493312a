// A launch's shape, as an entry holds it. Only a launch that the driver accepts is sure to fit.
#pragma once

#include "gpu/dimensions.h"
#include "record/format.h"

namespace cudaguard::flight {

inline void put_shape(WorkEntry& entry, const LaunchShape& shape) {
  const auto narrow = [](uint32_t extent) { return static_cast<uint8_t>(extent); };
  entry.grid = shape.grid;
  entry.dynamic_shared = shape.dynamic_shared;
  entry.block_xy = {static_cast<uint16_t>(shape.block[0]), static_cast<uint16_t>(shape.block[1])};
  entry.block_z_and_flags = (shape.block[2] - 1) % WorkEntry::kCooperative +
                            (shape.cooperative ? WorkEntry::kCooperative : 0) +
                            (shape.overlaps_previous ? WorkEntry::kOverlaps : 0);
  entry.cluster = {narrow(shape.cluster[0]), narrow(shape.cluster[1]), narrow(shape.cluster[2])};
}

inline LaunchShape shape_of(const WorkEntry& entry) {
  if (entry.kind != WorkKind::launch) return {};
  return {entry.grid,
          {entry.block_xy[0], entry.block_xy[1], entry.block_z_and_flags % WorkEntry::kCooperative + 1U},
          entry.dynamic_shared,
          {entry.cluster[0], entry.cluster[1], entry.cluster[2]},
          (entry.block_z_and_flags & WorkEntry::kCooperative) != 0,
          (entry.block_z_and_flags & WorkEntry::kOverlaps) != 0};
}

}  // namespace cudaguard::flight
