// Each checker is a struct with its `kChecker`, and a static `before(event)` or `after(event, status)` for the events
// that it cares about. Both run in the order of the list, whether or not an earlier checker has thrown.
#pragma once

#include "gpu/errors.h"
#include "options/checkers.h"
#include "state/call.h"

namespace cudaguard {

template <class One, class Event>
concept LooksBefore = requires(Event& event) { One::before(event); };
template <class One, class Event>
concept LooksAfter = requires(Event& event, Status status) { One::after(event, status); };

template <class... Each>
struct CheckerList {
  template <class Event>
  static constexpr bool kLookBefore = (LooksBefore<Each, Event> || ...);
  template <class Event>
  static constexpr bool kLookAfter = (LooksAfter<Each, Event> || ...);

  template <class Event>
  static void before(Event& event) {
    (before_in<Each>(event), ...);
  }

  template <class Event>
  static void after(Event& event, Status status) {
    (after_in<Each>(event, status), ...);
  }

 private:
  template <class One, class Event>
  static void before_in(Event& event) {
    if constexpr (LooksBefore<One, Event>) {
      if (is_on(One::kChecker)) contained([&] { One::before(event); });
    }
  }

  template <class One, class Event>
  static void after_in(Event& event, Status status) {
    if constexpr (LooksAfter<One, Event>) {
      if (is_on(One::kChecker)) contained([&] { One::after(event, status); });
    }
  }
};

}  // namespace cudaguard
