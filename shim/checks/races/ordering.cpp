#include "checks/races/ordering.h"

#include "state/handles.h"
#include "state/skipped.h"
#include "state/streams.h"

namespace cudaguard {
namespace {

HappensBefore::Role role_of(const StreamIdentity& stream) {
  if (stream.handle == CU_STREAM_LEGACY) return HappensBefore::Role::legacy;
  return stream.is_blocking() ? HappensBefore::Role::blocking : HappensBefore::Role::non_blocking;
}

}  // namespace

// The records of the last few destroyed streams are kept, and so are their timelines.
void Ordering::drop_dead_timelines() {
  constexpr size_t kSweepEvery = 32;
  if (timelines_.size() < next_sweep_) return;
  std::erase_if(timelines_, [&](const auto& entry) {
    const bool is_dead = entry.second.record.expired();
    if (is_dead) order_.forget_stream(entry.second.id);
    return is_dead;
  });
  next_sweep_ = timelines_.size() + kSweepEvery;
}

const Ordering::Timeline& Ordering::timeline_of(StreamRecord& stream) {
  if (const auto found = timelines_.find(&stream); found != timelines_.end()) {
    if (!found->second.record.expired()) return found->second;
    order_.forget_stream(found->second.id);
  }
  drop_dead_timelines();
  const StreamIdentity& identity = stream.identity();
  return timelines_[&stream] = {stream.weak_from_this(), order_.add_stream(identity.context, role_of(identity)),
                                find_handle(identity.handle).value_or(Handle{}).created_at};
}

bool Ordering::is_blind() {
  unseen_waits_.forget_if([&](Tick tick) { return order_.is_settled(tick); });
  return !unseen_waits_.ticks().empty();
}

Ordering::Added Ordering::add(StreamRecord& stream, StreamWork work, std::span<const MemoryUse> uses) {
  const Timeline& timeline = timeline_of(stream);
  work.stream = stream.identity().handle;
  work.stream_created_at = timeline.created_at;
  const Tick tick = order_.enqueue(timeline.id);
  return {tick, work, add_uses(tick, work, uses)};
}

UseHistory::Conflicts Ordering::add_uses(Tick tick, const StreamWork& work, std::span<const MemoryUse> uses) {
  if (uses.empty() || is_blind()) return {};
  UseHistory::Conflicts conflicts = history_.add(order_, tick, work, uses);
  order_.follow(tick.stream, conflicts.rivals);
  if (history_.make_room()) count_skipped("streams were left out of the search for races, since too many were busy");
  return conflicts;
}

UseHistory::Conflicts Ordering::add_on_host(const StreamWork& work, const MemoryUse& use) {
  const uint64_t host = order_.add_stream(nullptr, HappensBefore::Role::non_blocking);
  UseHistory::Conflicts conflicts = add_uses(order_.enqueue(host), work, {&use, 1});
  order_.forget_stream(host);
  return conflicts;
}

void Ordering::wait_for_event(StreamRecord& stream, const void* event) {
  const auto found = events_.find(event);
  if (found == events_.end()) return wait_for_unseen(stream);
  wait(stream, found->second);
}

void Ordering::wait_for_unseen(StreamRecord& stream) {
  settle_all();
  unseen_waits_.include(order_.enqueue(timeline_of(stream).id));
}

void Ordering::settle_event(CUevent event) {
  const auto found = events_.find(event);
  if (found == events_.end()) return settle_all();
  order_.settle(found->second);
}

void Ordering::settle_stream(StreamRecord& stream) { order_.settle_stream(timeline_of(stream).id); }

void Ordering::settle_context(CUcontext context) {
  order_.settle_context(context);
  for (const auto& [key, timeline] : timelines_) {
    const auto stream = timeline.record.lock();
    if (stream && is_in_green_context_of(stream->identity(), context)) order_.settle_stream(timeline.id);
  }
}

void Ordering::settle_all() { order_.settle_all(); }

}  // namespace cudaguard
