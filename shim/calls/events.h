// What a call's arguments mean. A checker may fill in the fields that say so, for those after it. A pointer to an
// argument is one that the allocator may change.
#pragma once

#include <cuda.h>
#include <driver_types.h>

#include <span>

#include "evidence/allocation.h"
#include "evidence/handle.h"
#include "evidence/transfer.h"
#include "gpu/errors.h"
#include "options/checkers.h"
#include "state/graphs.h"
#include "state/stream_record.h"

namespace cudaguard {

// Every driver call, from before its arguments are looked at until it has returned.
struct DriverCall {};

// A call that matters only if it fails.
struct OtherCall {};

struct UsesHandles {
  const void* destroyed_handle = nullptr;  // one of its streams or events
};

// A call that puts something on a stream.
struct Queued : UsesHandles {
  CUstream handle = nullptr;       // never null: a default stream has its own constant
  StreamRecord* stream = nullptr;  // null if the handle is bad, or there is no context
  bool is_captured = false;
  bool capture_was_asked = false;  // otherwise no capture is known of, but one may have begun unseen
  uint64_t capture = 0;            // zero if it is not known which
  Sequence queued_after = 0;       // all of the stream's work up to here comes before it
  const Stack* stack = nullptr;    // from blame/, for work and for what may wait

  // Whether it will run now, on a stream that is known.
  [[nodiscard]] bool runs() const { return stream != nullptr && !is_captured; }
};

// Start-up

struct ProcAddress {
  const char* name;
  void** function;
  int version;
  uint64_t flags;
};

struct DriverVersion {
  const int* version;
};

struct Init {
  std::optional<std::string> visible_devices;
};

// Devices and contexts

struct UsesDevices {
  std::optional<int> first;
  std::optional<int> second{};
};

struct CreateContext {
  const CUcontext* context;
  int device;
  bool is_primary;
};

struct EndContext {
  enum class Way { destroy, reset, release };
  Way way;
  CUcontext context;
  int device = -1;  // of a primary context

  // After the call: a primary context lives until its last release.
  [[nodiscard]] bool is_gone() const;
};

struct ChooseContext {
  CUcontext context;
};

struct EnablePeer {
  CUcontext peer;
};

// Modules

struct LoadModule {
  const void* result;  // where the handle is written; null for a linker's input
  const void* image;
  const char* path = nullptr;
};

struct UnloadModule {
  const void* module;
};

struct GetKernel {
  const void* result;
  const void* module;
  const char* symbol;
  bool from_library;
};

struct GetModule {
  const CUmodule* module;
  CUlibrary library;
};

struct GetVariable {
  const CUdeviceptr* address;
  const size_t* size;
  const void* module;
  const char* symbol;
};

struct GetFunction {
  const CUfunction* function;
  CUkernel kernel;
};

struct UseKernel {
  const void* host_function;
};

struct SetAttribute {
  CUfunction function;
  CUfunction_attribute attribute;
  int value;
};

// Launches

struct KernelCall {
  CUfunction function = nullptr;
  LaunchShape shape;
  void** each_argument = nullptr;
  void** extra = nullptr;
};

// A launch or a replay.
struct RunsKernels : Queued {
  Markers* markers = nullptr;  // this and the rest: from blame/
  uint32_t mark = 0;
  bool is_repeat = false;  // it has been counted with the launch before it
};

struct Launch : RunsKernels {
  KernelCall call;
  const Kernel* kernel = nullptr;            // null if the call has no function or no stream
  mutable bool is_copied = false;            // by whole_work
  mutable bool has_pointers = false;         // by pointers_in
  const CUlaunchConfig* config = nullptr;    // if the call has one
  std::shared_ptr<const void> attachment{};  // from values/; a graph keeps it with the kernel

  [[nodiscard]] PassedArguments arguments() const { return {*kernel, call.each_argument, call.extra}; }
};

// The runtime refuses some launches by itself.
struct RuntimeLaunch {
  const void* host_function;
  const cudaLaunchConfig_t* config;  // or else `shape`
  LaunchShape shape{};
};

// CUDA 13's <<<>>> first fetches the kernel, and then launches it whatever came of that.
struct LaunchPrelude {};

struct EncodeTensorMap {
  const CUtensorMap* descriptor;
  CUtensorMapDataType type;
  uint32_t rank;
  const void* address;
  const uint64_t* extents;
  const uint64_t* strides;
  const uint32_t* box;
  const uint32_t* element_strides;
  CUtensorMapInterleave interleave;
  CUtensorMapSwizzle swizzle;
  CUtensorMapFloatOOBfill fill;
};

// Graphs

struct AddNode {
  CUgraph graph;
  std::optional<KernelCall> kernel{};
  const CUgraphNode* node = nullptr;
  CUgraph child = nullptr;                                  // the node holds a copy of it
  const CUDA_CONDITIONAL_NODE_PARAMS* condition = nullptr;  // the call fills in its bodies
};

// An empty graph, or a copy of one.
struct CreateGraph {
  const CUgraph* graph;
  CUgraph original = nullptr;
};

// The program may add to the graph that it gets.
struct OpenChildGraph {
  CUgraphNode node;
  const CUgraph* child;
};

struct EditNode {
  std::optional<KernelCall> kernel{};
  CUgraphExec instance = nullptr;  // null if it is a graph's node
  CUgraphNode node = nullptr;      // if it is a graph's
};

struct SetNodeAttribute {
  CUkernelNodeAttrID attribute;
};

// Also an update, which gives an instance the contents of a graph.
struct Instantiate {
  const CUgraphExec* instance;
  CUgraph graph;
  uint64_t flags = 0;
  bool is_update = false;
  // From values/: for each of the graph's kernels, those to run behind it in a private copy.
  std::vector<std::vector<Addition>> additions{};
};

struct DestroyGraph {
  const void* graph_or_instance;
  std::shared_ptr<Instance> record = instance_record(graph_or_instance);
};

// The second part is filled in only if it runs.
struct Replay : RunsKernels, Replayed {
  CUgraphExec instance = nullptr;
  CUgraphExec* argument = nullptr;
  CUgraphExec marked_copy = nullptr;  // from blame/: to be run in its place
  bool runs_additions = false;        // values/ asks for that copy, and blame/ may refuse
};

struct BeginCapture : Queued {
  CUstreamCaptureMode mode{};
  CUgraph recaptured = nullptr;  // its nodes get new arguments
};

// A stream's work goes into a command list of Vulkan's, and runs whenever that is submitted.
struct GraphicsCapture {
  bool begins;
};

struct EndCapture {
  CUstream handle;
  const CUgraph* graph;
  std::optional<Capture> capture;  // as it was before the call
};

// Memory. Only a stream-ordered call is on a stream.

struct Allocate : Queued {
  MemoryKind kind = MemoryKind::device;
  void* result = nullptr;    // where the address is written
  size_t* amount = nullptr;  // in bytes; with a width, in rows
  size_t width = 0;
  const size_t* pitch = nullptr;
  CUmemoryPool pool = nullptr;  // null for the device's current one
  uint32_t front = 0;           // this and the rest: from the allocator
  uint32_t tail = 0;
  size_t added = 0;  // to the amount
  bool is_filled = false;

  // These two hold once the call has succeeded.
  [[nodiscard]] uintptr_t& address() const { return *static_cast<uintptr_t*>(result); }
  [[nodiscard]] uint64_t bytes() const { return (pitch != nullptr ? *pitch : 1) * *amount; }

  [[nodiscard]] uint64_t bytes_asked() const { return (pitch != nullptr ? width : 1) * *amount; }
  [[nodiscard]] bool on_host() const { return kind == MemoryKind::pinned || kind == MemoryKind::registered; }
};

struct CreatePool {
  const CUmemoryPool* pool;
  const CUmemPoolProps* properties;
};

struct ShrinkPool {
  CUmemoryPool pool;
  bool destroys_it;
};

struct ReadPoolAttribute {
  CUmemoryPool pool;
  CUmemPool_attribute attribute;
  void* value;
};

struct SetPoolAttribute {
  CUmemoryPool pool;
  CUmemPool_attribute attribute;
};

struct CreatePhysical {
  const CUmemGenericAllocationHandle* handle;
  size_t bytes;
  const CUmemAllocationProp* place;
};

struct ReleasePhysical {
  CUmemGenericAllocationHandle handle;
};

struct MapMemory {
  CUdeviceptr address;
  size_t bytes;
  CUmemGenericAllocationHandle handle;
};

struct Free : Queued {
  FreeCall call = FreeCall::device;
  uintptr_t address = 0;
  size_t bytes = 1;
  CUdeviceptr* argument = nullptr;  // null for host and virtual memory
  std::vector<Allocation> taken{};  // from tracking: what this frees
};

// A prefetch, or an attachment to a stream. It changes no byte, but takes its turn on the stream.
struct PlaceManaged : Queued {
  UsesDevices target{};
};

struct MemoryInfo {
  size_t* free;
};

struct AddressRange {
  CUdeviceptr* base;
  size_t* size;
  CUdeviceptr* address;
};

struct PointerAttributes {
  size_t count;
  const CUpointer_attribute* attributes;
  void* const* values;
  CUdeviceptr* address;
};

struct ExportMemory {
  CUipcMemHandle* handle;
  CUdeviceptr address;
};

struct ImportMemory {
  CUdeviceptr* result;
  CUipcMemHandle* handle;
  bool is_padded = false;  // this and the next: from the allocator
  int bare_code = 0;
};

// Copies and memsets

struct Copy : Queued {
  // What a successful call says of its work. A memset and a small copy to the device may still be under way.
  enum class Returns { at_once, maybe_early, when_done };
  Returns returns = Returns::at_once;
  std::optional<Transfer> single{};  // none if its bytes are not known, as of a CUDA array
  std::vector<Transfer> batch{};
  bool is_shaped = false;  // its arguments are in a struct
  const CUDA_MEMCPY2D* shape_2d = nullptr;
  const CUDA_MEMCPY3D* shape_3d = nullptr;

  [[nodiscard]] std::span<const Transfer> transfers() const { return single ? std::span(&*single, 1) : batch; }
};

struct CreateArray {
  const CUDA_ARRAY3D_DESCRIPTOR* shape;  // or else the next
  const CUDA_ARRAY_DESCRIPTOR* flat_shape = nullptr;
};

struct CreateTexture {
  const CUDA_RESOURCE_DESC* resource;
};

struct MapHostPointer {
  const void* address;
};

// These two are checked by the runtime itself.
struct RuntimeCopy2D {
  Transfer transfer;
};

struct SymbolCopy {
  size_t bytes;
  size_t offset;
  std::optional<Variable> variable{};  // from tracking
};

// Streams and events

struct CreateHandle {
  HandleKind kind;
  const void* result;
  unsigned flags = 0;
  const Stack* stack = nullptr;  // from blame/
};

struct DestroyHandle : UsesHandles {
  HandleKind kind = HandleKind::stream;
  const void* pointer = nullptr;
  const Stack* stack = nullptr;    // from blame/
  std::optional<Handle> before{};  // from tracking
};

struct RecordEvent : Queued {
  CUevent event = nullptr;
};

// What comes later on the stream may have to wait for it.
struct HoldsStream : Queued {};

struct WaitEvent : HoldsStream {
  CUevent event = nullptr;
};

struct HostFunction : HoldsStream {};

// A stream waits for a word in memory, or writes one.
struct StreamValue : HoldsStream {
  enum class Action { wait, write, batch };
  Action action = Action::wait;
  CUdeviceptr address = 0;  // zero for a batch
};

// All streams of a context record an event, or wait for one.
struct OrderContext {};

// A wait or a query. If it succeeds, the work that it names is over.
struct Synchronize : UsesHandles {
  CUcontext context = nullptr;  // either all of this context,
  StreamPoint point{};          // or one stream, up to a point
  CUevent event = nullptr;      // that the point came from
  bool is_query = false;
  const Stack* stack = nullptr;  // from blame/
};

// It succeeds only once both events have happened.
struct TimeEvents : UsesHandles {
  CUevent start = nullptr;
  CUevent end = nullptr;
};

// Pools. These come from an adapter in frameworks/pools, to `after` alone, and may come under the pool's own lock.

struct TensorAllocated {
  Allocation tensor;
};

struct TensorFreed {
  uintptr_t address;
  const Stack* stack;
};

// PyTorch's record_stream: the pool will not reuse the tensor until this stream has passed its free.
struct TensorUsedOn {
  uintptr_t address;
  CUstream stream;
};

// The runtime's last error

struct ReadLastError {
  bool clears;
};

struct ErrorText {
  int code;
};

// The handle that a successful call wrote; its type differs from call to call.
inline const void* written_handle(const void* result) { return *static_cast<const void* const*>(result); }

}  // namespace cudaguard
