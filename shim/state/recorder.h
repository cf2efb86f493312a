// Every stream's record. A default stream is passed as CU_STREAM_LEGACY or CU_STREAM_PER_THREAD, never as null.
#pragma once

#include "state/stream_record.h"

namespace cudaguard {

// Good until this thread's next call of it. Null with no current context.
StreamRecord* stream_record(CUstream stream);

void record_stream_synchronized(CUstream stream, Time asked);
void record_context_synchronized(CUcontext context, Time asked);
void record_stream_destroyed(CUstream stream);
void forget_streams_of(CUcontext context);

std::vector<std::shared_ptr<StreamRecord>> stream_records();

// Of the streams that have unfinished work on the device; on any device if it is -1.
std::vector<StreamHistory> stream_histories(int device);

}  // namespace cudaguard
