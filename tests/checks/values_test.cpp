#include "kernels/values.h"

#include <bit>
#include <cmath>
#include <iterator>
#include <random>
#include <sstream>

#include "harness/scenario_suite.h"

namespace harness {
namespace {

constexpr const char* kFirstNan = "value/first-nan";
const Environment kNan{{"CUDAGUARD_VALUES", "nan"}};

SCENARIO_CASES(
    Values,
    {"zero_is_divided_by_zero",
     {kFirstNan},
     {"`compute_divide` made the first NaN, in float32[64]", "at element 7", "reached the host", "!`compute_times`"},
     kNan},
    {"overflow_meets_zero",
     {kFirstNan},
     {"`compute_exp` made the first infinity", "or by an overflow", "`compute_times` made a NaN of it"},
     kNan},
    {"nan_is_kept", {kFirstNan}, {"`compute_divide` made"}, kNan},
    {"nan_is_in_the_part_that_is_read", {kFirstNan}, {"`compute_divide` made"}, kNan},
    {"nan_hides_in_a_struct",
     {kFirstNan},
     {"passed it on from a buffer whose type is not known", "allocated at", "!all finite"},
     kNan},
    {"input_was_never_written",
     {"access/uninitialised", "value/unwritten"},
     {"64 of its 64 elements were never written", "!all finite"},
     {{"CUDAGUARD_MODE", "full"}}},
    {"unwritten_buffer_is_not_read", {kFirstNan}, {"`compute_root` made the first NaN"}, {{"CUDAGUARD_MODE", "full"}}},
    {"copy_leaves_old_bytes_behind", {"value/unwritten"}, {"probably from memory that nothing wrote"}, kNan},
    {"reader_gives_the_type", {kFirstNan}, {"breaks at `compute_divide_untyped`, in float32[64]"}, kNan},
    {"reader_gives_an_infinity_its_type",
     {kFirstNan},
     {"the trail of an infinity breaks at `compute_divide_untyped`", "`compute_times` made a NaN of it"},
     kNan},
    {"floats_share_an_arena_with_integers", {}, {}, kNan}, {"floats_lead_a_struct_that_has_integers", {}, {}, kNan},
    {"nan_is_in_the_second_half_of_an_allocation", {kFirstNan}, {"`compute_divide` made", "at element 71"}, kNan},
    {"input_has_room_to_spare", {kFirstNan}, {"`compute_divide` made the first NaN"}, {{"CUDAGUARD_MODE", "full"}}},
    {"input_has_room_to_spare",
     {"value/unwritten"},
     {"probably from memory that nothing wrote", "it made the NaN itself"},
     {{"CUDAGUARD_MODE", "deep"}, {"CUDAGUARD_VALUES", "nan"}},
     "unmeasured",
     {},
     true,
     {kFirstNan}},
    {"data_has_missing_values", {}, {}, kNan},
    {"zero_is_divided_by_zero", {}, {}, {{"CUDAGUARD_MODE", "deep"}}, "unasked"},
    {"replay_divides_zero_by_zero", {kFirstNan}, {"`compute_divide` in a graph made the first NaN"}, kNan},
    {"replay_copies_a_nan", {kFirstNan}, {"`compute_divide` in a graph made", "!`compute_times`"}, kNan},
    {"writer_stops_short",
     {"value/unwritten"},
     {"wrote the first 48 of 64 elements", "round the writer's grid up", "in compute_times  ", "!probably"},
     {{"CUDAGUARD_MODE", "full"}}},
    {"grid_stops_short_of_its_integers",
     {"value/unwritten"},
     {"`compute_integers_doubled` reads integers", "wrote the first 32 of 64 elements", "round the writer's grid up"},
     {{"CUDAGUARD_MODE", "full"}}},
    {"unwritten_integers_are_padding_or_copied", {}, {}, {{"CUDAGUARD_MODE", "full"}}},
    {"two_inputs_are_written_in_part", {"value/unwritten"}, {"in one of 2 buffers"}, {{"CUDAGUARD_MODE", "full"}}},
    {"atomics_give_other_results",
     {"value/differs"},
     {"it has atomics", "!has a race"},
     {{"CUDAGUARD_VALUES", "repeat"}}},
    {"atomics_give_another_struct",
     {"value/differs"},
     {"a different buffer of 256 bytes", "it has atomics"},
     {{"CUDAGUARD_VALUES", "repeat"}}},
    {"launch_gives_other_results",
     {"value/differs"},
     {"`compute_other` gave a different float32[64] from the same inputs"},
     {{"CUDAGUARD_VALUES", "repeat"}}});

Outcome tune(const std::string& how) {
  return run_preloaded({"python3", source("tests/programs/autotuned.py"), program("libplugin.so"), how}, kNan);
}

const bool kTuningHasATrigger = add_trigger("value/autotuned", [] { return tune("in_place"); });

TEST(Values, AnAutotunedKernelMustNotUpdateItsInput) {
  NO_THREAD_SANITIZER();
  expect_phrases(tune("in_place"), {"value/autotuned", "restore_value", "autotuned.py:16"});
  EXPECT_EQ(tune("apart").err, "");
}

// The first half of the run fills the ring of results.
TEST(Values, MemoryStaysFlat) {
  UNSANITIZED_ONLY();
  const Outcome outcome =
      run_preloaded({program("scenarios"), "values_long_run"}, {{"CUDAGUARD_VALUES", "repeat"}, {"ROUNDS", "40000"}});
  EXPECT_EQ(outcome.err, "");
  std::istringstream lines(outcome.out);
  const std::vector<long> resident{std::istream_iterator<long>(lines), {}};
  EXPECT_LT(resident.at(9) - resident.at(4), 1 << 18);
}

cudaguard::ScanTally scanned(const void* data, size_t bytes, cudaguard::FloatFormat format) {
  cudaguard::ScanTally tally{};
  tally.add_rest(static_cast<const unsigned char*>(data), 0, bytes, cudaguard::bits_of(format), true);
  return tally;
}

TEST(ValueScan, AgreesWithTheHostOnRandomFloats) {
  std::mt19937 random(32);
  for (int round = 0; round < 2000; round++) {
    std::vector<float> values(1 + random() % 40);
    uint32_t kinds = 0;
    uint64_t count = 0;
    for (float& value : values) {
      const auto bits = static_cast<uint32_t>(random());
      value = std::bit_cast<float>(random() % 30 == 0 ? (bits & 0x80000001) | 0x7F800000 : bits);
      count += std::isfinite(value) ? 0 : 1;
      if (std::isnan(value)) kinds |= cudaguard::kHasNan;
      if (std::isinf(value)) kinds |= value > 0 ? cudaguard::kHasInfinity : cudaguard::kHasMinusInfinity;
    }
    const auto tally = scanned(values.data(), values.size() * sizeof(float), cudaguard::FloatFormat::float32);
    ASSERT_EQ(tally.kinds, kinds);
    ASSERT_EQ(tally.oddities.count, count);
  }
}

TEST(ValueScan, KnowsEachSmallFormat) {
  using enum cudaguard::FloatFormat;
  using namespace cudaguard;
  const auto kinds = [](FloatFormat format, uint64_t bits) { return scanned(&bits, sizeof bits, format).kinds; };
  for (const auto& [format, largest] : {std::pair(float16, 0x7BFFU), {bfloat16, 0x7F7FU}, {e5m2, 0x7BU}}) {
    EXPECT_EQ(kinds(format, largest), 0);
    EXPECT_EQ(kinds(format, largest + 1), kHasInfinity);
    EXPECT_EQ(kinds(format, largest + 2), kHasNan);
  }
  EXPECT_EQ(kinds(e4m3, 0x7E), 0);
  EXPECT_EQ(kinds(e4m3, 0xFF00), kHasNan);
  EXPECT_EQ(kinds(float64, 0xFFF0000000000000), kHasMinusInfinity);
  EXPECT_EQ(kinds(none, ~uint64_t{0}), 0);
}

}  // namespace
}  // namespace harness
