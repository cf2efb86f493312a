#include "rules/fault.h"

#include <algorithm>

#include "frameworks/pytorch_asserts.h"
#include "rules/advice.h"
#include "rules/argument_types.h"
#include "rules/core_dump.h"
#include "rules/device_assert.h"
#include "rules/early_free.h"
#include "rules/hardware.h"
#include "rules/wording.h"

namespace cudaguard {
namespace {

constexpr size_t kMostSuspects = 8;
constexpr size_t kMostClues = 3;

struct FaultKind {
  int error;
  Rule rule;
  const char* deed;
  const char* help;
};

constexpr const char* kReplaceGpu =
    "run on another GPU, and have this one reset and checked; changing the program will not help";

// The last row stands for any code that has no row.
constexpr std::array<FaultKind, 13> kKinds{{
    {CUDA_ERROR_ILLEGAL_ADDRESS, Rule::fault_illegal_address, "made an illegal memory access",
     "" /* it depends on the language */},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, Rule::fault_illegal_address, "used an address in the wrong address space",
     "check the kernel's index against the size of each buffer, since a wild one often gives this error; then look for "
     "an atomic on a local variable, or a shared-memory pointer used as a global one"},
    {CUDA_ERROR_MISALIGNED_ADDRESS, Rule::fault_misaligned_address, "used a misaligned address",
     "check each cast to a wider type: the offset must align with its size, in shared memory too"},
    {CUDA_ERROR_ASSERT, Rule::fault_assert, "failed a device-side assert",
     "read the condition in the \"Assertion ... failed\" line on standard error, and check this launch's inputs"},
    {CUDA_ERROR_ILLEGAL_INSTRUCTION, Rule::fault_illegal_instruction, "ran an illegal instruction",
     "check barriers and warp masks that not all threads reach, and inline PTX that is meant for another GPU"},
    {CUDA_ERROR_INVALID_PC, Rule::fault_illegal_instruction, "jumped to an invalid address",
     "check function pointers and virtual calls: those made on the host do not work on the GPU"},
    {CUDA_ERROR_HARDWARE_STACK_ERROR, Rule::fault_stack_overflow, "overflowed or corrupted its stack",
     "limit the recursion, or raise the stack size with cudaDeviceSetLimit(cudaLimitStackSize, bytes)"},
    {CUDA_ERROR_LAUNCH_TIMEOUT, Rule::fault_timeout, "ran too long and was stopped by the driver's watchdog",
     "split the work into shorter launches, check for an endless loop, or use a GPU that drives no display"},
    {CUDA_ERROR_ECC_UNCORRECTABLE, Rule::fault_hardware, "met an uncorrectable ECC error", kReplaceGpu},
    {CUDA_ERROR_NVLINK_UNCORRECTABLE, Rule::fault_hardware, "met an uncorrectable NVLink error", kReplaceGpu},
    {CUDA_ERROR_CONTAINED, Rule::fault_illegal_address, "was stopped by the GPU's error containment",
     "check accesses to a peer GPU's memory; if they are valid, have the hardware checked"},
    {CUDA_ERROR_TENSOR_MEMORY_LEAK, Rule::fault_trap, "ended with tensor memory still allocated",
     "free all tensor memory before the kernel exits"},
    {CUDA_ERROR_LAUNCH_FAILED, Rule::fault_trap, "trapped, or failed in a way that CUDA does not name",
     "look for __trap(), or a library check that calls it, and check indices into shared memory"},
}};

const FaultKind& kind_of(int error) {
  return *std::ranges::find(kKinds.begin(), kKinds.end() - 1, error, &FaultKind::error);
}

bool is_certain(const std::vector<Suspect>& suspects, const FaultEvidence& fault) {
  const bool named_by_core = fault.core && !fault.core->kernel_symbol.empty();
  const bool may_be_another_clients = fault.device != nullptr && fault.device->is_shared_through_mps;
  if ((may_be_another_clients || fault.has_unseen_work) && !named_by_core) return false;
  return suspects.size() == 1 && (suspects[0]->marked || suspects[0].times == 1 || named_by_core);
}

size_t launches_in(const std::vector<Suspect>& suspects) {
  size_t launches = 0;
  for (const Suspect& suspect : suspects) launches += suspect.times;
  return launches;
}

// Only real evidence may put a name into the headline.
bool stands_out(const std::vector<Suspect>& suspects) {
  const Suspect& first = suspects[0];
  if (first.weight() == Weight::strong || suspects.size() == 1) return true;
  const auto others = std::span(suspects).subspan(1);
  if (first.exceeds_bounds() && std::ranges::none_of(others, &Suspect::exceeds_bounds)) return true;
  const auto shares_stream = [&](const Suspect& other) { return other->stream == first->stream; };
  return first->queued_behind != 0 && std::ranges::none_of(others, shares_stream);
}

std::string headline(const FaultEvidence& fault, const std::vector<Suspect>& suspects) {
  const char* deed = kind_of(fault.error).deed;
  if (fault.core && !fault.core->kernel_symbol.empty())
    return text("{} {}", kernel_text(fault.core->kernel_symbol), deed);
  if (suspects.empty() || suspects[0]->symbol().empty()) return text("an earlier kernel {}", deed);
  const std::string first = kernel_text(suspects[0]->symbol());
  if (is_certain(suspects, fault)) return text("{} {}", first, deed);
  if (stands_out(suspects)) return text("an earlier kernel {}, probably {}", deed, first);
  const auto own = std::ranges::count_if(suspects, [](const Suspect& suspect) { return suspect->is_users; });
  const bool is_only_own = own == 1 && suspects[0]->is_users;
  return text("one of {} kernels {}{}", suspects.size(), deed,
              is_only_own ? text("; of these, only {} is the program's own", first) : "");
}

void add_first_suspect(Finding& finding, const Suspect& suspect, bool certain, int error) {
  finding.detail(certain ? "kernel" : "suspect", suspect_text(suspect));
  if (suspect->launch.kernel == nullptr) return;
  add_arguments(finding, *suspect.candidate, error);
  name_kernel(finding, suspect->symbol());
  add_shape_values(finding, suspect->launch.shape);
  if (suspect->replay) finding.history("replayed at", suspect->replay->stack);
  for (size_t index = 0; index < std::min(kMostClues, suspect.clues.size()); index++) {
    const Clue& clue = suspect.clues[index];
    if (clue.weight < suspect.weight()) break;
    finding.detail(clue.weight == Weight::strong ? "cause" : "guess", clue.fact);
    if (index == 0 && clue.allocation) add_history(finding, *clue.allocation);
  }
}

void add_other_suspects(Finding& finding, const std::vector<Suspect>& suspects) {
  // A graph's hundreds of library kernels would bury the report, and the first few tell no more than the rest.
  const auto is_worth_a_line = [](const Suspect& each) {
    return !each->replay || each->is_users || !each.clues.empty();
  };
  const size_t worthy = std::ranges::count_if(suspects, is_worth_a_line);
  const size_t listed = std::min(suspects.size(), std::clamp<size_t>(worthy, 3, kMostSuspects));
  for (size_t index = 1; index < listed; index++) {
    const Suspect& suspect = suspects[index];
    const char* state =
        suspect->marked && suspect->queued_behind == 0 && !suspect->replay ? "; it may have finished" : "";
    const std::string clue =
        suspect.weight() != Weight::strong && !suspect.exceeds_bounds() ? "" : text("; {}", suspect.clues[0].fact);
    finding.detail("or", text("{}{}{}", suspect_text(suspect), state, clue), suspect->launch.stack);
  }
  if (suspects.size() > listed) finding.detail("or", counted(suspects.size() - listed, "other kernel"));
}

void add_method(Finding& finding, const FaultEvidence& fault, const std::vector<Suspect>& suspects) {
  const uint64_t launches = fault.launches_since_sync;
  const std::string since =
      text("{} since the last successful synchronisation", counted(launches, "launch", "launches"));
  if (suspects.empty()) {
    finding.note("no recorded launch was running; the work may have come from code that bypasses the hooks");
  } else if (is_certain(suspects, fault)) {
    const std::string which = suspects[0].times > 1 ? text("one of these {}", suspects[0].times) : "this one";
    if (launches > suspects[0].times) finding.note("of {}, the GPU was running {}", since, which);
  } else if (suspects[0]->replay) {
    finding.note("any kernel of the graph could have been running; they are listed in an order that is a guess");
  } else {
    finding.note("of {}, those that could have been running are listed, in an order that is a guess", since);
  }
  if (fault.device != nullptr && fault.device->is_shared_through_mps && !fault.core)
    finding.note(
        "this GPU is shared through MPS, where one client's fault stops the others: it may not be this process's");
  for (const std::string& note : fault.blind_spots) finding.note("{}", note);
}

void add_health(Finding& finding, const HardwareAssessment& assessment, const Device& device, const std::string& host) {
  constexpr std::array kReadings{"no sign of a hardware fault", "this points to the program, not the hardware",
                                 "the hardware may be at fault, though these counts can be old",
                                 "this points to the hardware"};
  const std::string reading =
      assessment.evidence.empty()
          ? "NVML has no health data, so a hardware fault cannot be ruled out"
          : text("{}: {}", assessment.evidence, kReadings.at(static_cast<size_t>(assessment.blame)));
  constexpr std::array kBlames{"unknown", "software", "maybe-hardware", "hardware"};
  finding.value("blame", kBlames.at(static_cast<size_t>(assessment.blame)));
  if (finding.rule == Rule::fault_assert && assessment.blame <= Blame::software) return;  // the program said so itself
  finding.detail("health", reading).detail("", text("{} on host {}", device.uuid, host));
}

// A bad global address is a page fault (Xid 31). One on the chip is not, and nor is one outside the address space.
bool had_no_page_fault(const FaultEvidence& fault) {
  if (fault.error != CUDA_ERROR_ILLEGAL_ADDRESS) return false;
  if (fault.core) return contains(fault.core->exception, "shared or local");
  const auto saw = [&](int xid) { return std::ranges::count(fault.health.xids, xid) != 0; };
  return (saw(13) || saw(43)) && !saw(31);
}

// What the GPU's memory holds cannot be read after a fault.
void add_inner_pointers_help(Finding& finding, const Suspect& suspect, const CodeEvidence& code) {
  if (!suspect->is_users || suspect->launch.kernel == nullptr || !suspect.clues.empty()) return;
  const std::vector<Argument> arguments = typed_arguments(suspect->launch, suspect->source);
  const auto found = std::ranges::find_if(arguments, &Argument::may_lead_to_pointers);
  if (found == arguments.end()) return;
  finding.help(
      "if {} leads to more pointers, each must be a device pointer too: a copy to the GPU does not take along what "
      "they point to{}",
      found->name(), code.kernel ? "" : ", nor an object's virtual functions");
}

// Template libraries compile their paths for one GPU to a trap, unless the target has the suffix.
void add_suffix_help(Finding& finding, const FaultEvidence& fault) {
  constexpr int kFirstWithSuffix = 90;
  const std::vector<Code>& code = fault.first_suspects_code;
  const bool is_trap = fault.error == CUDA_ERROR_LAUNCH_FAILED || fault.error == CUDA_ERROR_ILLEGAL_INSTRUCTION;
  if (!is_trap || code.empty() || fault.device == nullptr || fault.device->architecture < kFirstWithSuffix) return;
  const int gpu = fault.device->architecture;
  if (std::ranges::any_of(code, [&](const Code& each) { return each.suffix != '\0' && runs_on(each, gpu); })) return;
  finding.help(
      "if the kernel uses instructions that only this GPU has, as CUTLASS does, build it for sm_{0}a "
      "(-gencode arch=compute_{0}a,code=sm_{0}a): without the suffix that path is a trap",
      gpu);
}

void add_early_start_help(Finding& finding, const Suspect& suspect) {
  if (!suspect->is_users || !suspect->launch.shape.overlaps_previous || !suspect.clues.empty()) return;
  finding.help(
      "it may start before the kernel in front of it has ended: it must call cudaGridDependencySynchronize() before it "
      "reads an index or a pointer that that one writes");
}

void add_closer_setting(Finding& finding, const FaultEvidence& fault, const std::vector<Suspect>& suspects) {
  const bool lacks_line = suspects.empty() || suspects[0]->launch.stack == nullptr;
  const bool dump_lacks_launch = fault.core && !fault.core->launch && launches_in(suspects) > 1;
  if (!fault.closer_setting.empty() && (!is_certain(suspects, fault) || lacks_line || dump_lacks_launch))
    finding.help("to name the one launch and its line, run again with {}{}", fault.closer_setting,
                 fault.wanted_core ? " as well" : "");
}

void add_next_step(Finding& finding, const FaultEvidence& fault, const std::vector<Suspect>& suspects) {
  add_closer_setting(finding, fault, suspects);
  if (fault.core_setting.empty()) return;
  if (!is_certain(suspects, fault)) {
    finding.help("for the exact kernel and, with -lineinfo, the line inside it, run again with {}", fault.core_setting);
  } else if (fault.error != CUDA_ERROR_ASSERT && suspects[0]->is_users) {
    finding.help("for the line inside the kernel, which needs -lineinfo, run again with {}", fault.core_setting);
  }
}

std::string_view usual_help(const FaultEvidence& fault, const Suspect* first, Language language) {
  if (fault.error == CUDA_ERROR_ILLEGAL_ADDRESS) return address_advice(language).bounds;
  if (fault.error != CUDA_ERROR_ASSERT) return kind_of(fault.error).help;
  const std::string_view advice =
      first != nullptr && !(*first)->is_users
          ? assert_advice((*first)->symbol(), fault.failed_assert.value_or(DeviceAssert{}).condition)
          : "";
  if (!advice.empty()) return advice;
  return fault.failed_assert ? "check this launch's inputs against the assert's condition" : kind_of(fault.error).help;
}

// Xids may be another process's, so they only put the causes in order. A core dump is this one's own.
void add_address_helps(Finding& finding, const FaultEvidence& fault, const Suspect* first) {
  const Candidate* launch = first != nullptr ? first->candidate : nullptr;
  const bool is_on_chip = had_no_page_fault(fault);
  if (is_on_chip) add_on_chip_helps(finding, launch, fault.code);
  if (is_on_chip && fault.core) return;
  if (is_on_chip) {
    finding.help("check pointers and indices that the kernel reads from GPU memory: one may never have been set");
  } else {
    finding.help("{}", address_advice(first != nullptr ? (*first)->source.language : Language::cpp).bounds);
  }
  if (first != nullptr) add_inner_pointers_help(finding, *first, fault.code);
  if (!is_on_chip && !fault.core) add_on_chip_helps(finding, launch, fault.code);
}

// A library's kernel has numbers that mean nothing to its caller, but the shapes do.
void add_tensors(Finding& finding, const Candidate& launch) {
  constexpr size_t kMostTensors = 5;
  std::set<uintptr_t> seen;
  std::vector<std::string> layouts;
  launch.launch.for_each_possible_address([&](uintptr_t word) {
    const std::optional<Allocation> tensor = launch.memory.at(word).tensor;
    if (tensor && tensor->layout.type != 0 && seen.size() < kMostTensors && seen.insert(tensor->address).second)
      layouts.push_back(layout_text(tensor->layout));
  });
  if (!layouts.empty()) finding.detail("tensors", text("its arguments point into {}", join(layouts, ", ")));
}

void add_software_helps(Finding& finding, const FaultEvidence& fault, const std::vector<Suspect>& suspects,
                        bool has_likely_cause) {
  if (fault.library) {
    blame_library(finding, *fault.library, suspects);
    if (!fault.library->is_certain) add_closer_setting(finding, fault, suspects);
    return;
  }
  const Suspect* first = suspects.empty() ? nullptr : suspects.data();
  const Language language = first != nullptr ? (*first)->source.language : Language::cpp;
  const bool is_cpp = language == Language::cpp || language == Language::extension;
  const bool clue_says_it = first != nullptr && !first->clues.empty() && first->clues[0].is_about_bounds;
  if (first != nullptr && !first->clues.empty() && (!has_likely_cause || first->weight() > Weight::weak))
    finding.help("{}", first->clues[0].help);
  if (first != nullptr && first->weight() == Weight::strong) return;
  if (!has_likely_cause && !clue_says_it) {
    if (first != nullptr && is_cpp && is_about_an_address(fault.error)) add_early_start_help(finding, *first);
    if (fault.error == CUDA_ERROR_ILLEGAL_ADDRESS && is_cpp) {
      add_address_helps(finding, fault, first);
    } else {
      finding.help("{}", usual_help(fault, first, language));
    }
  }
  add_suffix_help(finding, fault);
  add_next_step(finding, fault, suspects);
}

// Only the arguments of the user's own kernel can show that each of its pointers is good.
bool rules_out_unset_pointer(const FaultEvidence& fault, const std::vector<Suspect>& suspects) {
  if (!is_about_an_address(fault.error)) return true;
  return !suspects.empty() && std::ranges::all_of(suspects, [](const Suspect& suspect) {
    if (suspect->launch.kernel == nullptr || suspect->launch.kernel->parameters.empty()) return false;
    return std::ranges::all_of(typed_arguments(suspect->launch, suspect->source), [&](const Argument& argument) {
      return argument.is_number() ||
             (!argument.may_lead_to_pointers() && suspect->memory.at(argument.value.value_or(0)).block);
    });
  });
}

// Nothing if another launch has a cause of its own.
std::optional<Finding> blame_early_free(const FaultEvidence& fault, const std::vector<Suspect>& suspects) {
  const EarlyFree& free = *fault.early_free;
  bool has_rival = false;
  for (const Suspect& suspect : suspects) {
    if (free.user.kernel != nullptr && suspect->launch.kernel == free.user.kernel) continue;
    if (suspect.weight() == Weight::strong) return std::nullopt;
    has_rival =
        has_rival || suspect->launch.kernel == nullptr || has_pointer_argument(suspect->launch) ||
        std::ranges::any_of(suspect->memory.addresses, [](const auto& each) { return each.second.block.has_value(); });
  }
  Finding finding = fault_in_freed_memory(free, !has_rival);
  finding.cause = kFaultCause;
  if (finding.at != nullptr) return finding.history("noticed at", fault.noticed_at);
  finding.at = fault.noticed_at;
  finding.at_label = "noticed at";
  return finding;
}

}  // namespace

std::vector<Suspect> suspects_of(const FaultEvidence& fault) { return rank_suspects(fault.candidates, fault.error); }

Finding explain_fault(const FaultEvidence& fault) {
  std::vector<Suspect> suspects = suspects_of(fault);
  for (Suspect& suspect : suspects) {
    // A null or freed pointer would have been a page fault, which logs an Xid of its own beside any other process's.
    if (had_no_page_fault(fault) && suspect.weight() != Weight::strong)
      std::erase_if(suspect.clues, [&](const Clue& clue) { return fault.core || !clue.is_about_bounds; });
  }
  if (auto finding = fault.early_free ? blame_early_free(fault, suspects) : std::nullopt) return *finding;
  Finding finding(kind_of(fault.error).rule, "{}", headline(fault, suspects));
  finding.rules_out_unset_pointer = rules_out_unset_pointer(fault, suspects);
  finding.cause = kFaultCause;
  finding.at = fault.noticed_at;
  finding.at_label = "noticed at";
  if (!suspects.empty() && (suspects[0].weight() == Weight::strong || fault.warned_of_shared_index) && !fault.core) {
    // In a graph, a bad index is reported at its node, and a bad pointer at the replay.
    const Work& work = fault.warned_of_shared_index ? suspects[0]->launch : suspects[0]->queued();
    if (work.stack != nullptr && work.stack == fault.warned_of)
      return finding.note("this follows from the bad {} that is reported above",
                          fault.warned_of_shared_index ? "index" : "pointer");
  }
  const bool has_launch_stack = !suspects.empty() && suspects[0]->launch.stack != nullptr;
  if (has_launch_stack) {
    finding.at = suspects[0]->launch.stack;
    finding.at_label = suspects[0]->replay ? "captured at" : "launched at";
  }
  if (!suspects.empty()) add_first_suspect(finding, suspects[0], is_certain(suspects, fault), fault.error);
  const bool is_one_kernel = is_certain(suspects, fault);
  const bool has_likely_cause = is_one_kernel && suspects[0].weight() != Weight::strong && suspects[0]->is_users &&
                                may_come_from_code(fault.error) &&
                                add_likely_causes(finding, *suspects[0].candidate, fault.code);
  if (is_one_kernel && !suspects[0]->is_users && fault.error == CUDA_ERROR_ASSERT)
    add_tensors(finding, *suspects[0].candidate);
  finding.operation = fault.asserting_operation;
  if (fault.failed_assert) {
    const bool is_one_launch = is_certain(suspects, fault) && suspects[0].times == suspects[0]->queued().launches;
    add_device_assert(finding, *fault.failed_assert, is_one_launch ? &suspects[0]->launch : nullptr);
  }
  if (fault.core) {
    add_core_dump(finding, *fault.core, launches_in(suspects), suspects.empty() || suspects[0]->is_users);
  } else if (had_no_page_fault(fault) && !has_likely_cause && (suspects.empty() || suspects[0].clues.empty())) {
    finding.detail("guess",
                   "the GPU reported no page fault: the address was garbage, far outside all memory, or else in shared "
                   "memory or on the stack");
  }
  add_other_suspects(finding, suspects);
  add_method(finding, fault, suspects);
  if (has_launch_stack) finding.history("noticed at", fault.noticed_at);
  if (fault.noticed_at != nullptr) {
    finding.note("the failed call only noticed the fault of an earlier kernel; every later CUDA call will fail too");
  }

  const HardwareAssessment assessment = assess_hardware(fault.health);
  if (fault.device != nullptr) add_health(finding, assessment, *fault.device, fault.host);
  if (assessment.blame == Blame::hardware) finding.headline += ", and the GPU reports a hardware error";
  if (assessment.blame == Blame::hardware || finding.rule == Rule::fault_hardware) {
    finding.helps.clear();
    return finding.help("{}", kReplaceGpu);
  }
  add_software_helps(finding, fault, suspects, has_likely_cause);
  if (assessment.blame == Blame::maybe_hardware)
    finding.help("run on another GPU: if the fault stays behind, it is this card");
  return finding;
}

Finding fault_consequence() {
  Finding finding(Rule::fault_trap, "a consequence of the fault");
  finding.cause = kFaultCause;
  return finding;
}

}  // namespace cudaguard
