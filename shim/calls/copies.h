// Arguments to events: copies and memsets.
#pragma once

#include "calls/streams.h"
#include "support/address.h"

namespace cudaguard {

inline Operand gpu(CUdeviceptr address, size_t pitch = 0) { return {address, true, pitch}; }
inline Operand host(const void* pointer, size_t pitch = 0) { return {address_of(pointer), false, pitch}; }

// These three are on the default stream.
Copy copy_now(const Transfer& transfer);
Copy copy_to_host_now(const Transfer& transfer);
Copy array_copy_now();

Copy copy_on(CUstream stream, const Transfer& transfer);

Copy copy_with(const CUmemcpyAttributes* attributes, CUstream stream, Transfer transfer);

// With no stream, the call is the synchronous one.
Copy shaped_copy(const CUDA_MEMCPY2D* shape, std::optional<CUstream> stream = std::nullopt);
Copy shaped_copy(const CUDA_MEMCPY3D* shape, std::optional<CUstream> stream = std::nullopt);
Copy shaped_copy(const CUDA_MEMCPY3D_PEER* shape, std::optional<CUstream> stream = std::nullopt);

// None if a side is a CUDA array.
std::optional<Transfer> transfer_in(const CUDA_MEMCPY3D& node);
Transfer transfer_in(const CUDA_MEMSET_NODE_PARAMS& node);

struct CopyList {
  const CUdeviceptr* to;
  const CUdeviceptr* from;
  const size_t* sizes;
  size_t count;
  const CUmemcpyAttributes* attributes;
  const size_t* first_with_attributes;
  size_t attribute_count;
};

Copy batch_copy(const CopyList& list, CUstream stream);
Copy batch_copy(const CUDA_MEMCPY3D_BATCH_OP* copies, size_t count, CUstream stream);

}  // namespace cudaguard
