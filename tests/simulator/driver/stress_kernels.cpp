// What the stress test's kernels do, on the host, on a card that SIM_STUCK_BIT or SIM_BAD_MULTIPROCESSOR can spoil.
#include <cstring>
#include <span>

#include "kernels/stress.h"
#include "simulator/driver/state.h"

namespace simulator {
namespace {

using namespace cudaguard;

template <class T>
std::span<T> array_at(uint64_t address, size_t count) {
  return {reinterpret_cast<T*>(contents_of(address, count * sizeof(T))), count};
}

void compute(const ArithmeticJob& job) {
  const int bad = number_setting("SIM_BAD_MULTIPROCESSOR", -1);
  for (int block = 0; BlockSum & result : array_at<BlockSum>(job.sums, job.blocks)) {
    const int multiprocessor = block++ % current_model().multiprocessors;
    result = {stress_word(job.seed, 0) + (multiprocessor == bad ? 1 : 0), static_cast<uint32_t>(multiprocessor)};
  }
}

void write_words(const MemoryJob& job) {
  const std::span words = array_at<uint64_t>(job.begin, job.words);
  for (size_t index = 0; index < job.words; index++) words[index] = stress_word(job.begin + 8 * index, job.pass);
  if (const int bit = number_setting("SIM_STUCK_BIT", -1); bit >= 0) words[bit / 64] |= uint64_t{1} << bit % 64;
}

void read_words(const MemoryJob& job) {
  WrongWords& wrong = array_at<WrongWords>(job.wrong, 1)[0];
  for (uint64_t address = job.begin; const uint64_t found : array_at<uint64_t>(job.begin, job.words)) {
    const uint64_t expected = stress_word(address, job.pass);
    if (found != expected && wrong.count++ == 0) wrong = {1, address, expected, found};
    address += sizeof found;
  }
}

}  // namespace

size_t stress_job_size(const std::string& name) {
  return name.ends_with("compute") ? sizeof(ArithmeticJob) : sizeof(MemoryJob);
}

void run_stress_kernel(const std::string& name, const std::string& arguments) {
  union {
    ArithmeticJob arithmetic;
    MemoryJob memory;
  } job{};
  std::memcpy(&job, arguments.data(), arguments.size());
  if (name.ends_with("compute")) compute(job.arithmetic);
  if (name.ends_with("write")) write_words(job.memory);
  if (name.ends_with("read")) read_words(job.memory);
}

}  // namespace simulator
