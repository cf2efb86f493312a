#include "checks/values/scanner.h"

#include <map>
#include <utility>

#include "gpu/embedded_code.h"
#include "options/options.h"
#include "state/streams.h"

EMBED_KERNELS(values)

namespace cudaguard {
namespace {

struct Scanners : std::map<CUcontext, std::shared_ptr<Scanner>> {};
constinit std::atomic<uint64_t> scanner_changes{1};

struct LatestScanner {
  CUcontext context = nullptr;
  uint64_t changes = 0;
  std::shared_ptr<Scanner> scanner;
};

}  // namespace

bool Scanner::load() {
  const RelaxedCapture relaxed;
  CUmodule module = nullptr;
  const bool is_loaded = load_embedded_values(&module) &&
                         driver().module_function(&few_, module, "cudaguard_scan_few") &&
                         driver().module_function(&many_, module, "cudaguard_scan_many") &&
                         driver().allocate(&bases_, kBases * sizeof(uint32_t));
  if (is_loaded) results_ = PinnedMemory::create(kScanResults * sizeof(ScanResult));
  return results_ != nullptr;
}

const std::shared_ptr<Scanner>& Scanner::in_context(CUcontext context, bool may_load) {
  auto& latest = per_thread<LatestScanner>();
  if (latest.context == context && latest.changes == scanner_changes) return latest.scanner;
  // Only the first thread to come loads it, and the others go without meanwhile. Loading waits for the context's work.
  const auto is_known = [&] { return Locked<Scanners>()->contains(context); };
  if (may_load && context == current_context() && !is_known() && !any_stream_may_be_held_up(context) &&
      Locked<Scanners>()->try_emplace(context).second) {
    const auto scanner = std::make_shared<Scanner>();
    if (scanner->load()) (*Locked<Scanners>())[context] = scanner;
    scanner_changes++;
  }
  const Locked<Scanners> all;
  const auto found = all->find(context);
  latest = {context, found != all->end() ? scanner_changes.load() : 0, found != all->end() ? found->second : nullptr};
  return latest.scanner;
}

void Scanner::forget(CUcontext context) {
  const auto forgotten = Locked<Scanners>()->extract(context);
  scanner_changes++;
}

const ScanResult* Scanner::result(uint32_t ticket) const {
  ScanResult& result = static_cast<ScanResult*>(results_->host())[ticket % kScanResults];
  return std::atomic_ref(result.ticket).load(std::memory_order_acquire) == ticket ? &result : nullptr;
}

// A job for few targets is the start of one for many.
template <class Visit>
void Scanner::for_each_job(const Plan& plan, uint32_t first_ticket, const Visit& visit) const {
  // So few that all run at once, and pass through a buffer together.
  constexpr uint64_t kMostBlocks = 512;
  Job job;
  job.results = reinterpret_cast<ScanResult*>(results_->device_address(results_->host()));
  job.base = nullptr;
  job.marker = 0;
  job.first_ticket = first_ticket;
  job.wants_hash = plan.is_tuned || options().values == ValueChecks::repeat ? 1 : 0;
  uint32_t count = 0;
  uint64_t largest = 0;
  const auto flush = [&] {
    const uint64_t blocks =
        std::min((largest - 1) / kBytesPerScanBlock + 1, count <= kFewTargets ? kMostBlocks : kMostBlocks / 4);
    visit(job, count <= kFewTargets ? few_ : many_, static_cast<uint32_t>(blocks), count);
    job.first_ticket += std::exchange(count, 0);
    largest = 0;
  };
  for (const ValueBuffer& buffer : plan.buffers) {
    if (!buffer.is_scanned) continue;
    const FloatFormat format = plan.threads != 0 && buffer.integer_bytes != 0 ? FloatFormat::float32 : buffer.format;
    job.targets[count++] = {buffer.memory.address, buffer.memory.size, static_cast<uint8_t>(format)};
    largest = std::max(largest, buffer.memory.size);
    if (count == kManyTargets) flush();
  }
  if (count != 0) flush();
}

bool Scanner::queue(const Plan& plan, uint32_t first_ticket, CUstream stream) const {
  bool is_queued = true;
  for_each_job(plan, first_ticket, [&](Job& job, CUfunction kernel, uint32_t blocks, uint32_t targets) {
    void* argument = &job;
    is_queued =
        is_queued && driver().launch(kernel, blocks, targets, 1, kScanThreads, 1, 1, 0, stream, &argument, nullptr);
  });
  return is_queued;
}

std::vector<std::unique_ptr<Scanner::Node>> Scanner::nodes_for(const Plan& plan, uint32_t first_ticket,
                                                               CUdeviceptr base) const {
  std::vector<std::unique_ptr<Node>> nodes;
  for_each_job(plan, first_ticket, [&](const Job& job, CUfunction kernel, uint32_t blocks, uint32_t targets) {
    Node& node = *nodes.emplace_back(std::make_unique<Node>());
    std::memcpy(&node.job, &job, offsetof(Job, targets) + targets * sizeof(ScanTarget));
    node.job.base = reinterpret_cast<const uint32_t*>(base);
    node.argument = &node.job;
    node.addition = {{kernel, blocks, targets, 1, kScanThreads, 1, 1, 0, &node.argument, nullptr, nullptr, nullptr},
                     &node.job.marker,
                     &node.job.mark};
  });
  return nodes;
}

}  // namespace cudaguard
