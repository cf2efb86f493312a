// What the host and the patches of access.cu share: the buffers of one launch, and what the launch did to them.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define CUDAGUARD_SHARED static __host__ __device__ inline  // two modules of patches are loaded side by side
#else
#define CUDAGUARD_SHARED inline
#endif

namespace cudaguard {

enum class AccessKind : uint32_t { read, write, atomic };
constexpr uint32_t kAccessKinds = 3;

// Single bytes are followed only inside a buffer's windows. Those of a small buffer cover all of it.
constexpr uint32_t kWindowShift = 7;
constexpr uint32_t kWindowBytes = 1 << kWindowShift;
constexpr uint32_t kWindows = 128;
constexpr uint32_t kSampleWords = kWindows * kWindowBytes / 32;

// There is one window in each part of 1 << shift bytes.
inline uint32_t part_shift_for(uint64_t bytes) {
  uint32_t shift = kWindowShift;
  while (bytes > uint64_t{kWindows} << shift) shift++;
  return shift;
}

// Its place in its part varies, so that the windows do not all fall on one column of a matrix.
CUDAGUARD_SHARED uint64_t window_start(uint64_t window, uint32_t shift) {
  uint32_t scatter = (static_cast<uint32_t>(window) + 1) * 0x9E3779B9;
  scatter = (scatter ^ scatter >> 15) * 0x85EBCA6B;
  return (window << shift) + (scatter & ((uint64_t{1} << shift) - kWindowBytes));
}

// The low half of its address, which saves a patch a register. Instructions are aligned, so this is never zero.
CUDAGUARD_SHARED uint32_t instruction_id(uint64_t pc) { return static_cast<uint32_t>(pc) | 1; }

struct AccessSample {
  uint64_t address;
  uint32_t instruction;
  uint32_t block[3];
  uint32_t thread[3];
  uint32_t bytes;  // zero if there is no sample
  AccessKind kind;
};

// What is kept of the accesses inside a buffer. Each includes the one before, and costs more.
enum class Recording : uint32_t { none, footprint, unwritten_reads };

struct ProbedBuffer {
  uint64_t begin;
  uint64_t end;
  uint32_t part_shift;
  Recording recording;
};

// All that the patches fill in starts as zeros, so a lowest address is kept inverted.
struct BufferTrace {
  uint64_t inverted_lowest[kAccessKinds];
  uint64_t highest_end[kAccessKinds];
  uint32_t sampled[kAccessKinds][kSampleWords];
  uint64_t inverted_described;  // the lowest start of a TMA descriptor that was loaded through
  uint32_t unwritten_claim;
  AccessSample unwritten;
};

// The access that lies furthest in one direction.
struct Extreme {
  uint64_t rank;
  uint32_t lock;
  AccessSample sample;
};

// A stray is an access outside all of the launch's buffers.
struct InstructionTrace {
  uint32_t id;
  uint32_t home;  // one more than the index of the buffer that it used; kManyHomes if it used several
  uint32_t has_strayed;
  Extreme lowest_stray;
  Extreme highest_stray;
};

constexpr uint32_t kManyHomes = ~0U;
constexpr uint32_t kMostProbedBuffers = 256;
constexpr uint32_t kInstructionSlots = 2048;
constexpr uint32_t kFirstStrays = 64;

struct FirstStray {
  AccessSample access;
  uint32_t home;  // of its instruction, until then
};

// In pinned memory, which needs no copy, and can still be read once the kernel has faulted.
struct HostNotes {
  FirstStray first_strays[kFirstStrays];
  uint32_t has_result;     // until it is set, the job's result is all zeros
  uint32_t needs_judging;  // until it is set, the result is of use only as a footprint
};

struct ProbeRequest {
  HostNotes* host_notes;
  uint32_t buffer_count;
  ProbedBuffer buffers[kMostProbedBuffers];  // by address
};

struct ProbeResult {
  InstructionTrace instructions[kInstructionSlots];
  uint32_t first_stray_count;
  uint32_t used_heap;
  BufferTrace buffers[kMostProbedBuffers];
};

struct ProbeJob {
  ProbeRequest request;
  ProbeResult result;
};

}  // namespace cudaguard
