#include "instrument/footprints.h"

#include <algorithm>
#include <unordered_map>

#include "support/hash.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

constexpr size_t kMostFootprints = 1 << 15;

struct Kept {
  std::shared_ptr<const Footprint> footprint;
  bool varies = false;  // two launches under this key differed, so the data decides
};

struct Footprints {
  std::unordered_map<uint64_t, Kept> by_key;
};

uint64_t key_with_numbers(const LaunchBuffers& launch) {
  return mix_hash(launch.kernel_and_shape, launch.all_but_pointers);
}

bool is_whole(const Touch& touch) { return !touch.proven; }

bool differ(const Footprint& one, const Footprint& other) {
  if (one.size() != other.size()) return true;
  return !std::ranges::equal(one, other, [](const ArgumentFootprint& left, const ArgumentFootprint& right) {
    if (left.buffer_bytes != right.buffer_bytes || left.pointer_offset != right.pointer_offset) return true;
    return std::ranges::equal(left.touches, right.touches, [](const Touch& a, const Touch& b) {
      return a.kind == b.kind && is_whole(a) == is_whole(b);
    });
  });
}

bool is_alike(const ArgumentFootprint& seen, const PointerArgument& argument, const LaunchBuffers& launch) {
  const Allocation& buffer = argument.buffer;
  return buffer.size == seen.buffer_bytes && argument.pointer - buffer.address == seen.pointer_offset &&
         std::ranges::all_of(seen.places, [&](uint32_t place) {
           const PointerArgument* alias = launch.pointer_at(place);
           return alias != nullptr && alias->buffer.allocated == buffer.allocated;
         });
}

Proof proof_for(const Touch& touch, Proof of_launch) {
  return of_launch == Proof::seen || is_whole(touch) ? of_launch : Proof::none;
}

void append(const Footprint& footprint, Proof of_launch, const LaunchBuffers& launch, std::vector<MemoryUse>& uses) {
  for (const ArgumentFootprint& seen : footprint) {
    const PointerArgument* argument = launch.pointer_at(seen.places.front());
    if (argument == nullptr) continue;
    const Proof proof = is_alike(seen, *argument, launch) ? of_launch : Proof::none;
    const uint64_t base = argument->pointer - seen.pointer_offset;
    for (const Touch& touch : seen.touches) {
      const ByteRange addresses{std::max(base + touch.hull.begin, argument->buffer.address),
                                std::min(base + touch.hull.end, argument->buffer.end())};
      if (addresses.begin >= addresses.end) continue;
      uses.push_back({addresses, touch.kind, proof_for(touch, proof), proof == Proof::seen ? touch.proven : nullptr,
                      argument->buffer, touch.is_through_descriptor, touch.precedes_wait});
    }
  }
}

}  // namespace

void keep_footprint(const LaunchBuffers& launch) {
  const Locked<Footprints> footprints;
  if (footprints->by_key.size() > kMostFootprints) footprints->by_key.clear();
  for (const uint64_t key : {key_with_numbers(launch), launch.kernel_and_shape}) {
    Kept& kept = footprints->by_key[key];
    kept.varies = kept.varies || (kept.footprint && differ(*kept.footprint, *launch.measured));
    kept.footprint = launch.measured;
  }
}

bool append_uses(const LaunchBuffers& launch, std::vector<MemoryUse>& uses) {
  if (launch.measured) {
    append(*launch.measured, Proof::seen, launch, uses);
    return true;
  }
  const Locked<Footprints> footprints;
  for (const auto& [key, proof] :
       {std::pair(key_with_numbers(launch), Proof::equal_launch), std::pair(launch.kernel_and_shape, Proof::none)}) {
    const auto found = footprints->by_key.find(key);
    if (found == footprints->by_key.end()) continue;
    append(*found->second.footprint, found->second.varies ? Proof::none : proof, launch, uses);
    return true;
  }
  return false;
}

}  // namespace cudaguard
