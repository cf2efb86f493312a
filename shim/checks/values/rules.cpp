#include "checks/values/rules.h"

#include "checks/values/causes.h"
#include "rules/wording.h"

namespace cudaguard {
namespace {

using OriginKind = ValueOrigin::Kind;

std::string work_name(const Plan& plan) {
  if (plan.product != nullptr) return plan.product;
  return plan.kernel != nullptr ? launch_text(plan.kernel->symbol, plan.stack) : "a copy";
}

std::string operator_name(const Plan& plan) {
  const std::optional<Operation> operation = operation_at(plan.stack);
  return operation ? operation->name : plan.product != nullptr ? "matmul" : "";
}

std::string buffer_text(const ValueBuffer& buffer) {
  if (buffer.is_opaque && buffer.format == FloatFormat::none)
    return text("buffer of {}", bytes_text(buffer.memory.size));
  constexpr std::array kNames{"bytes", "float64", "float32", "float16", "bfloat16", "float8_e5m2", "float8_e4m3fn"};
  const std::string layout = layout_text(buffer.memory.layout);
  return !layout.empty() ? layout
                         : text("{}[{}]", kNames.at(static_cast<size_t>(buffer.format)),
                                buffer.memory.size * 8 / bits_of(buffer.format).width);
}

std::string element_text(const ValueBuffer& buffer, uint64_t element) {
  const std::string index = index_text(element * bits_of(buffer.format).width / 8, buffer.memory.layout);
  return index.empty() ? text("element {}", element) : index;
}

// A constant counts if it stands for a result.
bool is_result(const ValueOrigin& origin) {
  if (origin.kind != OriginKind::meant) return origin.kind == OriginKind::computed;
  return (origin.kinds & kHasNan) != 0 && fills_in_nan_for_no_elements(operator_name(*origin.step.plan));
}

void add_unwritten_input(Finding& finding, const UnwrittenInput& input) {
  if (!input.first_use.empty())
    add_kernel_lines(finding.detail("access", "its first use of that buffer is"), input.first_use);
  add_history(finding, input.buffer.memory);
}

void add_short_writer(Finding& finding, const Plan& writer, uint64_t written, uint64_t elements) {
  finding.detail("writer", text("{} wrote the first {} of {} elements", work_name(writer), written, elements),
                 writer.stack);
  if (writer.kernel != nullptr && !operation_at(writer.stack))
    finding.help("round the writer's grid up, so that it covers all {} elements", elements);
}

Finding unwritten_origin(const ValueOrigin& origin, std::span<const UnwrittenInput> inputs) {
  const Plan& reader = *origin.first_nan.value_or(origin.step).plan;
  const bool is_sure = (origin.kinds & kHasUnwritten) != 0;
  const uint64_t elements = origin.buffer.memory.size * 8 / bits_of(origin.buffer.format).width;
  const bool was_read =
      origin.oddities.count == elements ||
      std::ranges::any_of(reader.buffers, [](const ValueBuffer& each) { return each.read.has_value(); });
  Finding finding(Rule::value_unwritten, "{} made a NaN {}from memory that nothing wrote, in {}", work_name(reader),
                  is_sure && was_read ? "" : "probably ",
                  inputs.size() > 1 ? text("one of {} buffers", inputs.size()) : buffer_text(origin.buffer));
  finding.at = reader.stack;
  if (reader.kernel != nullptr) name_kernel(finding, reader.kernel->symbol);
  constexpr const char* kInitialise = "initialise it with zeros, or mask the load: a weight of 0 does not remove a NaN";
  for (const UnwrittenInput& input : inputs) {
    if (inputs.size() > 1)
      finding.detail("buffer", text("a {} that is written only in part", buffer_text(input.buffer)));
    add_unwritten_input(finding, input);
  }
  if (!was_read)
    finding.note("this launch's reads were not measured: if it keeps to the written part, it made the NaN itself");
  if (inputs.size() > 1) return finding.help("{}", kInitialise);
  const uint64_t written = ~origin.oddities.not_first_unwritten;
  const bool stopped_short =
      is_sure && written != 0 && written + origin.oddities.count == elements && origin.step.plan.get() != &reader;
  if (stopped_short) {
    add_short_writer(finding, *origin.step.plan, written, elements);
  } else if (is_sure) {
    finding.detail("where", text("{} of its {} elements were never written, the first at {}", origin.oddities.count,
                                 elements, element_text(origin.buffer, written)));
  }
  return finding.help("{}", kInitialise);
}

Finding own_origin(const ValueOrigin& origin) {
  const Plan& plan = *origin.step.plan;
  const bool is_nan = (origin.kinds & kHasNan) != 0;
  const char* what = is_nan ? "NaN" : "infinity";
  const std::string buffer = buffer_text(origin.buffer);
  Finding finding(Rule::value_first_nan, "");
  if (is_result(origin)) {
    const ValueCause cause = cause_of(origin, operator_name(plan));
    finding.headline = text("{}{} made the first {}, in {}{}", work_name(plan),
                            origin.step.replayed_at != nullptr ? " in a graph" : "", what, buffer, cause.how);
    if (cause.suspect != nullptr) add_history(finding, cause.suspect->memory);
    finding.help("{}", cause.help);
  } else if (origin.kind == OriginKind::host) {
    finding.headline = text("the first {} came from the host, in {}", what, buffer);
    finding.help("check the data that this line copies, and drop or replace its missing values, as with nan_to_num()");
  } else if (origin.kind == OriginKind::other_rank) {
    finding.headline = text("the first {} came from another rank, or from the sum, in {}", what, buffer);
    finding.help("read the other ranks' reports: the one whose report names an operator has the origin");
  } else if (origin.kind == OriginKind::meant) {
    finding.headline = text("the first {} is a constant that {} put into {}", what, work_name(plan), buffer);
    finding.help("overwrite that value, or mask it out, before it is used");
  } else {
    finding.headline = text("the trail of {} breaks at {}, in {}: the guard did not see what made it",
                            is_nan ? "a NaN" : "an infinity", work_name(plan), buffer);
    finding.help("look at this work, and then at the work that wrote its inputs");
  }
  finding.at = plan.stack;
  if (plan.kernel != nullptr) name_kernel(finding, plan.kernel->symbol);
  finding.history("replayed at", origin.step.replayed_at).value("tensor", buffer);
  const uint64_t first = ~(is_nan ? origin.oddities.not_first_nan : origin.oddities.not_first_infinity);
  finding.detail("where",
                 text("{} not finite, the first {} at {}", counted(origin.oddities.count, "element is", "elements are"),
                      what, element_text(origin.buffer, first)));
  if (origin.input)
    finding.detail("input", text("the infinity came from {}", work_name(*origin.input->step.plan)),
                   origin.input->step.plan->stack);
  if (const auto& nan = origin.first_nan)
    finding.detail("NaN", text("{} made a NaN of it", work_name(*nan->plan)), nan->plan->stack);
  return finding;
}

}  // namespace

std::optional<Finding> explain_arrival(const Arrival& arrival, std::span<const UnwrittenInput> unwritten_inputs) {
  constexpr std::array kWays{"reached the host", "reached the host through a test", "got into the loss",
                             "got into the weights or the optimiser's state", "reached a launch that failed an assert"};
  if (arrival.way == Arrival::Way::test) {
    const std::optional<Operation> test = operation_at(arrival.test);
    if (!test || !contains_any(test->name, "isnan|isinf|isfinite")) return std::nullopt;
  }
  const ValueOrigin& origin = *arrival.origin;
  const bool is_only_seen = arrival.way == Arrival::Way::host || arrival.way == Arrival::Way::test;
  if (is_only_seen && origin.kind == OriginKind::meant && !is_result(origin)) return std::nullopt;
  Finding finding =
      origin.kind == OriginKind::unwritten ? unwritten_origin(origin, unwritten_inputs) : own_origin(origin);
  const std::string when =
      arrival.steps_later == 0 ? "in the same launch" : counted(arrival.steps_later, "launch", "launches") + " later";
  return finding.detail("then", text("it {}, {}", kWays.at(static_cast<size_t>(arrival.way)), when), arrival.at);
}

Finding explain_short_write(const ShortWrite& write, const std::vector<KernelLine>& first_use) {
  const uint64_t elements = write.buffer.memory.size / write.buffer.integer_bytes;
  Finding finding(Rule::value_unwritten, "{} reads integers that nothing wrote: the last {} of {}",
                  work_name(*write.reader), elements - write.written, elements);
  finding.at = write.reader->stack;
  name_kernel(finding, write.reader->kernel->symbol);
  add_unwritten_input(finding, {write.buffer, first_use});
  add_short_writer(finding, *write.writer, write.written, elements);
  return finding;
}

Finding explain_repeat(const Repeat& repeat, const std::optional<KernelCode>& code) {
  const Plan& plan = *repeat.step.plan;
  Finding finding =
      repeat.is_tuned ? Finding(Rule::value_autotuned,
                                "Triton's autotuner runs {} again and again, and each run modifies a {} in place",
                                work_name(plan), buffer_text(repeat.buffer))
                      : Finding(Rule::value_differs, "{} gave a different {} from the same inputs as an earlier launch",
                                work_name(plan), buffer_text(repeat.buffer));
  finding.at = plan.stack;
  name_kernel(finding, plan.kernel->symbol);
  add_history(finding, repeat.buffer.memory);
  if (repeat.is_tuned) {
    finding.cause = "tuning of " + plan.kernel->symbol;
    return finding.help(
        "name that argument in the autotuner's restore_value, or in reset_to_zero if it starts as zeros");
  }
  finding.note("the earlier one was {} before", counted(repeat.steps_between, "launch", "launches"));
  if (operation_at(plan.stack)) {
    const bool adds = contains_any(lower_case(operator_name(plan)), "index|scatter|put|backward|bincount|histc|cumsum");
    return finding
        .detail("guess",
                adds ? "it adds floats atomically, in an order that varies" : "it sums in an order that varies")
        .help("call torch.use_deterministic_algorithms(True), or sort the parts and sum them in a fixed order");
  }
  const bool may_add = !code || code->has_atomics;
  finding.detail("guess",
                 !code ? "it adds floats atomically, has a race, or reads memory that none of its arguments leads to"
                 : may_add ? "it has atomics, whose order varies"
                           : "it has no atomics, so it has a race, or reads what none of its arguments leads to");
  if (may_add) finding.help("sum in a fixed order in place of atomicAdd on floats");
  if (code && may_add) return finding;
  return finding.help("--mode full looks for races, between streams and inside a block");
}

}  // namespace cudaguard
