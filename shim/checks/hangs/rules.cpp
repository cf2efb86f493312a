#include "checks/hangs/rules.h"

#include <ranges>

#include "rules/suspects.h"
#include "rules/wording.h"
#include "stack/names.h"

namespace cudaguard {
namespace {

constexpr size_t kMostListed = 8;
constexpr const char* kLoadEagerly =
    "if the running kernel waits for that thread, set CUDA_MODULE_LOADING=EAGER, or launch each kernel once beforehand";

bool is_nccls(const std::string& symbol) { return contains(lower_case(symbol), "nccl"); }

// "blocks 1 to 3 and 7"
std::string numbered_text(const char* noun, const std::set<uint64_t>& numbers) {
  constexpr size_t kMostRuns = 4;
  std::vector<std::string> runs;
  auto first = numbers.begin();
  while (first != numbers.end() && runs.size() < kMostRuns) {
    auto last =
        std::adjacent_find(first, numbers.end(), [](uint64_t number, uint64_t next) { return next - 1 != number; });
    if (last == numbers.end()) --last;
    runs.push_back(first == last ? std::to_string(*first) : text("{} to {}", *first, *last));
    first = std::next(last);
  }
  const std::string more = first != numbers.end() ? text(" and {} more", std::distance(first, numbers.end())) : "";
  return text("{}{} {}{}", noun, numbers.size() == 1 ? "" : "s", join(runs, ", "), more);
}

std::string threads_text(const StuckThreads& group, bool is_the_rest) {
  constexpr std::array kOne{"is at", "loops at", "waits at a barrier at", "waits for its warp at"};
  constexpr std::array kMany{"are at", "loop at", "wait at a barrier at", "wait for their warps at"};
  const bool is_each = group.count == group.blocks.size() * group.threads.size();
  const std::string who =
      is_the_rest ? "the rest"
                  : text("{} of {}", is_each ? numbered_text("thread", group.threads) : counted(group.count, "thread"),
                         numbered_text("block", group.blocks));
  const bool is_one = !is_the_rest && is_each && group.threads.size() == 1;
  return text("{} {} {}", who, (is_one ? kOne : kMany).at(static_cast<size_t>(group.state)), group.place);
}

// Blocks start in the order of their numbers.
void add_threads(Finding& finding, std::vector<StuckThreads> groups, const Dimensions& grid) {
  std::ranges::stable_sort(
      groups, {}, [](const StuckThreads& group) { return std::pair(group.state != ThreadState::loop, group.count); });
  std::set<uint64_t> present;
  for (const StuckThreads& group : groups) present.insert(group.blocks.begin(), group.blocks.end());
  std::set<uint64_t> ended;
  for (uint64_t block = 0; block < std::min<uint64_t>(*present.rbegin(), 1 << 20); block++) {
    if (!present.contains(block)) ended.insert(block);
  }
  std::vector<std::string> rows;
  if (!ended.empty())
    rows.push_back(text("{} {} ended", numbered_text("block", ended), ended.size() == 1 ? "has" : "have"));
  for (const StuckThreads& group : groups | std::views::take(kMostListed))
    rows.push_back(
        threads_text(group, &group == &groups.back() && groups.size() > 1 && group.state == ThreadState::barrier));
  if (groups.size() > kMostListed) rows.push_back(text("others are at {} more places", groups.size() - kMostListed));
  if (const uint64_t later = uint64_t{grid[0]} * grid[1] * grid[2] - 1 - *present.rbegin(); later != 0)
    rows.push_back(
        text("the last {} ended, or found no room to start", later == 1 ? "block has" : text("{} blocks have", later)));
  for (const std::string& row : rows) finding.detail(&row == rows.data() ? "threads" : "", row);
}

void add_waiters(Finding& finding, const HangEvidence& hang) {
  for (const Waiter& waiter : hang.waiters | std::views::take(kMostListed))
    finding.detail("waiting", text("thread {}, in {}", waiter.thread, waiter.call), waiter.stack);
  if (hang.waiters.empty()) finding.note("no thread is waiting for it in a CUDA call");
}

void add_gil_deadlock(Finding& finding, const HangEvidence& hang) {
  const auto holder = std::ranges::find_if(hang.waiters, &Waiter::holds_gil);
  if (holder == hang.waiters.end() || std::ranges::none_of(hang.other_work, &OtherWork::is_host_function)) return;
  finding
      .detail("guess", text("thread {} holds Python's GIL inside {}, so a host function that runs Python can never "
                            "end, which is a deadlock",
                            holder->thread, holder->call))
      .help("release the GIL around that call, as py::gil_scoped_release, Cython's nogil and ctypes.CDLL do");
}

Finding hang_finding(const HangEvidence& hang, const std::string& what, const char* state) {
  Finding finding = hang.occasion != nullptr
                        ? Finding(Rule::fault_hang, "{} came while {} had been {} for {:.0f} s", hang.occasion, what,
                                  state, hang.seconds)
                        : Finding(Rule::fault_hang, "{} is still {} after {} s", what, state, hang.seconds);
  if (hang.device != nullptr) finding.on(*hang.device);
  return finding.value("seconds", hang.seconds);
}

Finding& add_rank_help(Finding& finding) {
  return finding.help(
      "a collective waits for every rank: look for a rank that died or called another one, which is a deadlock; "
      "cudaguard status compares the ranks of a host, and with --record DIR those of all hosts");
}

Finding hang_without_kernel(const HangEvidence& hang) {
  if (hang.library_call) {
    Finding finding =
        hang_finding(hang, text("thread {}", hang.library_call->thread), ("inside " + hang.library_call->call).c_str());
    finding.at = hang.library_call->stack;
    return add_rank_help(finding);
  }
  const OtherWork& first = hang.other_work.front();
  Finding finding = hang_finding(hang, first.what, ("holding up " + stream_text(first.stream)).c_str());
  finding.at = first.stack;
  finding.at_label = "queued at";
  add_waiters(finding, hang);
  add_gil_deadlock(finding, hang);
  return finding.help(
      "see that whoever must end this wait does not wait for the stream, and that a host function makes no CUDA call");
}

// It may also be compiling PTX.
Finding hang_in_loading(const HangEvidence& hang, std::span<const Suspect> unfinished) {
  Finding finding = hang_finding(hang, text("thread {}", hang.loader->thread), ("inside " + hang.loader->call).c_str());
  finding.at = hang.loader->stack;
  finding.detail("guess", "it loads a kernel: CUDA does that lazily, at its first use, and waits for running kernels");
  for (const Suspect& each : unfinished.first(std::min(unfinished.size(), kMostListed)))
    finding.detail("kernel", text("{} has not been seen to end", suspect_text(each)), each->launch.stack);
  return finding.help("{}", kLoadEagerly);
}

// Registers and shared memory may allow fewer still.
void add_grid_guess(Finding& finding, const HangEvidence& hang, const LaunchShape& shape) {
  if (!hang.code || !hang.code->has_atomics || !hang.code->loops || hang.threads) return;
  const uint64_t most = hang.device->multiprocessors * (hang.device->threads_per_multiprocessor / volume(shape.block));
  if (volume(shape.grid) <= most) return;
  finding
      .detail("guess", text("it loops and has atomics, as a barrier for the whole grid does, and at most {} of its {} "
                            "blocks can run at once",
                            most, volume(shape.grid)))
      .help("if blocks wait for each other, launch only as many as fit: cudaLaunchCooperativeKernel checks that");
}

void add_kernel_helps(Finding& finding, const HangEvidence& hang, const Suspect& first) {
  constexpr size_t kShortQueue = 200;  // behind a longer one, a launch may simply be waiting for room
  if (first->queued_behind < kShortQueue && std::ranges::any_of(hang.waiters, &Waiter::may_load_code)) {
    finding
        .note(
            "a thread is stuck loading a kernel: CUDA loads each one lazily, at its first use, and that waits for "
            "running kernels")
        .help("{}", kLoadEagerly);
  } else if (hang.holds_unrelated_stream) {
    finding
        .detail("guess",
                "another stream's work cannot start, since CUDA loads each kernel lazily, at its first use, and that "
                "waits for running kernels")
        .help("{}", kLoadEagerly);
  }
  add_grid_guess(finding, hang, first->launch.shape);
  if (is_nccls(first->symbol())) {
    add_rank_help(finding);
  } else {
    finding.help(
        "look for a loop that never ends, a barrier that some threads miss, or a wait for a block that cannot start");
    if (!hang.core_setting.empty() && first->is_users)
      finding.help(
          "to see where its threads are, build it with -lineinfo and run again with {}, which ends the program",
          hang.core_setting);
  }
  finding.help("if the work is meant to take this long, raise {}",
               hang.occasion != nullptr ? "the time limit" : "CUDAGUARD_HANG_SECONDS");
}

}  // namespace

bool HangEvidence::involves_nccl() const {
  return library_call || std::ranges::any_of(running, is_nccls, &Candidate::symbol);
}

std::optional<Finding> explain_hang(const HangEvidence& hang) {
  std::vector<Suspect> running = rank_suspects(hang.running, 0);
  if (hang.loader) return hang_in_loading(hang, running);
  const auto threads_of = [&](const Suspect& suspect) {
    std::vector<StuckThreads> groups = hang.threads.value_or(std::vector<StuckThreads>());
    std::erase_if(groups, [&](const StuckThreads& group) { return group.kernel != suspect->symbol(); });
    return groups;
  };
  const auto is_not_in_dump = [&](const Suspect& suspect) { return threads_of(suspect).empty(); };
  const bool is_dumped = !std::ranges::all_of(running, is_not_in_dump);
  if (is_dumped) std::erase_if(running, is_not_in_dump);
  if (running.empty()) {
    // A stream may well be parked behind a wait, as long as no one wants more of it.
    const bool matters =
        hang.library_call || (!hang.other_work.empty() && (hang.occasion != nullptr || !hang.waiters.empty()));
    return matters ? std::optional(hang_without_kernel(hang)) : std::nullopt;
  }
  const Suspect& first = running.front();
  const size_t others = is_dumped ? 0 : hang.other_work.size();
  const std::string what = others != 0          ? text("one of {} kernels and waits", running.size() + others)
                           : running.size() > 1 ? text("one of {} kernels", running.size())
                                                : kernel_text(first->symbol()) + (first->replay ? " in a graph" : "");
  Finding finding = hang_finding(hang, what, "running");
  name_kernel(finding, first->symbol());
  finding.at = first->launch.stack;
  finding.at_label = first->replay ? "captured at" : "launched at";
  finding.detail("kernel", suspect_text(first));
  if (is_dumped) add_threads(finding, threads_of(first), first->launch.shape.grid);
  if (first->replay) finding.history("replayed at", first->replay->stack);
  for (const Suspect& other : running | std::views::take(kMostListed) | std::views::drop(1))
    finding.detail("or", suspect_text(other), other->launch.stack);
  for (const OtherWork& other : hang.other_work | std::views::take(std::min(others, kMostListed)))
    finding.detail("or", text("{} on {}", other.what, stream_text(other.stream)), other.stack);
  if (first->queued_behind != 0)
    finding.note("{} queued behind it", counted(first->queued_behind, "launch is", "launches are"));
  add_waiters(finding, hang);
  if (hang.threads) finding.note("the driver now aborts the program, as it does after each core dump (--gpu-core)");
  add_gil_deadlock(finding, hang);
  add_kernel_helps(finding, hang, first);
  return finding;
}

Finding with_own_hang(Finding verdict, uint64_t collective_number, const HangEvidence& hang) {
  verdict.value("collective", collective_number);
  verdict.cause = verdict.headline;
  verdict.value("seconds", hang.seconds);
  const auto collective = std::ranges::find_if(hang.running, is_nccls, &Candidate::symbol);
  verdict.kernel = collective != hang.running.end() ? parse_symbol(collective->symbol()).name : hang.library_call->call;
  if (hang.occasion != nullptr)
    verdict.note("{} came while this rank had been stuck for {:.0f} s", hang.occasion, hang.seconds);
  return verdict;
}

}  // namespace cudaguard
