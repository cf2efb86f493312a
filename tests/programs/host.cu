// Hosts that are awkward to live in.
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <thread>
#include <utility>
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

SCENARIO(fails_in_static_destructor) {
  static float* const data = device_floats(4);
  static const struct Owner {
    ~Owner() { HERE(show(cudaFree(data + 1))); }
  } owner;
}

SCENARIO(ignores_its_children) {
  signal(SIGCHLD, SIG_IGN);
  HERE(idle<<<0, 1>>>());
}

SCENARIO(reaps_all_children) {
  std::thread([] {
    while (true) waitpid(-1, nullptr, __WALL);
  }).detach();
  HERE(idle<<<0, 1>>>());
}

SCENARIO(forks_while_threads_launch) {
  idle<<<1, 1>>>();
  std::atomic<bool> done{false};
  std::thread launcher([&] {
    for (int step = 0; !done; step++) {
      idle<<<1, 1>>>();
      if (step < 5000) cudaFree(device_floats(1));  // the simulator never reuses an address
    }
  });
  int failures = 0;
  for (int child = 0; child < 30; child++) {
    if (fork() == 0) {
      alarm(20);
      if (child % 2 == 0) execlp("true", "true", nullptr);
      std::exit(0);
    }
    int status = 0;
    wait(&status);
    failures += status != 0;
  }
  done = true;
  launcher.join();
  show(failures);
}

SCENARIO(execs) {
  HERE(idle<<<1, 2048>>>());
  execl("/proc/self/exe", "scenarios", "no_blocks", nullptr);
}

SCENARIO(resets_the_device) {
  for (int round = 0; round < 3; round++) {
    store_at<<<1, 1, 0, new_stream()>>>(device_floats(4), 3);
    show(cudaDeviceSynchronize());
    show(cudaDeviceReset());
  }
  HERE(store_at<<<1, 1>>>(device_floats(4), 1L << 36));
  show(cudaDeviceSynchronize());
}

// As a daemon does. It then shows that each of its own files is still open, and empty.
SCENARIO(reuses_descriptors) {
  idle<<<1, 1>>>();
  close_range(3, ~0U, 0);
  std::vector<int> files;
  for (int file = 0; file < 8; file++) files.push_back(open(".", O_TMPFILE | O_RDWR, 0600));
  std::thread([] { HERE(idle<<<0, 1>>>()); }).join();
  for (const int file : files) show(static_cast<int>(lseek(file, 0, SEEK_END)));
  show(dup(0));
}

SCENARIO(reuses_standard_error) {
  std::fclose(stderr);
  const int file = open(".", O_TMPFILE | O_RDWR, 0600);
  idle<<<0, 1>>>();
  show(file);
  show(static_cast<int>(lseek(file, 0, SEEK_END)));
}

// The demangler takes stack in proportion to a name's length.
template <int... kNumbers>
__global__ void long_named(std::integer_sequence<int, kNumbers...>) {}

SCENARIO(has_a_small_stack) {
  static const auto launch = [](int blocks) {
    HERE(long_named<<<blocks, 1>>>(std::make_integer_sequence<int, 150>()));
  };
  launch(1);
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 32 << 10);
  pthread_t thread;
  pthread_create(&thread, &small, [](void*) -> void* { return launch(1), launch(0), nullptr; }, nullptr);
  show(pthread_join(thread, nullptr));
}

SCENARIO(has_a_cancelled_thread) {
  idle<<<1, 1>>>();
  bool went_on = false;
  std::thread([&] {
    pthread_cancel(pthread_self());
    idle<<<0, 1>>>();
    went_on = true;
  }).join();
  show(went_on);
}
