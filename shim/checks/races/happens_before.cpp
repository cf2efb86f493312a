#include "checks/races/happens_before.h"

#include <ranges>

namespace cudaguard {

uint64_t HappensBefore::add_stream(const void* context, Role role) {
  contexts_[context].streams++;
  streams_.emplace(++last_id_, Stream{context, role});
  return last_id_;
}

void HappensBefore::forget_stream(uint64_t stream) {
  const auto entry = streams_.extract(stream);
  if (entry && --contexts_.at(entry.mapped().context).streams == 0) contexts_.erase(entry.mapped().context);
}

// Dropping what is settled keeps clocks short, however many streams have come and gone.
void HappensBefore::merge(VectorClock& into, const VectorClock& from) const {
  const size_t before = into.ticks().size();
  for (const Tick tick : from.ticks()) {
    if (into.time_of(tick.stream) < tick.time && !is_settled(tick)) into.include(tick);
  }
  if (into.ticks().size() > before) into.forget_if([&](Tick tick) { return is_settled(tick); });
}

Tick HappensBefore::enqueue(uint64_t stream) {
  Stream& own = streams_.at(stream);
  const Tick tick{stream, ++own.time};
  own.clock.include(tick);
  if (own.role == Role::non_blocking) return tick;
  Context& context = contexts_.at(own.context);
  const bool is_legacy = own.role == Role::legacy;
  merge(own.clock, is_legacy ? context.blocking_work : context.legacy_work);
  merge(is_legacy ? context.legacy_work : context.blocking_work, own.clock);
  return tick;
}

VectorClock HappensBefore::record(uint64_t stream) {
  enqueue(stream);
  return streams_.at(stream).clock;
}

void HappensBefore::wait(uint64_t stream, const VectorClock& clock) {
  merge(streams_.at(stream).clock, clock);
  enqueue(stream);
}

void HappensBefore::follow(uint64_t stream, const VectorClock& rivals) {
  // The newest has often followed all the others.
  for (const Tick rival : rivals.ticks() | std::views::reverse) {
    const VectorClock& clock = clock_of(rival.stream);
    if (clock_of(stream).time_of(rival.stream) < clock.time_of(rival.stream)) wait(stream, clock);
  }
}

void HappensBefore::settle(const VectorClock& clock) {
  for (const Tick tick : clock.ticks()) {
    if (const auto found = streams_.find(tick.stream); found != streams_.end())
      found->second.settled = std::max(found->second.settled, tick.time);
  }
}

void HappensBefore::settle_context(const void* context) {
  for (const auto& [id, stream] : streams_) {
    if (stream.context == context && stream.settled != stream.time) settle(stream.clock);
  }
}

void HappensBefore::settle_all() {
  for (auto& [id, stream] : streams_) stream.settled = stream.time;
}

bool HappensBefore::is_settled(Tick tick) const {
  const auto found = streams_.find(tick.stream);
  return found == streams_.end() || found->second.settled >= tick.time;
}

bool HappensBefore::precedes(Tick tick, uint64_t stream) const {
  return streams_.at(stream).clock.time_of(tick.stream) >= tick.time || is_settled(tick);
}

size_t HappensBefore::size() const {
  size_t entries = 0;
  for (const auto& [id, stream] : streams_) entries += 1 + stream.clock.ticks().size();
  for (const auto& [handle, context] : contexts_)
    entries += 1 + context.legacy_work.ticks().size() + context.blocking_work.ticks().size();
  return entries;
}

}  // namespace cudaguard
