#include <utility>

#include "gpu/driver.h"
#include "hooks/code_mismatch.h"
#include "hooks/deep_checks.h"
#include "hooks/deep_memory.h"
#include "hooks/handlers.h"
#include "hooks/recording.h"
#include "hooks/target_checks.h"
#include "hooks/verdict.h"
#include "rules/capture.h"
#include "rules/launch.h"
#include "rules/stream.h"
#include "rules/tensor_map.h"
#include "state/startup.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

// CUDA 13's <<<>>> first fetches the kernel, and then launches it whatever came of that.
struct Prelude {
  std::unique_ptr<Failure> failure;
  bool reported = false;  // CUPTI shows only the second half, which is then no repeat
};

// The runtime's attributes have the driver's numbers and layout.
void add_attributes(LaunchShape& shape, const CUlaunchAttribute* attributes, unsigned count) {
  if (attributes == nullptr) return;
  for (const CUlaunchAttribute& attribute : std::span(attributes, count)) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      shape.cooperative = value.cooperative != 0;
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      shape.overlaps_previous = value.programmaticStreamSerializationAllowed != 0;
    }
  }
}

std::optional<LaunchEvent> launch_event(CUfunction function, const LaunchShape& shape) {
  const Device* device = known_device(current_device());
  if (device == nullptr || function == nullptr) return std::nullopt;
  const Kernel& kernel = kernel_of(function);
  return LaunchEvent{kernel.symbol, shape, *device, query_limits({function, kernel.is_library_kernel}, shape)};
}

void launch_in_capture(Call& call, const Launch& launch, uint64_t capture) {
  if (!call.forward()) return;
  Work work{&kernel_of(launch.function), nullptr, launch.shape, "", capture_history_stack(), now()};
  work.copy_arguments(launch.each_argument, launch.extra);
  record_captured_kernel(capture, std::move(work));
}

void launch_on_stream(Call& call, const Launch& launch, CUstream stream) {
  // Asked first: once the GPU has faulted, the driver answers no more.
  const Kernel& kernel = kernel_of(launch.function);
  const Stack* stack = launch_stack(&kernel);
  const auto forward = [&] {
    const auto fill = [&](Work& work) {
      work.kernel = &kernel;
      work.shape = launch.shape;
      work.copy_arguments(launch.each_argument, launch.extra);
    };
    const auto equals = [&](const Work& work) {
      return work.kernel == &kernel && work.shape == launch.shape &&
             work.has_arguments(launch.each_argument, launch.extra);
    };
    forward_recorded(call, stream, stack, launch.shape.overlaps_previous, fill, equals);
  };
  if (is_deep(call)) {
    Work checked{&kernel, nullptr, launch.shape, "", stack};
    checked.copy_arguments(launch.each_argument, launch.extra, SIZE_MAX);
    check_arguments(checked);
    forward();
    if (call.forward()) check_after_launch(checked, stream);
  } else {
    forward();
  }
  if (!any_capture() || !call.forward() || (stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD)) return;
  if (const auto capture = nearest_capture(); capture && capture->thread == gettid()) {
    publish(missed_kernel(kernel.symbol, *capture));
  }
}

template <class T>
std::vector<T> peek_array(const T* values, size_t count) {
  std::vector<T> copy(std::min<size_t>(count, kMostTensorDimensions));
  if (!peek_bytes(address_of(values), copy.data(), copy.size() * sizeof(T))) copy.clear();
  return copy;
}

template <class T>
std::string list_text(const std::vector<T>& numbers) {
  std::string all;
  for (const T number : numbers) all += text("{}{}", all.empty() ? "" : ", ", number);
  return all;
}

}  // namespace

void explain_launch(Call& call, const Launch& launch, bool is_graph_node) {
  if (call.forward()) {
    if (!options().targets.empty()) check_launch_on_targets(launch.function, launch.shape);
    return;
  }
  call.describe(shape_text(launch.shape));
  if (!call.refused()) return;
  if (call.code() == CUDA_ERROR_INVALID_HANDLE) {
    if (const auto stream = find_handle(launch.stream)) call.explain(check_context(*stream, current_context()));
  } else if (auto event = launch_event(launch.function, launch.shape)) {
    if (is_graph_node) event->kind = LaunchKind::graph_node;
    call.explain(check_launch(*event));
  }
}

void on_launch(Call& call, const Launch& launch) {
  call.mark_as_launch();
  CUstream stream = named_stream(call, launch.stream);
  if (launch.function == nullptr || (launch.stream != nullptr && !on_handle_use(call, {stream}))) return;
  const bool adds_nothing = options().mode == Mode::light && options().hang_seconds == 0;
  if (const auto capture = adds_nothing && !any_capture() ? std::nullopt : capture_of(stream)) {
    launch_in_capture(call, launch, *capture);
  } else {
    launch_on_stream(call, launch, stream);
  }
  if (!call.forward() || !options().targets.empty()) explain_launch(call, launch, false);
}

void on_launch_ex(Call& call, const CUlaunchConfig* config, CUfunction function, void** each_argument, void** extra) {
  if (config == nullptr) return;
  LaunchShape shape{{config->gridDimX, config->gridDimY, config->gridDimZ},
                    {config->blockDimX, config->blockDimY, config->blockDimZ},
                    config->sharedMemBytes};
  add_attributes(shape, config->attrs, config->numAttrs);
  on_launch(call, {function, shape, config->hStream, each_argument, extra});
}

void on_launch_prelude(Call& call) {
  call.excuse();
  if (!call.forward()) per_thread<Prelude>().failure = call.take_inner();
}

void note_prelude_reported() { per_thread<Prelude>().reported = true; }

void on_runtime_launch(Call& call, const void* host_function, const LaunchShape& shape) {
  call.mark_as_launch();
  if (call.forward()) return;
  call.describe(shape_text(shape));
  const Prelude prelude = std::exchange(per_thread<Prelude>(), {});
  if (prelude.reported && is_code_mismatch(call.code())) return call.excuse();
  if (prelude.failure && prelude.failure->code == call.code()) call.adopt(std::move(*prelude.failure));
  on_kernel_use(call, host_function);
  const Device* device = known_device(current_device());
  if (!call.refused() || is_code_mismatch(call.code()) || device == nullptr) return;
  call.explain(check_launch({runtime_kernel_symbol(host_function), shape, *device, std::nullopt}));
}

void on_runtime_launch_ex(Call& call, const cudaLaunchConfig_t* config, const void* host_function) {
  static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute));
  if (config == nullptr || call.forward()) return;
  LaunchShape shape{extents(config->gridDim), extents(config->blockDim), config->dynamicSmemBytes};
  add_attributes(shape, reinterpret_cast<const CUlaunchAttribute*>(config->attrs), config->numAttrs);
  on_runtime_launch(call, host_function, shape);
}

void on_set_attribute(Call& call, CUfunction function, CUfunction_attribute attribute, int value) {
  if (!call.refused() || attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return;
  if (const auto event = launch_event(function, {.dynamic_shared = static_cast<uint32_t>(value)})) {
    call.explain(check_shared_opt_in(*event));
  }
}

void on_tensor_map(Call& call, const TensorMapCall& map) {
  if (!call.refused()) return;
  const TensorMapEvent event{address_of(map.descriptor),
                             map.type,
                             map.rank,
                             address_of(map.address),
                             peek_array(map.extents, map.rank),
                             peek_array(map.strides, map.rank - 1),
                             peek_array(map.box, map.rank),
                             peek_array(map.element_strides, map.rank),
                             map.interleave,
                             map.swizzle,
                             map.fill};
  call.describe(text("rank {}, globalDim ({}), globalStrides ({}), boxDim ({})", map.rank, list_text(event.extents),
                     list_text(event.strides), list_text(event.box)));
  call.explain(check_tensor_map(event));
}

}  // namespace cudaguard
