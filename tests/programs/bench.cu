// The launch loop of scripts/bench. For each line of input it prints the seconds that one launch takes.
#include <chrono>

#include "scenario.h"

__global__ void empty(float*, int) {}

SCENARIO(launch_loop) {
  using Clock = std::chrono::steady_clock;
  float* data = device_floats(1000);
  for (char line[32]; std::fgets(line, sizeof line, stdin) != nullptr;) {
    const auto start = Clock::now();
    long launches = 0;
    while (Clock::now() - start < std::chrono::milliseconds(150)) {
      for (int launch = 0; launch < 2000; launch++, launches++) empty<<<1, 32>>>(data, launch);
      cudaDeviceSynchronize();
    }
    std::printf("%g\n", std::chrono::duration<double>(Clock::now() - start).count() / launches);
  }
}
