// Arithmetic that goes wrong. The simulator knows these kernels by the names that begin with "compute_".
#include <array>
#include <cmath>
#include <cstdlib>

#include "races.h"

#define ARITHMETIC(name, expression)                                                        \
  __global__ void compute_##name(float* out, const float* as, const float* bs, int count) { \
    if (static_cast<int>(threadIdx.x) >= count) return;                                     \
    const float a = as[threadIdx.x];                                                        \
    [[maybe_unused]] const float b = bs[threadIdx.x];                                       \
    out[threadIdx.x] = expression;                                                          \
  }

ARITHMETIC(divide, a / b)
ARITHMETIC(times, a* b)
ARITHMETIC(exp, expf(a))
ARITHMETIC(root, sqrtf(a))
ARITHMETIC(choose, isfinite(a) ? a : b)
ARITHMETIC(other, a + static_cast<float>(clock64() % 1000003))

constexpr int kElements = 64;

// Ones, but for element 7.
static float* ones_but(float odd) {
  std::array<float, kElements> values{};
  values.fill(1);
  values[7] = odd;
  float* data = device_floats(kElements);
  cudaMemcpy(data, values.data(), sizeof values, cudaMemcpyHostToDevice);
  return data;
}

static void bring_home(const float* data, int count = kElements) {
  std::array<float, 2 * kElements> values{};
  show(cudaMemcpy(values.data(), data, count * sizeof(float), cudaMemcpyDeviceToHost));
}

SCENARIO(zero_is_divided_by_zero) {
  float* counts = ones_but(pick(0, 2));
  float* means = ones_but(1);
  float* squares = ones_but(1);
  HERE(compute_divide<<<1, kElements>>>(means, counts, counts, kElements));
  compute_times<<<1, kElements>>>(squares, means, means, kElements);
  bring_home(squares);
}

SCENARIO(overflow_meets_zero) {
  float* grown = ones_but(1);
  float* product = ones_but(1);
  float* weights = ones_but(0);
  float* large = ones_but(pick(100, 80));
  HERE(compute_exp<<<1, kElements>>>(grown, large, large, kElements));
  HERE(compute_times<<<1, kElements>>>(product, grown, weights, kElements));
  bring_home(product);
}

SCENARIO(nan_is_kept) {
  float* counts = ones_but(0);
  float* means = ones_but(1);
  float* result = ones_but(1);
  HERE(compute_divide<<<1, kElements>>>(means, counts, counts, kElements));
  pick(compute_times, compute_choose)<<<1, kElements>>>(result, means, counts, kElements);
  bring_home(result);
}

SCENARIO(nan_is_in_the_part_that_is_read) {
  float* counts = ones_but(0);
  float* means = ones_but(1);
  HERE(compute_divide<<<1, kElements>>>(means, counts, counts, kElements));
  bring_home(means, pick(8, 7));
}

SCENARIO(data_has_missing_values) {
  float* data = ones_but(NAN);
  float* squares = ones_but(1);
  compute_times<<<1, kElements>>>(squares, data, data, kElements);
  bring_home(squares);
}

SCENARIO(two_inputs_are_written_in_part) {
  const float* ones = ones_but(1);
  float* keys = HERE(device_floats(kElements));
  float* values = HERE(device_floats(kElements));
  float* product = ones_but(1);
  for (float* each : {keys, values}) compute_exp<<<1, kElements>>>(each, ones, ones, kElements / 2);
  HERE(compute_times<<<1, kElements>>>(product, keys, values, pick(kElements, kElements / 2)));
  bring_home(product);
}

SCENARIO(input_was_never_written) {
  const float* ones = ones_but(1);
  float* result = ones_but(1);
  float* rates = HERE(device_floats(kElements));
  HERE(compute_times<<<1, kElements>>>(result, pick<const float*>(rates, ones), ones, kElements));
  bring_home(result);
}

SCENARIO(unwritten_buffer_is_not_read) {
  const float* variances = ones_but(pick(-1, 1));
  float* result = ones_but(1);
  HERE(compute_root<<<1, kElements>>>(result, variances, device_floats(kElements), kElements));
  bring_home(result);
}

struct Packed {
  float scale;
};

__global__ void compute_times_packed(float* out, const Packed* as, const float* bs, int) {
  out[threadIdx.x] = as[threadIdx.x].scale * bs[threadIdx.x];
}

SCENARIO(nan_hides_in_a_struct) {
  const auto* packed = reinterpret_cast<Packed*>(ones_but(pick(NAN, 1.0F)));
  const float* weights = ones_but(0);
  float* result = ones_but(1);
  HERE(compute_times_packed<<<1, kElements>>>(result, packed, weights, kElements));
  bring_home(result);
}

SCENARIO(replay_copies_a_nan) {
  float* counts = ones_but(pick(0, 2));
  const std::array<float*, 4> stages{ones_but(1), ones_but(1), ones_but(1), ones_but(1)};
  cudaStream_t stream = new_stream(cudaStreamDefault);
  cudaGraphExec_t instance = captured(stream, [&] {
    HERE(compute_divide<<<1, kElements, 0, stream>>>(stages[0], counts, counts, kElements));
    COPY_ASYNC(stages[1], stages[0], kElements * sizeof(float), stream);
    compute_times<<<1, kElements, 0, stream>>>(stages[2], stages[1], stages[1], kElements);
    COPY_ASYNC(stages[3], stages[2], kElements * sizeof(float), stream);
  });
  cudaGraphLaunch(instance, stream);
  bring_home(stages[3]);
}

SCENARIO(replay_divides_zero_by_zero) {
  float* counts = ones_but(2);
  float* means = ones_but(1);
  cudaStream_t stream = new_stream(cudaStreamDefault);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  HERE(compute_divide<<<1, kElements, 0, stream>>>(means, counts, counts, kElements));
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiateWithFlags(&instance, graph, 0);
  cudaGraphLaunch(instance, stream);
  bring_home(means);
  cudaMemcpy(counts, ones_but(pick(0, 3)), kElements * sizeof(float), cudaMemcpyDeviceToDevice);
  HERE(cudaGraphLaunch(instance, stream));
  bring_home(means);
}

SCENARIO(writer_stops_short) {
  float* ones = ones_but(1);
  float* result = ones_but(1);
  float* partial = device_floats(kElements);
  HERE(compute_times<<<1, kElements>>>(partial, ones, ones, pick(48, kElements)));
  HERE(compute_times<<<1, kElements>>>(result, partial, ones, kElements));
  bring_home(result);
}

#define COUNTING(name, expression)                                                          \
  __global__ void compute_integers_##name(int* out, const int* as, const int*, int count) { \
    const int at = static_cast<int>(threadIdx.x);                                           \
    if (at < count) out[at] = expression;                                                   \
  }

COUNTING(doubled, 2 * as[at])
COUNTING(copied, as[at])

static void use_integers(int writers, int told, decltype(compute_integers_copied)* reader, int kept) {
  const auto* ones = reinterpret_cast<int*>(ones_but(1));
  auto* result = reinterpret_cast<int*>(ones_but(1));
  auto* partial = reinterpret_cast<int*>(device_floats(kElements));
  HERE(compute_integers_copied<<<1, writers>>>(partial, ones, ones, told));
  HERE(reader<<<1, kElements>>>(result, partial, ones, kElements));
  bring_home(reinterpret_cast<float*>(result), kept);
}

SCENARIO(grid_stops_short_of_its_integers) {
  use_integers(pick(32, kElements), kElements, compute_integers_doubled, kElements);
}

SCENARIO(unwritten_integers_are_padding_or_copied) {
  use_integers(32, 32, compute_integers_doubled, kElements);
  use_integers(32, kElements, compute_integers_copied, 32);
  use_integers(32, kElements, compute_integers_doubled, 32);
}

template <class Result>
static void launch_alike(void (*kernel)(Result*, const float*, const float*, int), int rounds) {
  float* ones = ones_but(1);
  float* result = device_floats(kElements);
  for (int round = 0; round < rounds; round++) {
    cudaMemcpy(result, ones, kElements * sizeof(float), cudaMemcpyDeviceToDevice);
    HERE(kernel<<<1, kElements>>>(reinterpret_cast<Result*>(result), ones, ones, kElements));
  }
  bring_home(result);
}

SCENARIO(launch_gives_other_results) { launch_alike(pick(compute_other, compute_times), 3); }

__global__ void compute_in_any_order(float* out, const float* as, const float*, int count) {
  atomicAdd(out, as[threadIdx.x] + static_cast<float>(clock64() % 1000003));
}

SCENARIO(atomics_give_other_results) { launch_alike(compute_in_any_order, pick(2, 1)); }

// A NaN is carried along all the while, and never matters.
SCENARIO(values_long_run) {
  float* zeros = ones_but(0);
  float* result = ones_but(1);
  float* other = ones_but(1);
  in_rounds([&](long /*round*/) {
    compute_divide<<<1, kElements>>>(result, zeros, zeros, 8);
    compute_times<<<1, kElements>>>(other, result, zeros, 8);
  });
}

// For `cudaguard diff`. VARIANT says how this run differs from the plain one.
SCENARIO(one_of_two_runs) {
  const char* variant = std::getenv("VARIANT");
  const auto is = [&](const char* name) { return variant != nullptr && std::strcmp(variant, name) == 0; };
  if (is("addresses")) device_floats(1000);
  float* data = ones_but(is("data") ? 3 : 2);
  float* result = ones_but(1);
  (is("kernel") ? compute_divide : compute_times)<<<1, kElements>>>(result, data, data, kElements);
  compute_exp<<<1, kElements>>>(result, data, data, is("outputs") ? 5 : kElements);
  if (is("length")) compute_exp<<<1, kElements>>>(result, data, data, kElements);
  bring_home(result);
}

__global__ void compute_sum_packed(Packed* out, const float* as, const float*, int) {
  atomicAdd(&out->scale, as[threadIdx.x] + static_cast<float>(clock64() % 1000003));
}

__global__ void compute_stamp_packed(Packed* out, const float*, const float*, int) {
  out[threadIdx.x].scale = static_cast<float>(clock64() % 1000003);
}

SCENARIO(atomics_give_another_struct) { launch_alike(pick(compute_sum_packed, compute_stamp_packed), 2); }

// The near miss has a missing value in the first of the two parts that it copies.
SCENARIO(copy_leaves_old_bytes_behind) {
  std::array<float, kElements> values{};
  values[7] = pick(0.0F, NAN);
  float* data = HERE(device_floats(kElements));
  float* result = ones_but(1);
  auto* none = reinterpret_cast<int*>(device_floats(kElements));
  cudaMemset(none, 0xFF, sizeof values);
  compute_integers_copied<<<1, kElements>>>(reinterpret_cast<int*>(data), none, none, kElements);
  cudaMemcpy(data, values.data(), sizeof values / 2, cudaMemcpyHostToDevice);
  cudaMemcpy(data + kElements / 2, &values[kElements / 2], sizeof values / pick(4, 2), cudaMemcpyHostToDevice);
  HERE(compute_times<<<1, kElements>>>(result, data, ones_but(0), kElements));
  bring_home(result);
}

__global__ void compute_divide_untyped(void* out, const float* as, const float* bs, int) {
  static_cast<float*>(out)[threadIdx.x] = as[threadIdx.x] / bs[threadIdx.x];
}

SCENARIO(reader_gives_the_type) {
  float* counts = ones_but(pick(0, 2));
  float* means = ones_but(1);
  float* squares = ones_but(1);
  HERE(compute_divide_untyped<<<1, kElements>>>(means, counts, counts, kElements));
  compute_times<<<1, kElements>>>(squares, means, means, kElements);
  bring_home(squares);
}

// As a float, an index of -1 is a NaN.
SCENARIO(floats_share_an_arena_with_integers) {
  float* arena = device_floats(2 * kElements);
  int* indices = reinterpret_cast<int*>(arena + kElements);
  int* none = reinterpret_cast<int*>(device_floats(kElements));
  cudaMemset(none, 0xFF, kElements * sizeof(int));
  for (int round = 0; round < 2; round++) {
    compute_times<<<1, kElements>>>(arena, ones_but(1), ones_but(1), kElements);
    bring_home(arena, 2 * kElements);
    compute_integers_copied<<<1, kElements>>>(indices, none, none, kElements);
  }
}

SCENARIO(nan_is_in_the_second_half_of_an_allocation) {
  float* halves = device_floats(2 * kElements);
  float* counts = ones_but(pick(0, 2));
  compute_times<<<1, kElements>>>(halves, counts, counts, kElements);
  HERE(compute_divide<<<1, kElements>>>(halves + kElements, counts, counts, kElements));
  bring_home(halves, 2 * kElements);
}

SCENARIO(reader_gives_an_infinity_its_type) {
  float* zeros = ones_but(pick(0, 2));
  float* inverses = ones_but(1);
  float* result = ones_but(1);
  HERE(compute_divide_untyped<<<1, kElements>>>(inverses, ones_but(1), zeros, kElements));
  compute_times<<<1, kElements>>>(result, inverses, zeros, kElements);
  bring_home(result);
}

SCENARIO(input_has_room_to_spare) {
  float* counts = device_floats(2 * kElements);
  float* means = ones_but(1);
  compute_times<<<1, kElements>>>(counts, ones_but(pick(0, 2)), means, kElements);
  HERE(compute_divide<<<1, kElements>>>(means, counts, counts, kElements));
  bring_home(means);
}

struct Ranked {
  float scores[kElements];
  int places[kElements];
};

__global__ void compute_integers_ranked(Ranked* out, const Ranked* from, const int*, int) {
  reinterpret_cast<int*>(out)[threadIdx.x] = reinterpret_cast<const int*>(from)[threadIdx.x];
}

// The floats have the struct's own address, and a place of -1 is a NaN as a float.
SCENARIO(floats_lead_a_struct_that_has_integers) {
  auto* ranked = reinterpret_cast<Ranked*>(device_floats(2 * kElements));
  auto* blank = reinterpret_cast<Ranked*>(device_floats(2 * kElements));
  cudaMemset(blank, 0xFF, sizeof *blank);
  compute_integers_ranked<<<1, 2 * kElements>>>(ranked, blank, reinterpret_cast<int*>(blank), 2 * kElements);
  compute_times<<<1, kElements>>>(ranked->scores, ones_but(1), ones_but(1), kElements);
  bring_home(ranked->scores, 2 * kElements);
}
