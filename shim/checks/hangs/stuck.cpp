#include "checks/hangs/stuck.h"

#include <utility>

#include "options/checkers.h"
#include "record/memory.h"
#include "record/tables.h"
#include "state/streams.h"

namespace cudaguard {
namespace {

using namespace flight;

// A host that polls may be this slow to ask again.
constexpr double kLongestPollingPause = 2;

// Markers may lie outside the record. Returns where each stream is in its graphs.
std::map<uint32_t, uint64_t> add_own_knowledge(StoredRecord& record) {
  std::map<uint32_t, uint64_t> places;
  for (const auto& own : stream_records()) {
    const auto stream = std::ranges::find(record.streams, own->slot_number(), &StoredStream::number);
    const Markers* markers = own->markers();
    if (stream == record.streams.end() || markers == nullptr) continue;
    if (!std::exchange(stream->has_markers, true)) {
      stream->started = markers->words()->started;
      stream->finished = markers->words()->finished;
    }
    stream->marks_ends = is_on(Checker::end_markers) && markers->marks_ends();
    places[stream->number] = own->place_in_graphs();
  }
  return places;
}

// With markers at the ends of launches, running kernels show by themselves.
std::optional<Stuck> stuck_loader(const Activity& activity, const ThreadSlot& thread, Instant time) {
  if (thread.call == 0 || is_on(Checker::end_markers) || !may_load_code(text_at(thread.call))) return std::nullopt;
  Stuck stuck{mix_hash(thread.thread, thread.since), seconds_between(thread.since, time), {}, thread};
  for (const StreamActivity& each : activity.streams) {
    if (std::ranges::any_of(each.current, &WorkEntry::launches))
      stuck.streams.push_back({each.stream->number, each.current});
  }
  return stuck.streams.empty() ? std::nullopt : std::optional(std::move(stuck));
}

}  // namespace

std::vector<Stuck> StuckFinder::look() {
  StoredRecord record = read_work_and_threads(source_in_memory(memory().at<void>(0)));
  std::map<uint32_t, uint64_t> places = add_own_knowledge(record);
  const Instant time = this_instant();
  const Activity activity = activity_in(record, time);
  std::vector<Stuck> found;
  std::map<uint64_t, Instant> first_seen;
  Instant stuck_since = 0;
  for (const Holdup& holdup : activity.holdups) {
    Stuck stuck{.key = 1, .seconds = 0, .holds_unrelated_stream = holdup.holds_unrelated_stream};
    for (const size_t index : holdup.streams) {
      const StreamActivity& each = activity.streams[index];
      stuck.key = mix_hash(mix_hash(mix_hash(stuck.key, each.current.front().sequence), each.stream->started),
                           places[each.stream->number]);
      // Work that shares a marker may still be coming.
      const auto last_launch = std::ranges::max(
          each.current, {}, [](const WorkEntry& entry) { return entry.launches != 0 ? entry.sequence : 0; });
      stuck.key = mix_hash(stuck.key, last_launch.sequence);
      stuck.streams.push_back({each.stream->number, each.current});
    }
    const Instant since = first_seen[stuck.key] = first_seen_.try_emplace(stuck.key, time).first->second;
    stuck.seconds = seconds_between(since, holdup.proven_at);
    if (seconds_between(holdup.proven_at, time) > kLongestPollingPause) continue;
    if (stuck.seconds >= 1) stuck_since = std::max(stuck_since, since);
    found.push_back(std::move(stuck));
  }
  first_seen_ = std::move(first_seen);
  store(memory().at<Vigil>(kVigil.begin)->stuck_since, stuck_since);
  threads_ = std::move(record.threads);
  for (const ThreadSlot& thread : threads_) {
    if (thread.library_call != 0 && std::string_view(text_at(thread.library_call)).starts_with("nccl"))
      found.push_back({mix_hash(thread.thread, thread.in_library_since),
                       seconds_between(thread.in_library_since, time),
                       {},
                       thread});
  }
  for (const ThreadSlot& thread : threads_) {
    if (auto loader = found.empty() ? stuck_loader(activity, thread, time) : std::nullopt)
      found.push_back(std::move(*loader));
  }
  std::ranges::stable_sort(found, std::greater(), &Stuck::seconds);
  return found;
}

}  // namespace cudaguard
