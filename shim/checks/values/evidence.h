// Work, its buffers, and where a NaN or an infinity came from.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "evidence/allocation.h"
#include "evidence/code.h"
#include "evidence/footprint.h"
#include "kernels/values.h"

namespace cudaguard {

struct ValueBuffer {
  enum class Use : uint8_t { other, none, only_written, read_to_its_end };

  Allocation memory;
  FloatFormat format = FloatFormat::none;
  uint64_t offset = 0;        // of the first pointer into it
  bool is_new = false;        // the operator that launches has made it, so it is an output
  bool is_untouched = false;  // no work has had it before, so it holds whatever was in the pool
  bool is_scanned = false;
  uint32_t place = 0;  // of that pointer, among the bytes of the arguments
  uint8_t integer_bytes = 0;
  bool is_counted = false;        // it holds integers, and the launch was given their number
  bool is_unknown_input = false;  // it is only read, and scanned since it never was before
  bool is_first_use = false;      // no earlier work was seen to have it
  bool is_opaque = false;  // a kernel of the user's takes it as a pointer to a struct, or to another unknown type
  bool may_be_unfinished = false;  // its operator writes it on several streams, so a scan may see what was left there
  bool is_arena = false;
  bool is_cut_short = false;        // to a product's result, since the rest of its allocation has no known type
  Use use = Use::other;             // unless the launch was measured
  std::optional<ByteRange> read{};  // if it was measured: the hull of the offsets that it read
};

struct Plan {
  enum class Kind { launch, copy, from_host, to_host };

  Kind kind = Kind::launch;
  const Kernel* kernel = nullptr;
  const Stack* stack = nullptr;
  const Stack* position = nullptr;  // the same for all work of one call from Python
  std::vector<ValueBuffer> buffers{};
  uint64_t bytes = 0;             // of a copy
  uint64_t numbers = 0;           // a hash of a launch's shape, and of its arguments but for their addresses
  uint64_t threads = 0;           // only if it was measured, and was given the length of a buffer of integers
  const char* product = nullptr;  // the function of cuBLAS that launches it, unless a framework has called that
  bool is_backward = false;
  bool is_late = false;   // it is scanned only once a later kernel gives the type
  bool is_tuned = false;  // Triton's autotuner is timing it
  bool sees_all = true;   // every buffer that its arguments lead to is here, and scanned

  [[nodiscard]] uint32_t scanned_count() const { return std::ranges::count(buffers, true, &ValueBuffer::is_scanned); }
};

// One run of a plan.
struct Step {
  std::shared_ptr<const Plan> plan;
  const Stack* replayed_at = nullptr;
  uint64_t number = 0;  // among the process's steps
  Sequence sequence = 0;
};

struct ValueOrigin {
  enum class Kind {
    computed,
    other_rank,
    unseen,     // it was there when the guard first looked
    unwritten,  // fresh memory, or what an earlier tensor left there
    host,
    meant,  // a constant, as in a mask
  };

  Kind kind;
  Step step;
  ValueBuffer buffer;
  uint32_t kinds;
  Oddities oddities;
  std::shared_ptr<const ValueOrigin> input{};  // the meant infinity that it was made from
  std::optional<Step> first_nan{};  // if it is an infinity or unwritten memory: the launch that made a NaN of it
  std::vector<ValueBuffer> also_unwritten{};  // that launch's other such inputs, of which any may be the cause
  // It has been reported, or a loss scaler has dealt with it. Its copies share that.
  std::shared_ptr<std::atomic<bool>> is_settled = std::make_shared<std::atomic<bool>>(false);
};

// How it came to matter.
struct Arrival {
  enum class Way { host, test, loss, weights, assertion };

  std::shared_ptr<const ValueOrigin> origin;
  Way way;
  const Stack* at;
  uint64_t steps_later;
  const Stack* test = nullptr;  // the launch that turned it into a truth value
};

}  // namespace cudaguard
