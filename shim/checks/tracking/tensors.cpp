#include "state/tensors.h"
#include "checks/tracking/tracking.h"
#include "diagnose/postponed.h"

namespace cudaguard {

void Tracking::after(TensorAllocated& allocation, Status /*status*/) {
  record_tensor(allocation.tensor);
  note_pool_has_memory();
}

void Tracking::after(const TensorFreed& free, Status /*status*/) { record_tensor_free(free.address, free.stack); }

}  // namespace cudaguard
