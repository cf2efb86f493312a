#include "checks/zones/pool_statistics.h"

#include <map>
#include <unordered_map>

#include "checks/zones/release.h"
#include "gpu/driver.h"
#include "support/lifetime.h"

namespace cudaguard {
namespace {

struct Usage {
  uint64_t now = 0;
  uint64_t highest = 0;
};

struct PoolUsage {
  std::map<CUmemoryPool, Usage> pools;
  std::unordered_map<uintptr_t, std::pair<CUmemoryPool, uint64_t>> blocks;
};

}  // namespace

void record_pool_use(CUmemoryPool pool, uintptr_t address, uint64_t bytes) {
  const Locked<PoolUsage> all;
  Usage& usage = all->pools[pool];
  usage.now += bytes;
  usage.highest = std::max(usage.highest, usage.now);
  all->blocks[address] = {pool, bytes};
}

void forget_pool_use(uintptr_t address) {
  const Locked<PoolUsage> all;
  if (const auto block = all->blocks.extract(address)) all->pools[block.mapped().first].now -= block.mapped().second;
}

void forget_pool(CUmemoryPool pool) {
  const Locked<PoolUsage> all;
  all->pools.erase(pool);
  std::erase_if(all->blocks, [&](const auto& block) { return block.second.first == pool; });
}

void shrink_to_threshold(CUmemoryPool pool) {
  static const DriverFunction<PFN_cuMemPoolGetAttribute_v11020> attribute_of("cuMemPoolGetAttribute");
  static const DriverFunction<PFN_cuMemPoolTrimTo_v11020> trim("cuMemPoolTrimTo");
  if (!give_back_pooled_blocks()) return;
  const RelaxedCapture relaxed;
  if (uint64_t kept = 0; attribute_of(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept)) trim(pool, kept);
}

void correct(const ReadPoolAttribute& query) {
  const Locked<PoolUsage> all;
  const auto found = all->pools.find(query.pool);
  if (found == all->pools.end()) return;
  auto* value = static_cast<uint64_t*>(query.value);
  if (query.attribute == CU_MEMPOOL_ATTR_USED_MEM_CURRENT) *value = found->second.now;
  if (query.attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH) *value = found->second.highest;
}

void follow(const SetPoolAttribute& change) {
  const Locked<PoolUsage> all;
  const auto found = all->pools.find(change.pool);
  if (found != all->pools.end() && change.attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH)
    found->second.highest = found->second.now;
}

}  // namespace cudaguard
