#include "libraries/calls/context.h"

#include <algorithm>

#include "libraries/calls/evidence.h"
#include "libraries/rules/failure.h"
#include "libraries/rules/wording.h"
#include "rules/fault.h"
#include "stack/origin.h"

namespace cudaguard {
namespace {

bool passes_through(const Stack* stack, uintptr_t return_address) {
  return stack != nullptr && std::ranges::count(stack->native, return_address) != 0;
}

// Only handles that hold a good part of what the report lists are worth a word.
void add_handles_that_hold_memory(Finding& finding) {
  constexpr uint64_t kWorthMentioning = 256 << 20;
  for (const HandlePile& pile : handle_piles()) {
    uint64_t held = 0;
    uint64_t listed = 0;
    for (const Finding::Detail& site : finding.details) {
      listed += site.bytes;
      if (passes_through(site.stack, pile.example.creator)) held += site.bytes;
    }
    if (held >= kWorthMentioning || held * 4 > listed) add_handle_pile(finding, pile);
  }
}

void add_enclosing_call(Finding& finding, const RawLibraryCall& raw, bool may_query) {
  const LibraryCall call = read_library_call(raw);
  finding.detail("inside", library_call_text(call)).value("function", call.function);
  const bool may_be_about_context = finding.rule == Rule::call_failed || info(finding.rule).id.starts_with("stream/");
  if (!may_query || !may_be_about_context) return;
  if (const CurrentContext current = describe_current_context(); is_foreign_handle(call, current)) {
    finding.rule = Rule::library_wrong_device;
    add_foreign_handle(finding, call, current);
  }
}

}  // namespace

void note_report_in_library_call(const Finding& finding) {
  if (current_library_call != nullptr && info(finding.rule).severity == Severity::error)
    current_library_call->cuda_failure_reported = true;
}

void add_library_context(Finding& finding, const Failure& failure) {
  const std::string caller = calling_file(finding.at);
  if (const std::string_view library = nvidia_library(caller); !library.empty())
    finding.value("library", std::string(library));
  note_report_in_library_call(finding);
  if (finding.cause == kFaultCause) return;
  if (current_library_call != nullptr) add_enclosing_call(finding, *current_library_call, failure.may_query);
  if (finding.rule == Rule::memory_out_of_memory) add_handles_that_hold_memory(finding);
}

}  // namespace cudaguard
