#pragma once

// Decides which red zones and freed memory are looked at, and when.
#include "calls/events.h"

namespace cudaguard {

struct ZoneChecker {
  static constexpr Checker kChecker = Checker::zones;

  static void after(const CreateContext& creation, Status status);
  static void before(const Launch& launch);
  static void after(const Launch& launch, Status status);
  static void before(const Replay& replay);
  static void after(const Replay& replay, Status status);
  static void before(const Copy& copy);
  static void before(const WaitEvent& wait);
  static void before(const StreamValue& value);
  static void before(const HostFunction& function);
  static void after(const Allocate& request, Status status);
  static void before(const EndContext& end);
  static void after(const EndContext& end, Status status);
};

// The part that needs to know what a wait has finished, and so comes after tracking.
struct IdleZoneChecker {
  static constexpr Checker kChecker = Checker::zones;

  static void after(const Copy& copy, Status status);
  static void after(const Synchronize& wait, Status status);
};

}  // namespace cudaguard
