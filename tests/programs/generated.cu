// Correct programs, drawn from SEEDS. Each thread has streams and buffers of its own, and orders every two uses of a
// buffer in one of the ways that CUDA has. The host works out the same results, and any difference is printed.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <sstream>
#include <thread>
#include <vector>

#include "mix.h"
#include "scenario.h"

__device__ void mix_one(const Mixing& job) {
  const uint32_t index = threadIdx.x;
  if (index < job.count) job.to[index] = mixed(job.to[index], job.from[index], job.salt);
}
__global__ void mix_words(uint32_t* to, const uint32_t* from, uint32_t count, uint32_t salt) {
  mix_one({to, from, count, salt});
}
__global__ void mix_struct(Mixing job) { mix_one(job); }
__global__ void mix_table(uint32_t** table, const uint32_t* from, uint32_t count, uint32_t salt) {
  mix_one({*table, from, count, salt});
}

namespace {

constexpr int kStreams = 4;  // the first is the legacy stream, and the second a blocking one
constexpr int kHost = kStreams;

// A wait for the whole GPU is illegal while any thread captures.
std::shared_mutex capturing;

void check(int result, int line) {
  if (result != 0) std::printf("line %d gave %d\n", line, result);
}
#define CHECK(call) check(call, __LINE__)

enum class Kind { device, pooled, pinned, managed };

struct Buffer {
  Kind kind;
  uint32_t* words = nullptr;
  std::vector<uint32_t> expected;
  int writer = kHost;    // the stream whose write the host has not waited for
  unsigned readers = 0;  // a bit for each stream
  bool is_in_graph = false;

  size_t bytes() const { return expected.size() * sizeof(uint32_t); }
  CUdeviceptr address(size_t word = 0) const { return reinterpret_cast<CUdeviceptr>(words + word); }
};

struct Node {
  Buffer* to;
  Buffer* from;
  uint32_t count;
  uint32_t salt;
};

struct Instance {
  cudaGraph_t graph;
  cudaGraphExec_t handle;
  std::vector<Node> nodes;
};

class Program {
 public:
  Program(uint32_t seed, bool is_alone) : random_(seed), is_alone_(is_alone) {}

  uint32_t run() {
    for (int index = 1; index < kStreams; index++) streams_[index] = new_stream(index == 1 ? 0 : cudaStreamNonBlocking);
    CHECK(cudaEventCreate(&event_));
    for (int count = 0; count < 4; count++) allocate();
    using Step = void (Program::*)();
    constexpr Step kSteps[] = {&Program::launch,       &Program::launch,    &Program::launch, &Program::copy,
                               &Program::copy,         &Program::set,       &Program::upload, &Program::verify,
                               &Program::allocate,     &Program::free,      &Program::stall,  &Program::capture,
                               &Program::replay,       &Program::replay,    &Program::edit,   &Program::split,
                               &Program::renew_stream, &Program::fork_child};
    for (int step = 40 + below(80); step > 0; step--) (this->*kSteps[below(std::size(kSteps))])();
    for (const auto& buffer : buffers_) verify(*buffer);
    for (const Instance& instance : instances_) CHECK(DRIVER(cuGraphExecDestroy)(instance.handle));
    while (!buffers_.empty()) free(buffers_.begin());
    for (int index = 1; index < kStreams; index++) {
      host_waits_for(index);
      CHECK(cudaStreamDestroy(streams_[index]));
    }
    return checksum_;
  }

 private:
  uint32_t below(size_t limit) { return random_() % limit; }
  Buffer& any_buffer() { return *buffers_[below(buffers_.size())]; }

  // A kernel that is given pinned memory is left out of the search for races, so few are.
  Buffer& kernels_buffer() {
    Buffer& first = any_buffer();
    return first.kind == Kind::pinned ? any_buffer() : first;
  }

  void host_waits_for(int stream) {
    const uint32_t way = below(5);
    if (way == 1 || way == 2) CHECK(cudaEventRecord(event_, streams_[stream]));
    if (way == 0) CHECK(cudaStreamSynchronize(streams_[stream]));
    if (way == 1) CHECK(cudaEventSynchronize(event_));
    while (way == 2 && cudaEventQuery(event_) == cudaErrorNotReady) std::this_thread::yield();
    while (way == 3 && cudaStreamQuery(streams_[stream]) == cudaErrorNotReady) std::this_thread::yield();
    if (way != 4) return;
    const std::shared_lock no_capture(capturing);
    CHECK(cudaDeviceSynchronize());
  }

  void order(int later, int earlier) {
    if (earlier == kHost || earlier == later || later + earlier == 1) return;
    if (later == kHost || below(4) == 0) return host_waits_for(earlier);
    CHECK(cudaEventRecord(event_, streams_[earlier]));
    CHECK(cudaStreamWaitEvent(streams_[later], event_, 0));
  }

  void read(Buffer& buffer, int stream) {
    order(stream, buffer.writer);
    if (stream != kHost) buffer.readers |= 1U << stream;
  }

  void write(Buffer& buffer, int stream) {
    order(stream, buffer.writer);
    for (int reader = 0; reader < kStreams; reader++) {
      if ((buffer.readers >> reader & 1) != 0) order(stream, reader);
    }
    buffer.readers = 0;
    buffer.writer = stream;
  }

  void allocate() {
    constexpr uint32_t kSizes[] = {1, 7, 128, 250, 1024};
    Buffer& buffer = *buffers_.emplace_back(new Buffer{static_cast<Kind>(below(4))});
    buffer.expected.resize(kSizes[below(std::size(kSizes))]);
    void** result = reinterpret_cast<void**>(&buffer.words);
    if (buffer.kind == Kind::device) CHECK(cudaMalloc(result, buffer.bytes()));
    if (buffer.kind == Kind::pooled)
      CHECK(cudaMallocAsync(result, buffer.bytes(), streams_[buffer.writer = below(kStreams)]));
    if (buffer.kind == Kind::pinned) CHECK(cudaHostAlloc(result, buffer.bytes(), 0));
    if (buffer.kind == Kind::managed) CHECK(cudaMallocManaged(result, buffer.bytes()));
    upload(buffer);
  }

  void free() {
    const auto found = buffers_.begin() + below(buffers_.size());
    if (!(*found)->is_in_graph && buffers_.size() >= 4) free(found);
  }

  void free(std::vector<std::unique_ptr<Buffer>>::iterator found) {
    Buffer& buffer = **found;
    const bool is_in_order = buffer.kind == Kind::pooled && below(2) == 0;
    const int stream = is_in_order ? below(kStreams) : kHost;
    // All other frees wait for the GPU.
    if (buffer.kind == Kind::pooled) write(buffer, stream);
    const std::shared_lock no_capture(capturing);
    if (is_in_order) {
      CHECK(cudaFreeAsync(buffer.words, streams_[stream]));
    } else {
      CHECK(buffer.kind == Kind::pinned ? cudaFreeHost(buffer.words) : cudaFree(buffer.words));
    }
    buffers_.erase(found);
  }

  void upload() { upload(any_buffer()); }

  void upload(Buffer& buffer) {
    std::generate(buffer.expected.begin(), buffer.expected.end(), std::ref(random_));
    const bool is_direct = buffer.kind == Kind::pinned || (buffer.kind == Kind::managed && below(2) == 0);
    write(buffer, is_direct ? kHost : 0);
    if (is_direct) return void(std::copy(buffer.expected.begin(), buffer.expected.end(), buffer.words));
    CHECK(cudaMemcpy(buffer.words, buffer.expected.data(), buffer.bytes(), cudaMemcpyHostToDevice));
  }

  void verify() { verify(any_buffer()); }

  void verify(Buffer& buffer) {
    std::vector<uint32_t> seen(buffer.expected.size());
    const int stream = buffer.kind == Kind::pinned ? kHost : below(kStreams);
    read(buffer, stream);
    if (stream == kHost) {
      std::copy_n(buffer.words, seen.size(), seen.begin());
    } else if (stream == 0) {
      CHECK(cudaMemcpy(seen.data(), buffer.words, buffer.bytes(), cudaMemcpyDeviceToHost));
    } else {
      CHECK(COPY_ASYNC(seen.data(), buffer.words, buffer.bytes(), streams_[stream]));
      host_waits_for(stream);
    }
    if (seen != buffer.expected) std::puts("a buffer holds the wrong words");
    for (const uint32_t word : seen) checksum_ = mixed(checksum_, word, 1);
  }

  Node any_node() {
    Buffer& to = kernels_buffer();
    Buffer& from = kernels_buffer();
    const size_t most = std::min(to.expected.size(), from.expected.size());
    return {&to, &from, static_cast<uint32_t>(below(2) == 0 ? most : 1 + below(most)), below(3)};
  }

  void expect(const Node& node, int stream) {
    read(*node.from, stream);
    write(*node.to, stream);
    for (uint32_t index = 0; index < node.count; index++)
      node.to->expected[index] = mixed(node.to->expected[index], node.from->expected[index], node.salt);
  }

  void launch() {
    const Node node = any_node();
    const int stream = below(kStreams);
    expect(node, stream);
    cudaStream_t handle = streams_[stream];
    const uint32_t way = below(8);
    if (way < 4) return mix_words<<<1, 1024, 0, handle>>>(node.to->words, node.from->words, node.count, node.salt);
    if (way < 7) return mix_struct<<<1, 1024, 0, handle>>>({node.to->words, node.from->words, node.count, node.salt});
    uint32_t** table = nullptr;
    CHECK(cudaMalloc(&table, sizeof table));
    CHECK(cudaMemcpy(table, &node.to->words, sizeof table, cudaMemcpyHostToDevice));
    order(stream, 0);
    mix_table<<<1, 1024, 0, handle>>>(table, node.from->words, node.count, node.salt);
  }

  // A kernel takes the front of a buffer, and a memset on another stream the rest.
  void split() {
    Node node = any_node();
    if (node.to == node.from || node.count == node.to->expected.size()) return;
    const int stream = 2 + below(2);
    const int other = 5 - stream;
    Buffer as_it_was = *node.to;
    write(as_it_was, other);
    expect(node, stream);
    mix_struct<<<1, 1024, 0, streams_[stream]>>>({node.to->words, node.from->words, node.count, node.salt});
    std::fill(node.to->expected.begin() + node.count, node.to->expected.end(), 0);
    CHECK(DRIVER(cuMemsetD8Async)(node.to->address(node.count), 0, node.to->bytes() - node.count * sizeof(uint32_t),
                                  streams_[other]));
    order(stream, other);
  }

  void copy() {
    const Node node = any_node();
    Buffer& from = below(2) == 0 ? *node.from : any_buffer();
    if (node.to == &from) return;
    const size_t count = std::min<size_t>(node.count, from.expected.size());
    const size_t offset = below(node.to->expected.size() - count + 1);
    const bool is_synchronous = below(4) == 0;
    const int stream = is_synchronous ? 0 : below(kStreams);
    read(from, stream);
    write(*node.to, stream);
    std::copy_n(from.expected.begin(), count, node.to->expected.begin() + offset);
    uint32_t* to = node.to->words + offset;
    if (is_synchronous) return CHECK(cudaMemcpy(to, from.words, count * sizeof(uint32_t), cudaMemcpyDefault));
    CHECK(COPY_ASYNC(to, from.words, count * sizeof(uint32_t), streams_[stream]));
  }

  void set() {
    Buffer& buffer = any_buffer();
    const int stream = below(kStreams);
    const uint32_t byte = below(100);
    write(buffer, stream);
    std::fill(buffer.expected.begin(), buffer.expected.end(), byte * 0x01010101);
    if (stream == 0) return CHECK(cudaMemset(buffer.words, byte, buffer.bytes()));
    CHECK(DRIVER(cuMemsetD8Async)(buffer.address(), byte, buffer.bytes(), streams_[stream]));
  }

  void stall() { spin_for<<<1, 1, 0, streams_[below(kStreams)]>>>(1); }

  cudaGraph_t graph_of(const std::vector<Node>& nodes) {
    const std::unique_lock alone(capturing);
    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamBeginCapture(streams_[2], cudaStreamCaptureModeThreadLocal));
    spin_for<<<1, 1, 0, streams_[2]>>>(1);
    for (const Node& node : nodes) {
      node.to->is_in_graph = node.from->is_in_graph = true;
      mix_words<<<1, 1024, 0, streams_[2]>>>(node.to->words, node.from->words, node.count, node.salt);
    }
    CHECK(cudaStreamEndCapture(streams_[2], &graph));
    return graph;
  }

  void capture() {
    if (instances_.size() == 2) return;
    std::vector<Node> nodes(1 + below(3));
    for (Node& node : nodes) node = any_node();
    Instance& instance = instances_.emplace_back(Instance{graph_of(nodes), nullptr, nodes});
    CHECK(cudaGraphInstantiateWithFlags(&instance.handle, instance.graph, 0));
  }

  void replay() {
    if (instances_.empty()) return;
    Instance& instance = instances_[below(instances_.size())];
    const int stream = below(kStreams);
    for (const Node& node : instance.nodes) expect(node, stream);
    CHECK(cudaGraphLaunch(instance.handle, streams_[stream]));
    if (below(2) != 0) return;
    // Nothing but the instance orders this replay behind the last.
    const int next = below(kStreams);
    if (below(2) == 0) edit(instance, true);
    for (const Node& node : instance.nodes) order(next, node.from->writer != stream ? node.from->writer : kHost);
    for (const Node& node : instance.nodes) {
      if (node.from->writer == stream && writes(instance, node.from)) node.from->writer = next;
      node.to->writer = next;
      node.to->readers = 0;
    }
    for (const Node& node : instance.nodes) expect(node, next);
    CHECK(cudaGraphLaunch(instance.handle, streams_[next]));
  }

  static bool writes(const Instance& instance, const Buffer* buffer) {
    return std::any_of(instance.nodes.begin(), instance.nodes.end(),
                       [&](const Node& node) { return node.to == buffer; });
  }

  void edit() {
    if (!instances_.empty()) edit(instances_[below(instances_.size())], false);
  }

  void edit(Instance& instance, bool keeps_buffers) {
    const size_t place = below(instance.nodes.size());
    Node& node = instance.nodes[place];
    if (!keeps_buffers) node = any_node();
    node.salt++;
    node.to->is_in_graph = node.from->is_in_graph = true;
    if (CUgraphExecUpdateResultInfo result{}; below(2) == 0)
      return CHECK(DRIVER(cuGraphExecUpdate_v2)(instance.handle, graph_of(instance.nodes), &result));
    std::vector<cudaGraphNode_t> handles(instance.nodes.size() + 1);
    size_t count = handles.size();
    CHECK(cudaGraphGetNodes(instance.graph, handles.data(), &count));
    CUDA_KERNEL_NODE_PARAMS launch{};
    CHECK(DRIVER(cuGraphKernelNodeGetParams_v2)(handles[place + 1], &launch));
    void* arguments[] = {&node.to->words, &node.from->words, &node.count, &node.salt};
    launch.kernelParams = arguments;
    CHECK(DRIVER(cuGraphExecKernelNodeSetParams_v2)(instance.handle, handles[place + 1], &launch));
  }

  void renew_stream() {
    host_waits_for(3);
    CHECK(cudaStreamDestroy(streams_[3]));
    streams_[3] = new_stream();
  }

  // The runtime's own exit handlers would wait for a lock that another thread may hold.
  void fork_child() {
    if (below(4) != 0) return;
    const pid_t child = fork();
    if (child == 0) is_alone_ ? std::exit(0) : _exit(0);
    int status = 0;
    waitpid(child, &status, 0);
    CHECK(status);
  }

  std::mt19937 random_;
  bool is_alone_;
  cudaStream_t streams_[kStreams] = {};
  cudaEvent_t event_ = nullptr;
  std::vector<std::unique_ptr<Buffer>> buffers_;
  std::vector<Instance> instances_;
  uint32_t checksum_ = 0;
};

}  // namespace

static void run_program(uint32_t seed) {
  std::vector<uint32_t> checksums(seed % 3 == 0 ? 3 : 1);
  std::vector<std::thread> threads;
  for (uint32_t& checksum : checksums) {
    threads.emplace_back([&, result = &checksum, own_seed = seed * 8 + threads.size()] {
      CHECK(cudaStreamSynchronize(nullptr));  // which starts CUDA
      *result = Program(own_seed, checksums.size() == 1).run();
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const uint32_t checksum : checksums) std::printf("checksum %u\n", checksum);
}

SCENARIO(generated) {
  std::istringstream seeds(std::getenv("SEEDS"));
  for (uint32_t seed = 0; seeds >> seed;) run_program(seed);
}
