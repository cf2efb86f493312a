// What the parts of the stand-in driver share.
#pragma once

#include <cuda.h>
#include <unistd.h>

#include <chrono>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "simulator/machine.h"

// The driver's opaque types, by the names that cuda.h gives them.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st {
  int device = 0;
  bool active = false;
  bool is_green = false;
};

struct CUfunc_st {
  std::string name;
  std::string cubin;
  bool is_library_kernel = false;
  std::vector<std::pair<size_t, size_t>> parameters;
  int registers = 16;
  int launch_bound = 1024;
  int static_shared = 0;
  int max_dynamic_shared = 0;
  std::array<unsigned, 3> cluster{};
  bool large_clusters = false;
  CUfunc_st* twin = nullptr;  // a CUkernel's CUfunction
  bool is_loaded = false;
};

struct CUgraphNode_st {
  CUgraphNodeType type;
  std::vector<CUgraphNode> after{};
  CUDA_KERNEL_NODE_PARAMS launch{};
  CUDA_MEMCPY3D copy{};
  CUDA_MEMSET_NODE_PARAMS fill{};
  CUgraph body = nullptr;
  bool overlaps = false;  // its first edge is a programmatic one
};

struct CUmemPoolHandle_st {
  int device = 0;  // -1 on the host
  CUdeviceptr reserve = 0;
  int blocks = 0;
  bool is_destroyed = false;
  uint64_t limit = 0;
  uint64_t used = 0;
  uint64_t most_used = 0;
};

// Reached when the stream has run all that was queued before an event was recorded.
struct StreamPosition {
  CUstream stream = nullptr;
  bool reached = false;
};

struct CUgraph_st {
  std::vector<std::function<void(CUstream)>> nodes;
  uint64_t id = 0;
  bool invalid = false;
  std::vector<std::shared_ptr<CUgraphNode_st>> shapes{};  // one for each node
  bool binds_all_threads = true;                          // while it is captured
  pthread_t thread = pthread_self();
  std::shared_ptr<StreamPosition> last_replay{};
};

struct CUstream_st {
  CUcontext context = nullptr;
  bool blocking = true;
  bool faulted = false;
  bool last_was_marker = false;
  std::chrono::steady_clock::time_point busy_until{};
  std::deque<std::function<void(CUstream)>> queue;
  CUgraph capture = nullptr;
  std::vector<CUgraphNode> capture_ends{};  // what its next captured call comes after
  volatile int* gate = nullptr;             // its kernel runs until this is set
  bool fills_gpu = false;
};

struct CUevent_st {
  CUcontext context = nullptr;
  std::shared_ptr<StreamPosition> recorded;
  uint64_t capture = 0;  // a stream that waits for it joins that capture
  std::vector<CUgraphNode> capture_ends{};
};
// NOLINTEND(readability-identifier-naming)

namespace simulator {

enum class Kind { device, pinned, registered, managed, host_pool };

struct Block {
  size_t size = 0;
  Kind kind = Kind::device;
  int device = 0;
  char* contents = nullptr;
  CUmemoryPool pool = nullptr;
  bool copies_wait = false;
};

struct State {
  std::recursive_mutex mutex;
  int version = number_setting("SIM_DRIVER", 13000);
  pid_t started_in = 0;
  std::vector<std::pair<size_t, const Model*>> visible;  // with the machine's index
  std::array<CUctx_st, 8> primaries;
  std::map<CUcontext, CUstream> default_streams;
  std::set<CUstream> streams;
  std::set<CUevent> events;
  std::set<CUfunction> functions;
  std::map<CUdeviceptr, Block> blocks;
  std::map<CUdeviceptr, size_t> ever_small;  // small blocks share a mapping, so a write near one does not fault
  std::map<CUdeviceptr, size_t> unmapped;    // stream-ordered blocks that cuMemFree took away at once
  CUdeviceptr variables = 0;                 // all __device__ variables share this place
  std::set<std::pair<int, int>> peers;
  CUresult unnoticed_fault = CUDA_SUCCESS;
  int faulted_gpu = -1;  // the machine's index
  CUresult sticky = CUDA_SUCCESS;
  CUlogsCallback log_callback = nullptr;
};

State& state();
inline thread_local CUcontext current = nullptr;
inline const Model& current_model() { return *state().visible.at(current->device).second; }

void log(const std::string& line);

inline CUresult refuse(CUresult error, const std::string& why) {
  log(why);
  return error;
}

enum class Needs { nothing, start, context };

// Checks what every call checks, runs the body under the driver's lock, and logs a failure as the real one does.
CUresult api(const char* name, Needs needs, const std::function<CUresult()>& body);

// The block that holds all of the range, as a pointer to its contents; null if there is none.
char* contents_of(CUdeviceptr address, size_t bytes, const Block** block = nullptr);
uint64_t free_memory(int device);
CUresult allocate(CUdeviceptr* address, size_t bytes, Kind kind);

void release_pooled(CUdeviceptr address);
CUstream resolve(CUstream stream);  // null if it was destroyed
// In a capture it becomes a node like `as_node`.
CUresult enqueue(CUstream handle, std::function<void(CUstream)> operation,
                 const CUgraphNode_st& as_node = {CU_GRAPH_NODE_TYPE_EMPTY});
CUresult synchronize(CUstream stream);  // null for all
void wait_for_held_streams();
CUresult refuse_during_capture();
CUstream stream_in_the_way(CUstream stream);  // of a kernel; null if there is none
CUgraphNode add_node(CUgraph graph, CUgraphNodeType type, std::vector<CUgraphNode> after,
                     std::function<void(CUstream)> operation);

CUresult replace_operation(CUgraphExec instance, CUgraphNode node, std::function<void(CUstream)> operation);

using Shape = std::array<std::array<unsigned, 3>, 2>;  // the grid and the block

void run_kernel(const CUfunc_st& kernel, const Shape& shape, const std::string& arguments, CUstream stream);
void run_zone_kernel(const std::string& arguments, CUstream stream);
size_t stress_job_size(const std::string& name);
void run_stress_kernel(const std::string& name, const std::string& arguments);
void run_scan_kernel(const Shape& shape, const std::string& arguments, CUstream stream);
void run_arithmetic(const std::string& name, const Shape& shape, const std::string& arguments);

// With user-triggered dumps on, a write to the pipe then dumps this kernel.
void offer_core_dump(const CUfunc_st& kernel, const Shape& shape);
void dump_core_if_asked(const CUfunc_st& kernel, const Shape& shape, const std::string& arguments);

}  // namespace simulator
