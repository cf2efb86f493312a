// Where streams and events were created and destroyed.
#pragma once

#include <cuda.h>

#include <optional>

#include "stack/stack.h"

namespace cudaguard {

enum class HandleKind { stream, event };

struct Handle {
  const void* pointer = nullptr;
  HandleKind kind = HandleKind::stream;
  CUcontext context = nullptr;
  int device = -1;
  const Stack* created_at = nullptr;
  const Stack* destroyed_at = nullptr;
  bool destroyed = false;
  bool destroyed_with_context = false;
};

void record_handle(const Handle& handle);

// Call before the driver does it: right after, another thread may be given the same handle.
void record_handle_destroyed(const void* pointer, const Stack* at);

void record_handles_destroyed_with(CUcontext context, const Stack* at);

std::optional<Handle> find_handle(const void* pointer);

// Takes no lock for a handle that is alive.
std::optional<Handle> destroyed_handle(const void* pointer);

// A primary context is destroyed by its device's number.
void record_context(CUcontext context, int device, bool primary);
CUcontext primary_context(int device);
int device_of(CUcontext context);

}  // namespace cudaguard
