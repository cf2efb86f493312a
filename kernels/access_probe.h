// What a patch does with one access. `Memory` supplies the atomic operations, so that this also runs on the host.
#pragma once

#include "access.h"

#ifdef __CUDACC__
#define CUDAGUARD_ON_GPU __device__ __forceinline__
#define CUDAGUARD_SELDOM_ON_GPU __device__ __noinline__
#else
#define CUDAGUARD_ON_GPU
#define CUDAGUARD_SELDOM_ON_GPU
#endif

namespace cudaguard {

constexpr uint32_t kBulkUnit = 16;

template <class Memory>
class AccessProbe {
 public:
  // `may_be_shorter`: an asynchronous copy may fill its end with zeros instead of reading it.
  CUDAGUARD_ON_GPU static void note(ProbeJob& job, uint64_t pc, uint64_t address, uint32_t bytes, AccessKind kind,
                                    bool may_be_shorter) {
    const uint32_t id = instruction_id(pc);
    if (!note_if_common(job, {address, id, bytes, kind})) note_in_full(job, address, id, bytes, kind, may_be_shorter);
  }

  // The size counts units of 16 bytes. Its upper half may be a mask of the bytes that are stored in each.
  CUDAGUARD_ON_GPU static void note_bulk_store(ProbeJob& job, uint64_t pc, uint64_t address, uint32_t mask_and_size,
                                               AccessKind kind) {
    const uint32_t units = mask_and_size & 0xFFFF;
    const uint32_t mask = mask_and_size >> 16;
    if (units == 0) return;
    if (mask == 0 || mask == 0xFFFF) return note(job, pc, address, units * kBulkUnit, kind, false);
    for (uint32_t byte = 0; byte < kBulkUnit; byte++) {
      if ((mask >> byte & 1) == 0) continue;
      for (uint32_t unit = 0; unit < units; unit++)
        note(job, pc, address + uint64_t{unit} * kBulkUnit + byte, 1, kind, false);
    }
  }

  // `start` is that of a TMA descriptor, whose other fields are NVIDIA's secret.
  CUDAGUARD_SELDOM_ON_GPU static void note_described_load(ProbeJob& job, uint64_t start) {
    const uint32_t home = buffer_holding(job.request, start);
    if (home == 0 || job.request.buffers[home - 1].recording == Recording::none) return;
    uint64_t& lowest = job.result.buffers[home - 1].inverted_described;
    const uint64_t inverted = ~(start - job.request.buffers[home - 1].begin);
    if (lowest < inverted && Memory::raise(lowest, inverted) == 0) job.request.host_notes->has_result = 1;
  }

 private:
  struct Access {
    uint64_t address;
    uint32_t instruction;
    uint32_t bytes;
    AccessKind kind;
  };

  // Nearly every access is in the one buffer that its instruction is known to use, and adds no byte to a window.
  CUDAGUARD_ON_GPU static bool note_if_common(ProbeJob& job, Access access) {
    const InstructionTrace& instruction = job.result.instructions[first_slot(access.instruction)];
    if (instruction.id != access.instruction) return false;
    const uint32_t index = instruction.home - 1;
    if (index >= kMostProbedBuffers) return false;  // it has no home, or many
    const ProbedBuffer& buffer = job.request.buffers[index];
    // Offsets of 32 bits save registers, and the access must lie within one word of a window's bits.
    if (access.address + access.bytes > buffer.end || access.address - buffer.begin > INT32_MAX) return false;
    if (buffer.recording == Recording::none) return true;
    const auto begin = static_cast<uint32_t>(access.address - buffer.begin);
    if (begin % 32 + access.bytes > 32 || buffer.part_shift >= 32) return false;
    const uint32_t window = begin >> buffer.part_shift;
    const auto kind = static_cast<uint32_t>(access.kind);
    if (begin - static_cast<uint32_t>(window_start(window, buffer.part_shift)) < kWindowBytes) {
      const uint32_t bit = window * kWindowBytes + begin % kWindowBytes;
      const uint32_t unseen = ~job.result.buffers[index].sampled[kind][bit / 32] >> (begin % 32);
      if ((unseen << (32 - access.bytes)) != 0) return false;
    }
    widen_hull(job.result.buffers[index], access.kind, begin, begin + access.bytes);
    return true;
  }

  // A patch has few registers. If this were inlined, every access would spill dozens of them.
  CUDAGUARD_SELDOM_ON_GPU static void note_in_full(ProbeJob& job, uint64_t address, uint32_t id, uint32_t bytes,
                                                   AccessKind kind, bool may_be_shorter) {
    const Access access{address, id, bytes, kind};
    InstructionTrace* instruction = slot_of(job, id);
    const uint32_t home = buffer_holding(job.request, address);
    if (home != 0) {
      const ProbedBuffer& buffer = job.request.buffers[home - 1];
      const bool fits = address + access.bytes <= buffer.end;
      if (instruction != nullptr) note_home(*instruction, home);
      if (buffer.recording != Recording::none)
        note_inside(job, home - 1, access, fits ? address + access.bytes : buffer.end);
      if (fits || may_be_shorter) return;
    }
    if (instruction != nullptr) note_stray(job, *instruction, access);
  }

  CUDAGUARD_ON_GPU static void keep(AccessSample& sample, Access access) {
    sample.address = access.address;
    sample.instruction = access.instruction;
    sample.bytes = access.bytes;
    sample.kind = access.kind;
    Memory::add_position(sample);
  }

  CUDAGUARD_ON_GPU static uint32_t buffer_holding(const ProbeRequest& request, uint64_t address) {
    uint32_t low = 0;
    for (uint32_t high = request.buffer_count; low < high;) {
      const uint32_t middle = (low + high) / 2;
      if (request.buffers[middle].begin <= address) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low != 0 && address < request.buffers[low - 1].end ? low : 0;
  }

  CUDAGUARD_ON_GPU static uint32_t first_slot(uint32_t id) { return id / 16 % kInstructionSlots; }

  // Null if the table is too full.
  CUDAGUARD_ON_GPU static InstructionTrace* slot_of(ProbeJob& job, uint32_t id) {
    constexpr uint32_t kMostTries = 16;
    constexpr uint32_t kStride = 397;  // accesses come in runs, whose slots are neighbours
    for (uint32_t step = 0; step < kMostTries; step++) {
      InstructionTrace& slot = job.result.instructions[(first_slot(id) + step * kStride) % kInstructionSlots];
      uint32_t owner = slot.id;
      if (owner == 0) owner = Memory::latest(slot.id);
      if (owner == 0) owner = Memory::swap_if(slot.id, 0U, id);
      if (owner == 0) job.request.host_notes->has_result = 1;
      if (owner == 0 || owner == id) return &slot;
    }
    return nullptr;
  }

  CUDAGUARD_ON_GPU static void note_home(InstructionTrace& instruction, uint32_t home) {
    if (instruction.home == home || instruction.home == kManyHomes) return;
    uint32_t known = Memory::latest(instruction.home);
    if (known == 0) known = Memory::swap_if(instruction.home, 0U, home);
    if (known != 0 && known != home && known != kManyHomes) Memory::set_bits(instruction.home, kManyHomes);
  }

  // Millions of threads come here, so the cache is asked first, then the warp, then memory, and an atomic is last.
  CUDAGUARD_ON_GPU static bool raise(uint64_t& most, uint64_t value) {
    return most < value && !Memory::neighbour_raises(most, value) && Memory::latest(most) < value &&
           Memory::raise(most, value) < value;
  }

  // Addresses mostly rise or fall along a warp, so once its ends have spoken the rest have nothing to add.
  CUDAGUARD_ON_GPU static void widen(uint64_t& most, uint64_t value) {
    if (most >= value) return;
    if (Memory::is_end_of_warp()) Memory::raise(most, value);
    if (Memory::latest(most) < value) Memory::raise(most, value);
  }

  CUDAGUARD_ON_GPU static void widen_hull(BufferTrace& trace, AccessKind kind, uint64_t begin, uint64_t end) {
    widen(trace.inverted_lowest[static_cast<uint32_t>(kind)], ~begin);
    widen(trace.highest_end[static_cast<uint32_t>(kind)], end);
  }

  CUDAGUARD_ON_GPU static void note_inside(ProbeJob& job, uint32_t index, Access access, uint64_t end_address) {
    const ProbedBuffer& buffer = job.request.buffers[index];
    const uint64_t begin = access.address - buffer.begin;
    const uint64_t end = end_address - buffer.begin;
    widen_hull(job.result.buffers[index], access.kind, begin, end);
    for (uint64_t window = begin >> buffer.part_shift; window <= (end - 1) >> buffer.part_shift; window++) {
      const uint64_t start = window_start(window, buffer.part_shift);
      if (end <= start || begin >= start + kWindowBytes) continue;
      const uint64_t base = window * kWindowBytes;
      note_sampled(job, index, access, base + (begin > start ? begin - start : 0),
                   base + (end < start + kWindowBytes ? end - start : kWindowBytes));
    }
  }

  CUDAGUARD_ON_GPU static void note_sampled(ProbeJob& job, uint32_t index, Access access, uint32_t first_bit,
                                            uint32_t end_bit) {
    constexpr auto kWrite = static_cast<uint32_t>(AccessKind::write);
    constexpr auto kAtomic = static_cast<uint32_t>(AccessKind::atomic);
    BufferTrace& trace = job.result.buffers[index];
    const bool is_unwritten = job.request.buffers[index].recording == Recording::unwritten_reads;
    for (uint32_t word = first_bit / 32; word * 32 < end_bit; word++) {
      uint32_t bits = first_bit > word * 32 ? ~0U << (first_bit % 32) : ~0U;
      if (end_bit < word * 32 + 32) bits &= ~(~0U << (end_bit % 32));
      uint32_t& seen = trace.sampled[static_cast<uint32_t>(access.kind)][word];
      if ((seen & bits) == bits || (Memory::latest(seen) & bits) == bits) continue;
      if (is_unwritten && access.kind != AccessKind::write &&
          ((Memory::latest(trace.sampled[kWrite][word]) | Memory::latest(trace.sampled[kAtomic][word])) & bits) == 0 &&
          Memory::swap_if(trace.unwritten_claim, 0U, 1U) == 0) {
        keep(trace.unwritten, access);
        job.request.host_notes->needs_judging = 1;
      }
      Memory::set_bits(seen, bits);
      // Whoever sees the write must see its bits too.
      if (is_unwritten && access.kind != AccessKind::read) Memory::publish();
    }
  }

  // Only the holder of the record tries for the lock, and not for ever.
  CUDAGUARD_ON_GPU static void note_extreme(Extreme& extreme, uint64_t rank, Access access) {
    constexpr uint32_t kMostTries = 4096;
    if (!raise(extreme.rank, rank)) return;
    bool is_done = false;
    for (uint32_t tries = 0; !is_done && tries < kMostTries && Memory::latest(extreme.rank) == rank; tries++) {
      if (Memory::swap_if(extreme.lock, 0U, 1U) != 0) continue;
      if (Memory::latest(extreme.rank) == rank) keep(extreme.sample, access);
      Memory::publish();
      Memory::swap_if(extreme.lock, 1U, 0U);
      is_done = true;
    }
  }

  CUDAGUARD_ON_GPU static void note_stray(ProbeJob& job, InstructionTrace& instruction, Access access) {
    if (Memory::latest(instruction.has_strayed) == 0 && Memory::swap_if(instruction.has_strayed, 0U, 1U) == 0) {
      // The latest are kept, since a fault ends the kernel.
      FirstStray& stray =
          job.request.host_notes->first_strays[Memory::take_number(job.result.first_stray_count) % kFirstStrays];
      stray.home = Memory::latest(instruction.home);
      keep(stray.access, access);
      job.request.host_notes->needs_judging = 1;
      Memory::publish_to_host();
    }
    note_extreme(instruction.lowest_stray, ~access.address, access);
    note_extreme(instruction.highest_stray, access.address + 1, access);
  }
};

}  // namespace cudaguard
