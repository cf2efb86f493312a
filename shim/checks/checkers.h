// The list of checkers.
#pragma once

#include "checks/access/access.h"
#include "checks/arguments/arguments.h"
#include "checks/blame/graph_markers.h"
#include "checks/blame/markers.h"
#include "checks/blame/stacks.h"
#include "checks/checker_list.h"
#include "checks/hangs/hangs.h"
#include "checks/libraries/context_choices.h"
#include "checks/misuse/misuse.h"
#include "checks/races/races.h"
#include "checks/targets/targets.h"
#include "checks/tracking/tracking.h"
#include "checks/zones/zones.h"

namespace cudaguard {

// A marker must be the last thing on the stream before its launch, so whatever adds GPU work comes earlier.
using Checkers = CheckerList<GateEntry, StackChecker, MisuseChecker, ArgumentChecker, TargetChecker, AccessChecker,
                             ZoneChecker, MarkerChecker, Tracking, ContextChoices, IdleZoneChecker, GraphMarkerChecker,
                             HangChecker, RaceChecker, GateExit>;

}  // namespace cudaguard
