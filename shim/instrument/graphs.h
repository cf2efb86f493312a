// Checks the kernels in graphs. An instance is made while their modules are patched, so that it can run either way.
#pragma once

#include "gpu/errors.h"
#include "instrument/launch_buffers.h"

namespace cudaguard {

void note_kernel_in_graph(const KernelCall& call, CUcontext context);
void note_conditional_node();

// Its kernels have jobs of their own only with markers between them, which end any overlap. That is safe unless a
// kernel may wait for a later one, which only the Sanitizer API shows.
bool can_run_one_by_one(const Graph& graph);

void begin_instantiation(uint64_t flags);
void end_instantiation(CUgraphExec instance);  // null if it failed

// An instance that was changed cannot run under a patch.
void note_instance_changed(const void* instance);
void forget_instance(const Instance& instance);

void begin_replay(const Replay& replay);
bool is_current_replay_checked();
void end_replay(Status status);

// Of the replay that this thread has just made. Empty unless it was checked.
const NodeFootprints& current_node_footprints();

}  // namespace cudaguard
