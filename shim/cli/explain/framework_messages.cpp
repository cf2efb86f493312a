#include "cli/explain/framework_messages.h"

#include <algorithm>
#include <array>

#include "cli/explain/layout.h"
#include "frameworks/pytorch_asserts.h"
#include "support/text.h"

namespace cudaguard::explain {
namespace {

struct Message {
  std::string_view phrases;  // in lower case, between '|' signs
  std::string_view name;
  std::string_view why;
  std::string_view help;
};

constexpr auto kMessages = std::to_array<Message>({
    {"watchdog caught collective operation timeout|collective operation timeout|watchdog got stuck",
     "NCCL's watchdog timed out",
     "A collective waits for every rank, and one did not arrive. It died, it is stuck or far behind, or it took "
     "another "
     "branch and called a different collective. The rank that prints this is usually a victim.",
     "Compare SeqNum, OpType and the sizes in every rank's message: the rank that differs, or prints none, is the "
     "cause. "
     "Look for a collective under `if rank == 0`, and for ranks with different numbers of batches. To merge all ranks' "
     "failures, first cause first: cudaguard run --json logs/%h.jsonl -- PROGRAM, then cudaguard report logs"},
    {"out of resource: shared memory", "Triton's kernel needs more shared memory than this GPU has",
     "Each stage of the pipeline keeps a tile of each input in shared memory. Settings that were tuned on a "
     "data-centre "
     "GPU often do not fit on another.",
     "Lower num_stages or the block sizes until Required is under the Hardware limit, or add smaller configurations to "
     "triton.autotune."},
    {"out of resource", "Triton's kernel needs more than this GPU has for one block",
     "The message names the resource, with what is required and the GPU's limit.",
     "Lower num_warps for threads and registers, and the block sizes or num_stages for memory."},
});

constexpr std::string_view kAssert = "fault/assert: an assert failed inside one of PyTorch's kernels";

// PyTorch also raises some of these texts as exceptions, with no "Assertion" before them.
std::optional<int64_t> assert_in(const std::string& lower) {
  const bool is_bare = contains_any(lower, "probability tensor|invalid multinomial|index out of bounds: 0 <=");
  if (!is_bare && !contains_any(lower, "assert| && |srcselectdimsize")) return std::nullopt;
  const auto rows = assert_meanings();
  const auto found = std::ranges::find_if(
      rows, [&](const AssertMeaning& row) { return contains_any(lower, lower_case(row.conditions)); });
  return found != rows.end() ? std::optional(found - rows.begin()) : std::nullopt;
}

}  // namespace

std::optional<Topic> framework_message_in(std::string_view line) {
  const std::string lower = lower_case(line);
  for (const Message& message : kMessages) {
    const bool is_everyday_phrase = message.phrases == "out of resource" &&
                                    !contains_any(lower, "out of resource:|triton") && trim(lower) != message.phrases;
    if (contains_any(lower, message.phrases) && !is_everyday_phrase)
      return Topic{Topic::Kind::framework_message, std::string(message.name)};
  }
  if (const auto row = assert_in(lower)) return Topic{Topic::Kind::framework_message, std::string(kAssert), *row};
  return std::nullopt;
}

std::string framework_message_page(const Topic& topic) {
  const auto* message = std::ranges::find(kMessages, topic.name, &Message::name);
  if (message != kMessages.end())
    return topic.name + "\n" + labelled("why", message->why) + labelled("help", message->help);
  return topic.name + "\n" + labelled("why", assert_meanings()[topic.number].advice) +
         labelled(
             "help",
             "Python's traceback shows a later call. For the line that launched the kernel: cudaguard run -- PROGRAM");
}

}  // namespace cudaguard::explain
