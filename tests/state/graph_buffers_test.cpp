#include "harness/in_process.h"
#include "state/graphs.h"

namespace cudaguard {
namespace {

class GraphBuffers : public harness::InProcess {
 protected:
  GraphBuffers() {
    allocate();
    record_capture({.id = kCapture});
  }

  void capture(const Kernel& kernel, std::span<const uintptr_t> inputs = {}) {
    const std::array<uintptr_t, 2> words{kBuffer, 0};
    const std::string arguments(reinterpret_cast<const char*>(words.data()), kernel.parameters.at(0).size);
    record_captured_kernel(kCapture, {&kernel, nullptr, {}, arguments}, inputs);
  }

  static std::vector<Graph::BufferUse> buffers() {
    auto* const graph = reinterpret_cast<CUgraph>(1);
    auto* const instance = reinterpret_cast<CUgraphExec>(2);
    record_capture_ended(kCapture, graph);
    record_instance(instance, graph, nullptr, false, false);
    return instance_record(instance)->graph->buffers;
  }

  static constexpr uint64_t kCapture = 7;
  const Kernel product_{"product", {{0, 16}}};
};

// Every replay would check the red zones of all of a model's weights.
TEST_F(GraphBuffers, OfAProductAreOnlyInputs) {
  capture(product_, std::array{kBuffer});
  EXPECT_TRUE(buffers().at(0).is_input_only);
}

TEST_F(GraphBuffers, ThatAnotherKernelIsGivenMayBeWritten) {
  capture(product_, std::array{kBuffer});
  capture(kernel_);
  capture(product_, std::array{kBuffer});
  EXPECT_FALSE(buffers().at(0).is_input_only);
}

}  // namespace
}  // namespace cudaguard
