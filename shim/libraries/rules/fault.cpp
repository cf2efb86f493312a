#include "libraries/rules/fault.h"

#include <algorithm>
#include <utility>

#include "libraries/rules/wording.h"
#include "rules/wording.h"

namespace cudaguard {
namespace {

bool is_pageable(const AddressDescription& memory) { return memory.host_can_read && !memory.block; }

std::optional<BadInput> bad_pointer(const LibraryCall& call, const LibraryArgument& argument, bool reaches_pageable) {
  const std::string_view name = argument.parameter.name;
  const bool is_out_of_reach = is_pageable(argument.memory) && !reaches_pageable;
  if (argument.parameter.kind == ParameterKind::scalar && call.handle && call.handle->scalars_on_device &&
      is_out_of_reach) {
    return BadInput{
        text("{} is in host memory, but the handle's pointer mode is device", name),
        text("set the pointer mode back to host after the call that needed the other, or put {} in GPU memory", name),
        std::nullopt, call.handle->pointer_mode_set_at};
  }
  if (argument.parameter.kind != ParameterKind::buffer) return std::nullopt;
  const Matrix* matrix = call.matrix(name);
  if (is_out_of_reach && matrix != nullptr && !matrix->memory) {
    return BadInput{text("the array of pointers {} is in host memory", name),
                    "copy the array of pointers to the GPU too, or use the strided function"};
  }
  if (is_out_of_reach) return BadInput{text("{} is in host memory", name), text("copy {} to the GPU first", name)};
  if (argument.memory.freed && !argument.memory.block) {
    return BadInput{text("{} points to freed memory", name), text("keep {} until the call's work has finished", name),
                    argument.memory.freed};
  }
  return std::nullopt;
}

std::optional<BadInput> short_buffer(const Matrix& matrix) {
  if (!matrix.memory || !matrix.type || matrix.rows <= 0 || matrix.columns <= 0) return std::nullopt;
  if (matrix.memory->address == 0)
    return BadInput{text("{} is null", matrix.name), "check that its allocation succeeded"};
  if (!matrix.memory->block) return std::nullopt;
  const double elements = static_cast<double>(matrix.batch_stride) * static_cast<double>(matrix.batch_count - 1) +
                          static_cast<double>(matrix.rows) +
                          static_cast<double>(matrix.leading_dimension) * static_cast<double>(matrix.columns - 1);
  const double needed = elements * static_cast<double>(bytes_of_type(*matrix.type));
  const uint64_t room = std::max(matrix.memory->range_end, matrix.memory->block->end()) - matrix.memory->address;
  if (needed <= static_cast<double>(room)) return std::nullopt;
  return BadInput{
      text("{} needs {:.0f} bytes, and its allocation has {} from there", matrix.name, needed, room),
      text("compare the sizes, the leading dimension and the type of {} with what was allocated", matrix.name),
      matrix.memory->block};
}

// With the lines that go on from them.
void drop_details(Finding& finding, std::initializer_list<std::string_view> labels) {
  bool is_dropped = false;
  for (Finding::Detail& detail : std::exchange(finding.details, {})) {
    if (!detail.label.empty()) is_dropped = std::ranges::count(labels, detail.label) != 0;
    if (!is_dropped) finding.details.push_back(std::move(detail));
  }
}

// The kernel's own arguments mean nothing to someone who called the library, and guesses from them mislead: it may be
// given host pointers and null ones that it never follows.
void drop_kernel_arguments(Finding& finding) {
  drop_details(finding, {"guess", "cause", "allocated at", "freed at"});
  if (finding.details.empty()) return;
  const auto next = std::ranges::find_if(finding.details.begin() + 1, finding.details.end(),
                                         [](const Finding::Detail& detail) { return !detail.label.empty(); });
  finding.details.erase(finding.details.begin() + 1, next);
}

// The call's launch takes the place of the first suspect.
void put_launch_first(Finding& finding, const LibraryFault& fault, const std::vector<Suspect>& suspects) {
  const Work& launch = fault.launch->launch;
  if (launch.kernel == suspects[0]->launch.kernel && launch.stack == suspects[0]->launch.stack) return;
  std::vector<Finding::Detail>& details = finding.details;
  drop_details(finding, {"name", "replayed at"});
  const std::string former = std::exchange(details.front().text, suspect_text({fault.launch, 1, {}}));
  std::erase_if(details, [&, own = details.front().text](const Finding::Detail& detail) {
    return detail.label == "or" && detail.stack == launch.stack && detail.text.starts_with(own);
  });
  details.insert(details.begin() + 1, {"or", former, suspects[0]->launch.stack});
  finding.kernel.clear();
  std::erase_if(finding.values, [](const auto& entry) { return entry.first != "blame"; });
  name_kernel(finding, fault.launch->symbol());
  if (launch.stack == nullptr) return;
  finding.at = launch.stack;
  finding.at_label = "launched at";
}

// Before the details on kernels, since this is what the reader wrote.
void add_call(Finding& finding, const LibraryCall& call, const std::optional<BadInput>& input) {
  const auto earlier = std::exchange(finding.details, {});
  finding.detail("inside", library_call_text(call)).value("function", call.function);
  add_operands(finding, call);
  if (input && input->memory) add_history(finding, *input->memory);
  if (input) finding.history("pointer mode set at", input->pointer_mode_set_at);
  finding.details.insert(finding.details.end(), earlier.begin(), earlier.end());
}

}  // namespace

std::optional<BadInput> find_bad_input(const LibraryCall& call, bool reaches_pageable_memory) {
  for (const LibraryArgument& argument : call.arguments) {
    if (auto input = bad_pointer(call, argument, reaches_pageable_memory)) return input;
  }
  for (const Matrix& matrix : call.matrices) {
    if (auto input = short_buffer(matrix)) return input;
  }
  return std::nullopt;
}

void blame_library(Finding& finding, const LibraryFault& fault, const std::vector<Suspect>& suspects) {
  // A word in a struct may be stale, but hardly one that leads to memory which has gone back to CUDA.
  const std::vector<Clue>& clues = suspects[0].clues;
  const bool uses_freed = !clues.empty() && clues[0].allocation && clues[0].allocation->freed != 0 &&
                          clues[0].allocation->kind != MemoryKind::tensor;
  const bool has_cause = !fault.input && (suspects[0].weight() == Weight::strong || uses_freed);
  if (!has_cause) drop_kernel_arguments(finding);
  finding.helps.clear();
  if (fault.input) {
    finding.headline = fault.is_certain ? text("a kernel of {} faulted: {}", fault.call->function, fault.input->what)
                                        : text("an earlier kernel faulted, probably one of {}: {}",
                                               fault.call->function, fault.input->what);
    if (fault.other_launches != 0) put_launch_first(finding, fault, suspects);
    finding.help("{}", fault.input->fix);
  } else {
    const std::string callee = fault.call ? fault.call->function : std::string(fault.library);
    finding.headline += text(", {}inside {}", fault.call && !fault.is_certain ? "probably " : "", callee);
    if (has_cause) finding.help("{}", clues[0].help);
    finding.help(
        "check the inputs of {}: that each buffer is on this GPU, is still alive, and is as large as the sizes say, "
        "and that any indices are in range",
        callee);
  }
  if (fault.call) add_call(finding, *fault.call, fault.input);
}

}  // namespace cudaguard
