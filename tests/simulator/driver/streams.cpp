// Streams, events, captures and graphs. Work runs when it is queued, unless its stream is busy or has faulted.
// A fault stays unnoticed until the next synchronisation.
#include <sys/mman.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "simulator/driver/patches.h"
#include "simulator/driver/state.h"

namespace simulator {
namespace {

thread_local CUstreamCaptureMode thread_capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

// A handle is a pointer from malloc, so the next one is likely to be the last that was freed. A fresh one has an
// address that none had before, and still leaves no memory behind.
template <class Object>
struct Handles {
  static inline const bool kAreFresh = !setting("SIM_FRESH_HANDLES", "").empty();

  static Object* make(Object object) {
    constexpr size_t kRoom = size_t{1} << 36;
    if (!kAreFresh) return new Object(std::move(object));
    static auto* next = static_cast<char*>(
        mmap(nullptr, kRoom, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    [[maybe_unused]] static const int small_pages = madvise(next, kRoom, MADV_NOHUGEPAGE);
    return new (std::exchange(next, next + getpagesize())) Object(std::move(object));
  }

  static void destroy(Object* object) {
    if (!kAreFresh) return delete object;
    object->~Object();
    madvise(object, getpagesize(), MADV_DONTNEED);
  }
};

CUstream create_stream(bool blocking) {
  return *state().streams.insert(Handles<CUstream_st>::make({current, blocking})).first;
}

CUstream capturing_stream(bool blocking_only) {
  const auto found = std::ranges::find_if(state().streams, [&](CUstream stream) {
    return stream->capture != nullptr && (stream->blocking || !blocking_only);
  });
  return found != state().streams.end() ? *found : nullptr;
}

bool is_legacy(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }

bool is_gated(CUstream stream) { return stream->gate != nullptr && stream->gate[0] == 0; }

bool is_busy(CUstream stream) { return is_gated(stream) || stream->busy_until > std::chrono::steady_clock::now(); }

void wait_at_gate(CUstream stream) {
  for (int tries = 0; is_gated(stream) && tries < 3000; tries++) usleep(1000);
  if (is_gated(stream)) stream->gate[1] = 1;
  stream->gate = nullptr;
}

// Runs the stream's work, all of it or up to a position.
void drain(CUstream stream, const StreamPosition* until = nullptr) {
  while (!stream->faulted && (until == nullptr || !until->reached)) {
    wait_at_gate(stream);
    std::this_thread::sleep_until(std::exchange(stream->busy_until, {}));
    if (stream->queue.empty()) break;
    const auto operation = std::move(stream->queue.front());
    stream->queue.pop_front();
    operation(stream);
  }
}

bool is_pending(const std::shared_ptr<StreamPosition>& position) {
  return position && !position->reached && state().streams.contains(position->stream);
}

// The real one takes 1021 launches or writes, and then the host waits. Events take no place in it.
size_t queue_length() {
  const std::string scale = state().version >= 12060 ? setting("CUDA_SCALE_LAUNCH_QUEUES", "1x") : "1x";
  return 1024 * std::stoul(scale) - 3;
}

bool is_free(CUstream stream) {
  return stream->busy_until == std::chrono::steady_clock::time_point{} && stream->gate == nullptr && !stream->faulted &&
         stream->queue.empty();
}

void run_in_turn(CUstream stream, std::function<void(CUstream)> operation) {
  if (stream->gate != nullptr && (!is_gated(stream) || stream->queue.size() >= queue_length())) drain(stream);
  is_free(stream) ? operation(stream) : stream->queue.push_back(std::move(operation));
}

std::shared_ptr<StreamPosition> position_of(CUstream stream) {
  auto position = std::make_shared<StreamPosition>(stream);
  run_in_turn(stream, [position](CUstream) { position->reached = true; });
  return position;
}

void wait_for(const std::shared_ptr<StreamPosition>& position, CUstream stream) {
  if (!is_pending(position) || position->stream == stream) return;
  stream->busy_until = std::max(stream->busy_until, position->stream->busy_until);
  if (stream->gate == nullptr && is_gated(position->stream)) stream->gate = position->stream->gate;
  run_in_turn(stream, [position](CUstream waiting) {
    if (is_pending(position)) drain(position->stream, position.get());
    waiting->faulted = is_pending(position);
  });
}

// Only for work that has yet to run here, since the rest has had its effect.
void order_with_legacy_stream(CUstream stream) {
  const auto legacy = state().default_streams.find(stream->context);
  if (!stream->blocking || legacy == state().default_streams.end() || legacy->second == nullptr) return;
  for (CUstream other : stream == legacy->second ? state().streams : std::set{legacy->second}) {
    if (other != stream && other->blocking && other->context == stream->context && !other->queue.empty() &&
        !other->faulted)
      wait_for(position_of(other), stream);
  }
}

CUresult finish(CUevent event) {
  if (is_pending(event->recorded)) drain(event->recorded->stream, event->recorded.get());
  // A fault behind the event has yet to happen.
  return is_pending(event->recorded) ? state().sticky = state().unnoticed_fault : CUDA_SUCCESS;
}

CUresult with_stream(const char* name, CUstream handle, const std::function<CUresult(CUstream)>& body) {
  return api(name, Needs::context,
             [&] { return resolve(handle) != nullptr ? body(resolve(handle)) : CUDA_ERROR_INVALID_HANDLE; });
}

}  // namespace

CUstream resolve(CUstream stream) {
  static thread_local CUstream own_default = nullptr;
  if (!is_legacy(stream) && stream != CU_STREAM_PER_THREAD) {
    if (state().streams.contains(stream)) return stream;
    if (Handles<CUstream_st>::kAreFresh) std::abort();  // the real driver crashes once that memory is reused
    return nullptr;
  }
  CUstream& known = is_legacy(stream) ? state().default_streams[current] : own_default;
  if (known == nullptr) known = create_stream(true);
  return known;
}

CUresult enqueue(CUstream handle, std::function<void(CUstream)> operation, const CUgraphNode_st& as_node) {
  if (CUstream other = is_legacy(handle) ? capturing_stream(true) : nullptr) {
    other->capture->invalid = true;
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  }
  CUstream stream = resolve(handle);
  stream->last_was_marker = false;
  if (stream->capture != nullptr) {
    CUgraphNode node = add_node(stream->capture, as_node.type, {}, std::move(operation));
    *node = as_node;
    node->after = std::exchange(stream->capture_ends, {node});
    return stream->capture->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  }
  order_with_legacy_stream(stream);
  run_in_turn(stream, std::move(operation));
  return CUDA_SUCCESS;
}

// A kernel needs room on the GPU, and cannot pass work that waits behind a running kernel on its connection.
CUstream stream_in_the_way(CUstream stream) {
  const bool shares_connection = setting("CUDA_DEVICE_MAX_CONNECTIONS", "") == "1";
  const auto found = std::ranges::find_if(state().streams, [&](CUstream other) {
    return other != stream && is_gated(other) && (other->fills_gpu || (shares_connection && !other->queue.empty()));
  });
  return found != state().streams.end() ? *found : nullptr;
}

CUresult synchronize(CUstream stream) {
  if (stream == CU_STREAM_LEGACY) order_with_legacy_stream(resolve(stream));
  for (CUstream each : state().streams) {
    if (stream == nullptr || each == resolve(stream)) drain(each);
  }
  return state().sticky = state().unnoticed_fault;
}

void wait_for_held_streams() {
  for (CUstream stream : state().streams) {
    if (is_gated(stream)) drain(stream);
  }
}

CUresult refuse_during_capture() {
  CUstream stream = thread_capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED ? capturing_stream(false) : nullptr;
  if (stream == nullptr) return CUDA_SUCCESS;
  if (!stream->capture->binds_all_threads && stream->capture->thread != pthread_self()) return CUDA_SUCCESS;
  stream->capture->invalid = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

}  // namespace simulator

using namespace simulator;

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return api(__func__, Needs::context, [&] {
    *stream = create_stream(flags != CU_STREAM_NON_BLOCKING);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  return cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy(CUstream handle) {
  return with_stream(__func__, handle, [](CUstream stream) {
    state().streams.erase(stream);
    Handles<CUstream_st>::destroy(stream);
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamSynchronize(CUstream handle) { return with_stream(__func__, handle, synchronize); }

CUresult cuStreamQuery(CUstream handle) {
  if (static const bool tells = number_setting("SIM_TELLS_QUERIES", 0) != 0; tells) std::putchar('?');
  return with_stream(__func__, handle,
                     [](CUstream stream) { return is_busy(stream) ? CUDA_ERROR_NOT_READY : synchronize(stream); });
}

CUresult cuCtxSynchronize() {
  return api(__func__, Needs::context, [] {
    CUstream capturing = capturing_stream(false);
    if (capturing == nullptr) return synchronize(nullptr);
    capturing->capture->invalid = true;  // whichever thread asks, in whatever mode
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
  });
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return context == current ? cuCtxSynchronize() : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuStreamWriteValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned /*flags*/) {
  return with_stream(__func__, handle, [&](CUstream stream) {
    auto* word = reinterpret_cast<uint32_t*>(contents_of(address, sizeof value));
    if (word == nullptr) return CUDA_ERROR_INVALID_VALUE;
    const CUresult queued = enqueue(handle, [=](CUstream) { __atomic_store_n(word, value, __ATOMIC_RELEASE); });
    stream->last_was_marker = true;
    return queued;
  });
}

// Only the wait for a flag to be raised.
CUresult cuStreamWaitValue32(CUstream handle, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  return with_stream(__func__, handle, [&](CUstream) {
    if (value != 1 || flags != CU_STREAM_WAIT_VALUE_GEQ) return CUDA_ERROR_NOT_SUPPORTED;
    return enqueue(handle, [=](CUstream stream) { stream->gate = reinterpret_cast<int*>(address); });
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return api(__func__, Needs::context, [&] {
    *event = *state().events.insert(Handles<CUevent_st>::make({current})).first;
    return CUDA_SUCCESS;
  });
}

CUresult cuEventDestroy(CUevent event) {
  return api(__func__, Needs::context, [&] {
    if (state().events.erase(event) == 0) return CUDA_ERROR_INVALID_HANDLE;
    Handles<CUevent_st>::destroy(event);
    return CUDA_SUCCESS;
  });
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
  return with_stream(__func__, handle, [&](CUstream stream) {
    if (!state().events.contains(event)) std::abort();  // the real driver crashes here
    if (event->context != stream->context) return CUDA_ERROR_INVALID_HANDLE;
    event->recorded = stream->capture == nullptr ? std::make_shared<StreamPosition>(stream) : nullptr;
    event->capture = stream->capture != nullptr ? stream->capture->id : 0;
    event->capture_ends = stream->capture_ends;
    if (!event->recorded) return CUDA_SUCCESS;
    return enqueue(handle, [position = event->recorded](CUstream) { position->reached = true; });
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return api(__func__, Needs::context, [&] { return finish(event); });
}

CUresult cuEventQuery(CUevent event) {
  return api(__func__, Needs::context, [&] {
    return is_pending(event->recorded) && is_busy(event->recorded->stream) ? CUDA_ERROR_NOT_READY : finish(event);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  *milliseconds = 0;
  const CUresult first = cuEventQuery(start);
  return first != CUDA_SUCCESS ? first : cuEventQuery(end);
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned /*flags*/) {
  return with_stream(__func__, handle, [&](CUstream stream) {
    for (CUstream other : state().streams) {
      if (other->capture != nullptr && other->capture->id == event->capture) stream->capture = other->capture;
    }
    for (CUgraphNode node : event->capture_ends) {
      if (stream->capture != nullptr && std::ranges::count(stream->capture_ends, node) == 0)
        stream->capture_ends.push_back(node);
    }
    wait_for(event->recorded, stream);
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchHostFunc(CUstream handle, CUhostFn function, void* data) {
  return with_stream(__func__, handle, [&](CUstream) {
    return enqueue(handle, [=](CUstream) { function(data); }, {CU_GRAPH_NODE_TYPE_HOST});
  });
}

CUresult cuStreamGetCtx(CUstream handle, CUcontext* context) {
  return with_stream(__func__, handle, [&](CUstream stream) {
    *context = stream->context;
    return CUDA_SUCCESS;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, thread_capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode) {
  static uint64_t last_id = 0;
  return with_stream(__func__, handle, [&](CUstream stream) {
    stream->capture = new CUgraph_st{{}, ++last_id};
    stream->capture->binds_all_threads = mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return with_stream(__func__, handle, [&](CUstream stream) {
    CUgraph captured = stream->capture;
    for (CUstream each : state().streams) {
      if (each->capture != captured) continue;
      each->capture = nullptr;
      each->capture_ends.clear();
    }
    *graph = captured->invalid ? nullptr : captured;
    return captured->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
  });
}

#undef cuStreamGetCaptureInfo
CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id) {
  return with_stream(__func__, handle, [&](CUstream stream) {
    if (is_legacy(handle) && capturing_stream(true) != nullptr) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = stream->capture != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    if (stream->capture != nullptr) *id = stream->capture->id;
    return CUDA_SUCCESS;
  });
}

CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* /*id*/,
                                   CUgraph* /*graph*/, const CUgraphNode** ends, const CUgraphEdgeData** /*edges*/,
                                   size_t* count) {
  return with_stream(__func__, handle, [&](CUstream stream) {
    *status = stream->capture != nullptr ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    *ends = stream->capture_ends.data();
    *count = stream->capture_ends.size();
    return CUDA_SUCCESS;
  });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  *graph = new CUgraph_st;
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* instance, CUgraph graph, unsigned long long /*flags*/) {
  auto* copy = new CUgraph_st(*graph);
  bind_to_patches(*copy);
  *instance = reinterpret_cast<CUgraphExec>(copy);
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream handle) {
  return with_stream(__func__, handle, [&](CUstream stream) {
    auto& last_replay = reinterpret_cast<CUgraph>(instance)->last_replay;
    wait_for(last_replay, stream);
    const auto& nodes = reinterpret_cast<CUgraph>(instance)->nodes;
    static const auto tells = number_setting("SIM_TELLS_REPLAYS", 0);
    if (tells != 0) std::printf("[%zu nodes]", nodes.size());
    // A real graph runs about twice as slowly once its nodes are no single chain.
    const auto joins = [](const auto& node) { return node->after.size() > 1; };
    if (tells == 2)
      std::printf("[%td joins]", std::ranges::count_if(reinterpret_cast<CUgraph>(instance)->shapes, joins));
    for (const auto& node : nodes) enqueue(handle, node);
    if (!is_free(stream)) last_replay = position_of(stream);
    return CUDA_SUCCESS;
  });
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
