#include "checks/hangs/watchdog.h"

#include <csignal>
#include <map>
#include <thread>

#include "checks/hangs/rules.h"
#include "diagnose/faults.h"
#include "options/options.h"
#include "record/memory.h"
#include "record/tables.h"
#include "report/reporter.h"
#include "state/call.h"
#include "state/startup.h"
#include "state/streams.h"
#include "support/clock.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

using Seconds = std::chrono::duration<double>;

struct Sighting {
  uint32_t mark = 0;
  Time since{};
  bool reported = false;
};

using Sightings = std::map<const StreamRecord*, Sighting>;

std::vector<Waiter> waiting_for(Seconds at_least) {
  std::vector<Waiter> found;
  for (flight::ThreadSlot& slot : flight::memory().all_in<flight::ThreadSlot>(flight::kThreadSlots)) {
    const flight::TableId call = flight::load(slot.call);
    if (call == 0) continue;
    const flight::Instant since = flight::load(slot.since);
    if (std::chrono::nanoseconds(flight::this_instant() - since) < at_least) continue;
    found.push_back({flight::load(slot.thread), flight::text_at(call), stack_numbered(flight::load(slot.stack)),
                     flight::load(slot.may_load_code) != 0});
  }
  return found;
}

void check(const StreamRecord& record, Sighting& sighting, Seconds limit) {
  if (sighting.reported || now() - sighting.since < limit) return;
  // Where ends are not marked, an idle stream looks the same as a stuck one, unless a thread is stuck too.
  if (!record.markers()->marks_ends() && waiting_for(limit).empty()) return;
  sighting.reported = true;
  const HangEvidence hang{limit.count(), known_device(record.identity().device), running_launches(record.history()),
                          waiting_for(limit / 100)};
  if (const auto finding = explain_hang(hang)) report(*finding);
}

Sightings look(const Sightings& before, Seconds limit) {
  Sightings sightings;
  for (const auto& record : stream_records()) {
    const auto mark = record->running_mark();
    if (!mark) continue;
    const auto earlier = before.find(record.get());
    const bool same_work = earlier != before.end() && earlier->second.mark == *mark;
    check(*record, sightings[record.get()] = same_work ? earlier->second : Sighting{*mark, now()}, limit);
  }
  return sightings;
}

void* watch(void* /*data*/) {
  pthread_setname_np(pthread_self(), "cudaguard");
  const Seconds limit(options().hang_seconds);
  const Seconds pause = std::clamp(limit / 10, Seconds(0.005), Seconds(0.5));
  // After a fault the markers stand still for good.
  for (Sightings sightings; !was_reported(kFaultCause); std::this_thread::sleep_for(pause)) {
    guarded([&] { sightings = look(sightings, limit); });
  }
  return nullptr;
}

}  // namespace

void start_watchdog() {
  // The thread inherits this mask, and so takes none of the host's signals.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, watch, nullptr) == 0) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace cudaguard
