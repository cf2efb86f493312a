// Hosts that are awkward to live in.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <thread>
#include <vector>

#include "scenario.h"

SCENARIO(watches_its_children) {
  static volatile sig_atomic_t signals = 0;
  signal(SIGCHLD, [](int) { signals = signals + 1; });
  HERE(idle<<<0, 1>>>());
  show(signals);
  show(waitpid(-1, nullptr, WNOHANG | __WALL));
}

SCENARIO(keeps_its_errno) {
  idle<<<1, 1>>>();
  errno = EDOM;
  idle<<<0, 1>>>();
  show(errno);
}

SCENARIO(closed_pipe_on_stderr) {
  int ends[2];
  if (pipe(ends) != 0 || dup2(ends[1], STDERR_FILENO) < 0) std::exit(9);
  close(ends[0]);
  idle<<<0, 1>>>();
  show(cudaGetLastError());
}

SCENARIO(aborts_at_once) {
  HERE(idle<<<0, 1>>>());
  std::abort();
}

SCENARIO(fails_in_destructor) {
  float* data = device_floats(4);
  struct Owner {
    float* data;
    ~Owner() { HERE(show(cudaFree(data + 1))); }
  };
  std::thread([&] { thread_local const Owner owner{data}; }).join();
}

SCENARIO(many_threads_fail_alike) {
  idle<<<1, 1>>>();
  std::vector<std::thread> threads;
  for (int thread = 0; thread < 8; thread++) {
    threads.emplace_back([] {
      cudaStream_t stream = new_stream();
      for (int step = 0; step < 200; step++) idle<<<step % 100, 1, 0, stream>>>();
    });
  }
  for (std::thread& thread : threads) thread.join();
}

SCENARIO(changes_folder) {
  if (chdir("/") != 0) std::exit(9);
  idle<<<0, 1>>>();
}
