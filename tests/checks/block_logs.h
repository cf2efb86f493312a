// Logs of scripted blocks, as the product's patch writes them.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "simulator/block_runner.h"

namespace simulator {

inline std::vector<cudaguard::LoggedEvent> log_of(const BlockScript& script, BlockRunner& runner, uint32_t seed) {
  static auto* const log = new cudaguard::LoggedEvent[cudaguard::kLogCapacity];
  cudaguard::BlockJob job{};
  job.logs = log;
  job.capacity = cudaguard::kLogCapacity;
  job.blocks[0] = running_block + 1;
  job.shared_end = ~0U;
  job.logs_global = 1;
  runner.on_step = [&, also = runner.on_step](BlockRunner::Place place) {
    log_step(job, script[place.thread][place.step]);
    also(place);
  };
  EXPECT_TRUE(runner.run(seed));
  return {log, log + std::min(job.lengths[0], job.capacity)};
}

inline std::vector<cudaguard::LoggedEvent> log_of(const BlockScript& script, uint32_t seed) {
  BlockRunner runner(script);
  return log_of(script, runner, seed);
}

}  // namespace simulator
