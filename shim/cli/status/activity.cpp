#include "cli/status/activity.h"

#include <algorithm>

namespace cudaguard::status {
namespace {

using namespace flight;

// A shorter wait may be over before the rest of the record has been read.
constexpr double kShortestTellingWait = 0.1;

StreamActivity activity_of(const StoredStream& stream) {
  StreamActivity activity{&stream};
  // It holds nothing up, and the other stream shows by itself.
  const auto only_follows = [](const WorkEntry& entry) { return entry.kind == WorkKind::stream_wait; };
  if (std::ranges::all_of(stream.unfinished, only_follows)) return activity;
  for (const WorkEntry& entry : stream.unfinished) {
    const bool has_ended = entry.mark == stream.finished && entry.mark != 0 && entry.launches != 0;
    if (!stream.has_markers || (entry.mark == stream.started && !has_ended)) {
      activity.current.push_back(entry);
    } else if (is_earlier_mark(stream.started, entry.mark)) {
      activity.queued.push_back(entry);
    }
  }
  if (activity.current.empty()) {
    activity.progress = activity.queued.empty() ? Progress::idle : Progress::not_started;
  } else if (!stream.has_markers) {
    activity.progress = Progress::unknown;
  } else {
    // The next marker is written as soon as all before it has ended.
    activity.progress = activity.queued.empty() ? Progress::started : Progress::running;
  }
  return activity;
}

// A thread that still waits shows that work is under way, but for a whole context not on which stream.
void add_proof_of(const ThreadSlot& thread, std::vector<StreamActivity>& streams) {
  const auto is_waited_for = [&](const StreamActivity& each) {
    const bool is_named =
        each.stream->number == thread.stream || (thread.context != 0 && each.stream->slot.context == thread.context);
    return is_named && each.progress != Progress::idle;
  };
  if (std::ranges::count_if(streams, is_waited_for) != 1) return;
  StreamActivity& only = *std::ranges::find_if(streams, is_waited_for);
  if (only.progress == Progress::started) only.progress = Progress::running;
}

}  // namespace

std::vector<StreamActivity> activity_in(const StoredRecord& record, Instant now) {
  std::vector<StreamActivity> streams;
  streams.reserve(record.streams.size());
  for (const StoredStream& stream : record.streams) streams.push_back(activity_of(stream));
  for (const ThreadSlot& thread : record.threads) {
    if (thread.call != 0 && seconds_between(thread.since, now) >= kShortestTellingWait) add_proof_of(thread, streams);
  }
  return streams;
}

}  // namespace cudaguard::status
