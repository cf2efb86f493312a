// Feeds a checker events by hand, with no driver and no simulator.
#pragma once

#include <gmock/gmock.h>

#include "calls/events.h"
#include "report/journal.h"
#include "state/allocations.h"
#include "state/call.h"
#include "support/lifetime.h"

namespace harness {

class InProcess : public testing::Test {
 protected:
  static constexpr uintptr_t kBuffer = uintptr_t{1} << 45;
  static constexpr uint64_t kBytes = 4096;

  // As in a forked child, all state starts afresh.
  InProcess() {
    cudaguard::ForkAction::run_all();
    cudaguard::set_shown_by_reader(true);
  }
  ~InProcess() override { cudaguard::ForkAction::run_all(); }

  static cudaguard::Allocation allocate(uintptr_t address = kBuffer, uint32_t padding = 0) {
    const cudaguard::Allocation block{.address = address,
                                      .size = kBytes,
                                      .device = 0,
                                      .allocated = cudaguard::next_sequence(),
                                      .front = padding,
                                      .tail = padding};
    cudaguard::record_allocation(block);
    return block;
  }

  cudaguard::Queued on_new_stream() {
    auto* const handle = reinterpret_cast<CUstream>(0x1000 + streams_.size());
    streams_.push_back(std::make_shared<cudaguard::StreamRecord>(
        cudaguard::StreamIdentity{handle, nullptr, 0, CU_STREAM_NON_BLOCKING}));
    return {{}, handle, streams_.back().get()};
  }

  // Of a kernel with one pointer.
  cudaguard::Launch launch_with(uintptr_t pointer) {
    pointer_ = pointer;
    return {{on_new_stream()}, {nullptr, {{1, 1, 1}, {32, 1, 1}}, &argument_}, &kernel_};
  }

  // The rule and the headline of each new finding.
  static std::string findings() {
    std::string lines;
    while (const auto record = cudaguard::take_from_journal()) lines += record->rule + ": " + record->headline + "\n";
    return lines;
  }

  const cudaguard::Kernel kernel_{"_Z5scalePf", {{0, 8}}};

 private:
  cudaguard::Call call_{"call", cudaguard::Api::driver, false, {}, false};
  std::vector<std::shared_ptr<cudaguard::StreamRecord>> streams_;
  uintptr_t pointer_ = 0;
  void* argument_ = &pointer_;
};

}  // namespace harness
