#include "diagnose/growth.h"

#include <map>
#include <ranges>

#include "report/stack_text.h"
#include "state/autograd.h"
#include "state/sequence.h"
#include "state/tensors.h"

namespace cudaguard {
namespace {

constexpr uint64_t kFewestSteps = 4;

// The live tensors of one stack.
struct Series {
  uint64_t bytes = 0;
  uint64_t count = 0;
  Sequence first = kLatest;
  Sequence last = 0;
  std::map<uint64_t, uint64_t> count_by_size;

  // Loading a model also makes many tensors from one line, but of many sizes, and with little in between.
  [[nodiscard]] bool grows() const {
    constexpr uint64_t kWorkBetween = 16;
    const bool is_recent = current_sequence() - last <=
                           2 * (last - first) / std::max<uint64_t>(count - 1, 1) + (last - first) / 4 + kWorkBetween;
    // A library's workspace may come from the same line.
    const bool are_alike = std::ranges::max(count_by_size | std::views::values) >= count - count / 5;
    return count >= kFewestSteps && is_recent && (are_alike || last - first >= kWorkBetween * count);
  }
};
using AllSeries = std::map<const Stack*, Series>;

Frame frame_of(const PythonFrame& frame) {
  return {std::string(frame.function), std::string(frame.file), frame.line, "", 0};
}

// The innermost of the user's lines that most of these bytes come through.
const PythonFrame* common_line(const AllSeries& growing) {
  struct Share {
    bool is_users;
    uint64_t bytes = 0;
    size_t depth = 0;
  };
  std::map<const PythonFrame*, Share> shares;
  uint64_t total = 0;
  for (const auto& [stack, series] : growing) {
    total += series.bytes;
    for (size_t depth = stack->python.size(); const PythonFrame* frame : stack->python) {
      const auto [share, is_new] = shares.try_emplace(frame);
      share->second = {is_new ? is_users(frame_of(*frame)) : share->second.is_users, share->second.bytes + series.bytes,
                       depth--};
    }
  }
  const auto rank = [&](const auto& entry) {
    const Share& share = entry.second;
    return std::tuple(share.is_users, share.bytes >= total / 10 * 7 ? share.depth : 0, share.bytes);
  };
  return std::ranges::max_element(shares, {}, rank)->first;
}

// Such as the gradients of equal layers. Between two passes, some tensor would have been made outside them.
bool is_of_one_backward_pass(const AllSeries& all, const Stack* stack) {
  return stack->outer != OuterFrames::own && std::ranges::none_of(all, [&](const auto& entry) {
           return entry.first->outer == OuterFrames::own && entry.second.last > all.at(stack).first;
         });
}

// What comes before the layers of a pass is there once, and is a part of the graph too.
bool follows_start_of_pass(const AllSeries& all, const AllSeries& growing, uint64_t steps) {
  const Sequence first = std::ranges::min(growing | std::views::values, {}, &Series::first).first;
  const Sequence period = (current_sequence() - first) / steps;
  return std::ranges::any_of(all, [&](const auto& entry) {
    const Series& series = entry.second;
    return series.count == 1 && has_made_nodes(entry.first) && series.first < first &&
           first - series.first <= 2 * period;
  });
}

}  // namespace

std::optional<Growth> find_growth(const std::function<bool(const Allocation&)>& wanted) {
  AllSeries all;
  for_each_live_tensor([&](const Allocation& tensor) {
    if (!wanted(tensor) || tensor.allocated_at == nullptr || tensor.allocated_at->python.empty()) return;
    Series& series = all[tensor.allocated_at];
    series.bytes += tensor.size;
    series.count++;
    series.first = std::min(series.first, tensor.allocated);
    series.last = std::max(series.last, tensor.allocated);
    series.count_by_size[tensor.size]++;
  });
  AllSeries growing = all;
  std::erase_if(growing,
                [&](const auto& entry) { return !entry.second.grows() || is_of_one_backward_pass(all, entry.first); });
  if (growing.empty()) return std::nullopt;
  const PythonFrame* line = common_line(growing);
  std::erase_if(growing, [&](const auto& entry) { return std::ranges::count(entry.first->python, line) == 0; });
  const auto largest = std::ranges::max_element(growing, {}, [](const auto& entry) { return entry.second.bytes; });
  Growth growth{place_text(frame_of(*line)), largest->first, 0, largest->second.count};
  uint64_t graph_bytes = 0;
  size_t graph_stacks = 0;
  for (const auto& [stack, series] : growing) {
    growth.bytes += series.bytes;
    // A line in a loop over layers makes several in each step.
    if (2 * (series.last - series.first) >= largest->second.last - largest->second.first)
      growth.steps = std::min(growth.steps, series.count);
    graph_bytes += has_made_nodes(stack) ? series.bytes : 0;
    graph_stacks += has_made_nodes(stack) ? 1 : 0;
  }
  // A list keeps what one line makes, and a graph what many do.
  growth.is_kept_for_backward = graph_stacks >= 2 && 2 * graph_bytes >= growth.bytes;
  growth.is_one_pass = growth.is_kept_for_backward && follows_start_of_pass(all, growing, growth.steps);
  return growth;
}

std::optional<GrowingTensor> find_growing_tensor(const Stack* stack, uint64_t request) {
  if (stack == nullptr) return std::nullopt;
  GrowingTensor growth{"", 0, request};
  for (const std::vector<Allocation> history = recent_tensors_from(stack);
       const Allocation& earlier : std::views::reverse(history)) {
    // The same line may also make the part that is appended.
    if (earlier.size < growth.first_bytes / 2) continue;
    if (earlier.size > growth.first_bytes) break;
    growth.steps += earlier.size < growth.first_bytes ? 1 : 0;
    growth.first_bytes = earlier.size;
  }
  if (growth.steps < kFewestSteps) return std::nullopt;
  growth.place = place_text(stack);
  return growth;
}

}  // namespace cudaguard
