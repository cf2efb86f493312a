#include "record/activity.h"

#include <algorithm>
#include <set>

namespace cudaguard::flight {
namespace {

// A shorter wait may be over before the rest of the record has been read.
constexpr double kShortestTellingWait = 0.1;
constexpr uint64_t kLegacyStream = 1;

bool only_follows(const WorkEntry& entry) { return entry.kind == WorkKind::stream_wait; }

bool has_own_work(const StreamActivity& activity) { return !std::ranges::all_of(activity.current, only_follows); }

// Each one's work waits for the other's earlier work.
bool are_ordered(const StreamSlot& one, const StreamSlot& other) {
  return one.context == other.context && one.is_blocking != 0 && other.is_blocking != 0 &&
         (one.handle == kLegacyStream) != (other.handle == kLegacyStream);
}

// A stream that has passed a wait shows that the work before that point is over. By the other stream's number.
std::map<uint32_t, uint64_t> points_passed(const StoredRecord& record) {
  std::map<uint32_t, uint64_t> passed;
  for (const StoredStream& stream : record.streams) {
    for (const WorkEntry& entry : stream.unfinished) {
      if (only_follows(entry) && stream.has_markers && is_earlier_mark(entry.mark, stream.started))
        passed[entry.kernel] = std::max(passed[entry.kernel], entry.awaited());
      if (entry.begins_mark == 0 || entry.mark != stream.started) continue;
      for (const StoredStream& other : record.streams) {
        if (are_ordered(stream.slot, other.slot)) passed[other.number] = std::max(passed[other.number], entry.sequence);
      }
    }
  }
  return passed;
}

StreamActivity activity_of(const StoredStream& stream, uint64_t passed) {
  StreamActivity activity{&stream};
  for (const WorkEntry& entry : stream.unfinished) {
    // A dependent launch comes after the end of the one whose marker it shares.
    const bool overlaps = entry.kind == WorkKind::launch && (entry.block_z_and_flags & WorkEntry::kOverlaps) != 0;
    const bool has_ended = entry.mark == stream.finished && entry.mark != 0 && entry.launches != 0 && !overlaps;
    if (entry.sequence <= passed) continue;
    if (!stream.has_markers || (entry.mark == stream.started && !has_ended)) {
      activity.current.push_back(entry);
    } else if (is_earlier_mark(stream.started, entry.mark)) {
      activity.queued.push_back(entry);
    }
  }
  // Waits alone hold nothing up, and the other stream shows by itself.
  if (!has_own_work(activity) && activity.queued.empty()) return activity;
  if (activity.current.empty()) {
    activity.progress = Progress::not_started;
  } else {
    activity.progress = stream.has_markers ? Progress::started : Progress::unknown;
  }
  return activity;
}

class Reasoning {
 public:
  Reasoning(const StoredRecord& record, Instant now, Activity& activity)
      : record_(record), now_(now), streams_(activity.streams), holdups_(activity.holdups) {
    for (const StreamActivity& stream : streams_) held_at_.push_back(last_seen_held(stream));
  }

  void find_holdups() {
    for (size_t index = 0; index < streams_.size(); index++) {
      if (held_at_[index] != 0) add_holdup_of(index);
    }
    for (const ThreadSlot& thread : record_.threads) {
      if (!is_waiting(thread)) continue;
      if (thread.context != 0) add_holdup_in(thread.context);
      if (holdups_.empty()) add_holdup_behind_unstarted(thread);
    }
    for (const Holdup& holdup : holdups_) {
      Progress& progress = streams_[holdup.streams.front()].progress;
      const bool is_fresh = seconds_between(holdup.proven_at, now_) < 1;
      if (holdup.streams.size() == 1 && is_fresh && progress == Progress::started) progress = Progress::running;
    }
  }

 private:
  [[nodiscard]] bool is_waiting(const ThreadSlot& thread) const {
    return thread.call != 0 && seconds_between(thread.since, now_) >= kShortestTellingWait;
  }

  [[nodiscard]] static bool awaits_end_marker(const StreamActivity& activity) {
    return activity.stream->marks_ends && activity.stream->started != 0 &&
           std::ranges::any_of(activity.current, [](const WorkEntry& entry) { return entry.launches != 0; });
  }

  // The next marker is written as soon as all before it has ended.
  [[nodiscard]] Instant last_seen_held(const StreamActivity& activity) const {
    const auto waits_for_it = [&](const ThreadSlot& thread) {
      return thread.stream == activity.stream->number && is_waiting(thread);
    };
    if (!activity.queued.empty() || awaits_end_marker(activity) || std::ranges::any_of(record_.threads, waits_for_it))
      return now_;
    const Instant asked_at = activity.stream->slot.seen_busy_tick * StreamSlot::kBusyTick;
    return !activity.current.empty() && asked_at > activity.current.back().queued_at ? asked_at : 0;
  }

  // Whether what comes next on one stream may be waiting for the current work of the other.
  [[nodiscard]] static bool may_wait_for(const StreamActivity& one, const StreamActivity& other) {
    if (other.current.empty() || &one == &other || awaits_end_marker(one)) return false;
    const uint64_t first = other.current.front().sequence;
    const bool names_it = std::ranges::any_of(one.current, [&](const WorkEntry& entry) {
      return only_follows(entry) && entry.kernel == other.stream->number &&
             (entry.awaited() != 0 ? entry.awaited() : entry.sequence) >= first;
    });
    const StreamSlot& own = one.stream->slot;
    if (names_it || !are_ordered(own, other.stream->slot)) return names_it;
    // A wait of the host's for the legacy stream is for all that was queued.
    const uint64_t next = !one.queued.empty()           ? one.queued.front().sequence
                          : own.handle == kLegacyStream ? UINT64_MAX
                          : !one.current.empty()        ? one.current.back().sequence
                                                        : 0;
    return first < next;
  }

  void add_holdup_of(size_t held) {
    std::vector<size_t> reached{held};
    for (size_t next = 0; next < reached.size(); next++) {
      for (size_t other = 0; other < streams_.size(); other++) {
        if (!may_wait_for(streams_[reached[next]], streams_[other]) || std::ranges::count(reached, other) != 0)
          continue;
        // That one explains this one, unless they seem to wait for each other.
        if (held_at_[other] >= held_at_[held] && !may_wait_for(streams_[other], streams_[held]))
          return show_waiting(held);
        reached.push_back(other);
      }
    }
    show_waiting(held);
    add(std::move(reached), held_at_[held]);
  }

  // Its own kernel may have ended, but one of the entries that are shown is certain if its wait is among them.
  void show_waiting(size_t held) {
    StreamActivity& activity = streams_[held];
    if (activity.progress == Progress::started && !activity.queued.empty() &&
        std::ranges::any_of(activity.current, only_follows))
      activity.progress = Progress::running;
  }

  [[nodiscard]] std::vector<size_t> streams_in(uint64_t context) const {
    std::vector<size_t> all;
    for (size_t index = 0; index < streams_.size(); index++) {
      if (streams_[index].stream->slot.context == context) all.push_back(index);
    }
    return all;
  }

  void add_holdup_in(uint64_t context) {
    std::vector<size_t> all = streams_in(context);
    if (std::ranges::none_of(all, [&](size_t index) { return held_at_[index] == now_; })) add(std::move(all), now_);
  }

  // Once a kernel has been loaded, all later work waits for the kernels that were running then.
  void add_holdup_behind_unstarted(const ThreadSlot& waiter) {
    const auto unstarted = std::ranges::find_if(streams_, [&](const StreamActivity& each) {
      const bool is_awaited = waiter.stream == each.stream->number || waiter.context == each.stream->slot.context;
      return is_awaited && !has_own_work(each) && !each.queued.empty();
    });
    if (unstarted == streams_.end()) return;
    add(streams_in(unstarted->stream->slot.context), now_);
    if (!holdups_.empty()) holdups_.back().holds_unrelated_stream = true;
  }

  void add(std::vector<size_t> streams, Instant proven_at) {
    std::erase_if(streams, [&](size_t index) { return !has_own_work(streams_[index]); });
    std::ranges::sort(streams);
    if (streams.empty()) return;
    const auto known = std::ranges::find(holdups_, streams, &Holdup::streams);
    if (known == holdups_.end()) return holdups_.push_back({std::move(streams), proven_at});
    known->proven_at = std::max(known->proven_at, proven_at);
  }

  const StoredRecord& record_;
  Instant now_;
  std::vector<StreamActivity>& streams_;
  std::vector<Holdup>& holdups_;
  std::vector<Instant> held_at_;  // for each stream; zero if nothing shows that it is held up
};

}  // namespace

Activity activity_in(const StoredRecord& record, Instant now) {
  Activity activity;
  std::map<uint32_t, uint64_t> passed = points_passed(record);
  activity.streams.reserve(record.streams.size());
  for (const StoredStream& stream : record.streams)
    activity.streams.push_back(activity_of(stream, passed[stream.number]));
  Reasoning(record, now, activity).find_holdups();
  return activity;
}

std::string work_text(WorkKind kind, const std::string& kernel) {
  switch (kind) {
    case WorkKind::launch: return kernel;
    case WorkKind::replay: return "a graph";
    case WorkKind::copy: return "a copy";
    case WorkKind::memset: return "a memset";
    case WorkKind::host_function: return "a host function";
    case WorkKind::stream_wait: return "a wait for another stream";
    default: return "a wait for a word in memory, or for another process's event";
  }
}

}  // namespace cudaguard::flight
