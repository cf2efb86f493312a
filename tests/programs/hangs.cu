// Work that is stuck, and programs that are ended meanwhile.
#include <signal.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>
#include <vector>

#include "scenario.h"

// With this many, the guard does not mark where each launch ends.
static std::vector<cudaStream_t> many_streams(unsigned flags = cudaStreamNonBlocking) {
  std::vector<cudaStream_t> streams(8);
  for (cudaStream_t& stream : streams) stream = new_stream(flags);
  spin_for<<<1, 1>>>(0);
  idle<<<1, 1>>>();
  cudaDeviceSynchronize();
  return streams;
}

SCENARIO(idle_stream_beside_a_busy_one) {
  const auto streams = many_streams();
  idle<<<1, 1, 0, streams[1]>>>();
  for (int step = 0; step < 30; step++) spin_for<<<1, 1, 0, streams[0]>>>(30);
  show(cudaDeviceSynchronize());
}

SCENARIO(stream_waits_for_a_stuck_one) {
  const auto streams = many_streams();
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  idle<<<1, 1, 0, streams[1]>>>();
  cudaEventRecord(event, streams[1]);
  cudaStreamWaitEvent(streams[0], event);
  HERE(spin_for<<<1, 1, 0, streams[0]>>>(pick(1500, 1)));
  cudaEventRecord(event, streams[0]);
  cudaStreamWaitEvent(streams[1], event);
  idle<<<1, 1, 0, streams[1]>>>();
  HERE(show(cudaStreamSynchronize(streams[1])));
}

SCENARIO(stream_waits_for_the_legacy_one) {
  const auto streams = many_streams(cudaStreamDefault);
  idle<<<1, 1, 0, streams[1]>>>();
  HERE(spin_for<<<1, 1>>>(pick(1500, 1)));
  idle<<<1, 1>>>();
  idle<<<2, 1, 0, streams[1]>>>();
  show(cudaDeviceSynchronize());
}

SCENARIO(host_polls_a_stuck_stream) {
  const auto streams = many_streams();
  idle<<<1, 1, 0, streams[1]>>>();
  HERE(spin_for<<<1, 1, 0, streams[0]>>>(pick(1500, 1)));
  while (cudaStreamQuery(streams[0]) == cudaErrorNotReady) usleep(10000);
}

static bool has_handler(int number) {
  struct sigaction action {};
  sigaction(number, nullptr, &action);
  return action.sa_handler != SIG_DFL;
}

// ENDING is a signal's number. With HANDLER, the program has its own, which exits with that status unless it is zero,
// or for "raise" lets the signal end it.
SCENARIO(ended_while_stuck) {
  static const int number = std::atoi(std::getenv("ENDING"));
  static const char* status = std::getenv("HANDLER");
  if (status != nullptr) {
    signal(number, [](int) {
      if (*status == 'r') return signal(number, SIG_DFL), void(raise(number));
      if (write(1, "handled\n", 8) == 8 && *status != '0') _exit(*status - '0');
    });
  }
  many_streams();
  std::thread([] {
    usleep(pick(6'200'000, 1'000'000));
    kill(getpid(), number);
  }).detach();
  HERE(spin_for<<<1, 1>>>(status != nullptr && *status == '0' ? 7000 : 20000));
  HERE(cudaDeviceSynchronize());
  usleep(600'000);
  std::printf("%d %d\n", has_handler(SIGTERM), has_handler(SIGABRT));
}

SCENARIO(ended_while_loading) {
  if (pick(false, true)) idle<<<1, 1>>>();
  cudaStream_t first = new_stream();
  cudaStream_t second = new_stream();
  HERE(spin_for<<<1, 1, 0, first>>>(20000));
  std::thread([] {
    usleep(7'500'000);
    kill(getpid(), SIGTERM);
  }).detach();
  idle<<<1, 1, 0, second>>>();
  cudaStreamSynchronize(second);
  pause();
}

__global__ void spin_for_all_blocks(int milliseconds, int* arrived) {
  if (threadIdx.x == 0) atomicAdd(arrived, 1);
  for (int i = 0; i < milliseconds; i++) __nanosleep(1000000);
}

SCENARIO(grid_is_too_large_to_meet) {
  auto* arrived = reinterpret_cast<int*>(device_floats(1));
  HERE(spin_for_all_blocks<<<pick(300, 100), 1024>>>(1000, arrived));
  show(cudaDeviceSynchronize());
}

SCENARIO(shows_its_handlers) {
  many_streams();
  idle<<<1, 1>>>();
  usleep(600'000);
  for (const int number : {SIGTERM, SIGINT, SIGALRM, SIGABRT}) show(has_handler(number));
}

__global__ void spin_for_leader(int milliseconds) {
  if (blockIdx.x == 0) return;
  for (int i = 0; threadIdx.x == 0 && i < milliseconds; i++) __nanosleep(1000000);
  __syncthreads();
  if (milliseconds < 0) __trap();
}

SCENARIO(blocks_wait_for_their_first_thread) {
  HERE(spin_for_leader<<<4, 64>>>(20000));
  cudaDeviceSynchronize();
}
