// Preloaded by time_by_library.py. On SIGPROF, a thread writes its program counter to the descriptor in SAMPLES_FD.
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <string>

namespace {

int samples = -1;

void take_sample(int /*signal*/, siginfo_t* /*info*/, void* context) {
  const int saved_errno = errno;
  const auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  // The syscall instruction leaves its return address in rcx, and a call that is to be restarted steps back two bytes.
  const greg_t to_return = registers[REG_RCX] - registers[REG_RIP];
  if (to_return != 0 && to_return != 2 && write(samples, &registers[REG_RIP], sizeof(greg_t)) < 0) _exit(1);
  errno = saved_errno;
}

[[gnu::constructor]] void start_sampling() {
  const char* descriptor = std::getenv("SAMPLES_FD");
  if (descriptor == nullptr) return;
  samples = std::stoi(descriptor);
  struct sigaction action {};
  action.sa_sigaction = take_sample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
}

}  // namespace
