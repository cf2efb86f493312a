#include "rules/out_of_memory.h"

#include <algorithm>

#include "frameworks/table.h"
#include "rules/wording.h"

namespace cudaguard {
namespace {

constexpr size_t kMostSites = 3;
constexpr size_t kMostHolders = 5;

std::string request_text(const Shortage& shortage) {
  const std::string_view asker = shortage.requesting_library.empty() ? "the call" : shortage.requesting_library;
  std::string line = shortage.request ? text("{} asked for {}", asker, bytes_text(*shortage.request)) : "";
  const auto pool = shortage.pools.find(shortage.requesting_pool);
  if (shortage.is_pools_own_limit) {
    return text("{}its pool has reached the limit that it was given{}", line.empty() ? "" : line + ", and ",
                pool != shortage.pools.end() ? ", at " + binary_units(pool->second) : "");
  }
  if (!shortage.free) return line;
  return text("{}{} of {} is free", line.empty() ? "" : line + ", and ", binary_units(*shortage.free),
              binary_units(shortage.total));
}

uint64_t room_in(const Shortage& shortage) { return shortage.is_pools_own_limit ? 0 : shortage.free.value_or(0); }

// Enough to have made the difference, or a large part of all that the process holds.
bool matters(uint64_t bytes, const Shortage& shortage) {
  if (bytes < shortage.held.bytes / 100) return false;
  return bytes >= shortage.held.bytes / 4 || (shortage.request && bytes + room_in(shortage) >= *shortage.request);
}

// What leads the report.
struct Reason {
  std::string_view kind;
  std::string words;
  std::string help{};
};

std::optional<Reason> growth_reason(const Shortage& shortage) {
  const std::optional<Growth>& growth = shortage.growth;
  if (!growth || growth->bytes < shortage.holdings.tensor_bytes / 8 || growth->bytes < 2 * shortage.request.value_or(0))
    return std::nullopt;
  if (growth->is_one_pass) {
    return Reason{
        "activations",
        text("one forward pass through {} keeps {} for its backward pass", growth->place, binary_units(growth->bytes)),
        "use a smaller batch or activation checkpointing; if no backward pass follows, run it under torch.no_grad()"};
  }
  const std::string pace =
      text("by {} in each step, {} so far", binary_units(growth->bytes / growth->steps), growth->steps);
  if (growth->is_kept_for_backward) {
    return Reason{
        "kept-graphs",
        text(
            "autograd keeps the graphs of earlier steps, for a backward pass that has not come: what {} holds grows {}",
            growth->place, pace),
        "if no gradient is needed, run that line under torch.no_grad(); if a loss or a state is kept, keep loss.item() "
        "or state.detach()"};
  }
  return Reason{"leak", text("what {} allocates keeps growing, {}", growth->place, pace),
                "a list, a cache or a log keeps those tensors, which is a leak: drop them, or keep a copy from "
                ".detach().cpu() or .item(); if gc.collect() frees them, break the reference cycle that holds them"};
}

// Had the pool no gaps, the request would have fitted with a margin.
bool is_fragmented(const Shortage& shortage) {
  const Holdings& holdings = shortage.holdings;
  return holdings.worst_segment && holdings.fragmented >= shortage.held.bytes / 50 && shortage.request &&
         holdings.cached + room_in(shortage) >= *shortage.request && !growth_reason(shortage);
}

uint64_t bytes_of_others(const Shortage& shortage) {
  uint64_t all = 0;
  for (const MemoryHolder& holder : shortage.holders) all += holder.bytes;
  return shortage.holders.size() > 1 ? all - std::min(all, shortage.held.bytes) : 0;
}

std::optional<Reason> reason_for(const Shortage& shortage) {
  const uint64_t request = shortage.request.value_or(0);
  const std::string layout = layout_text(shortage.requested_layout);
  if (auto reason = growth_reason(shortage)) return reason;
  if (const auto& tensor = shortage.growing_tensor; tensor && request >= shortage.holdings.tensor_bytes / 8) {
    return Reason{"growing-tensor",
                  text("the tensor from {} grows by {} in each step, and is now {}", tensor->place,
                       binary_units((request - tensor->first_bytes) / tensor->steps),
                       layout.empty() ? binary_units(request) : layout),
                  "each step copies all of it into a larger one: allocate it once at its full size, or collect the "
                  "parts on the CPU and join them at the end"};
  }
  const uint64_t others = shortage.is_pools_own_limit ? 0 : bytes_of_others(shortage);
  if (others >= shortage.total / 4 && others != 0 && request + shortage.held.bytes <= shortage.total)
    return Reason{"other-processes", text("other processes hold about {} of this GPU", binary_units(others))};
  for (const auto& [framework, bytes] : shortage.pools) {
    if (framework != shortage.requesting_pool && !shortage.is_pools_own_limit && bytes > shortage.total / 2 &&
        shortage.total != 0)
      return Reason{"other-pool", text("{}'s own pool has taken {} of this GPU", framework, binary_units(bytes))};
  }
  if (is_fragmented(shortage))
    return Reason{"fragmentation", text("the pool has {} unused, but in pieces that are too small",
                                        binary_units(shortage.holdings.cached))};
  if (!layout.empty() && 2 * request >= shortage.held.bytes + room_in(shortage))
    return Reason{"large-request", text("one {} tensor is too large", layout),
                  "check that this shape is meant, as after a broadcast; if so, compute it in chunks"};
  return std::nullopt;
}

void add_fragmentation(Finding& finding, const Holdings& holdings) {
  const PinnedSegment& worst = *holdings.worst_segment;
  const std::string pins = worst.tensors == 1
                               ? text("a tensor of {} pins", binary_units(worst.largest.size))
                               : text("{} tensors, {} in all, pin", worst.tensors, binary_units(worst.used));
  finding
      .note(
          "{} is lost to fragmentation: the pool takes memory in large segments, and gives one back only when it is "
          "empty",
          binary_units(holdings.fragmented))
      .detail("", text("at worst, {} a segment of {}", pins, binary_units(worst.segment.size)))
      .history("pinned from", worst.largest.allocated_at)
      .history("segment from", worst.segment.allocated_at);
}

void add_sites(Finding& finding, const Shortage& shortage) {
  const std::vector<Holding>& sites = shortage.holdings.sites;
  for (const Holding& site : std::span(sites).first(std::min(kMostSites, sites.size()))) {
    if (site.bytes >= shortage.held.bytes / 100) add_site(finding, "held", site);
    if (site.bytes >= shortage.held.bytes / 8 && has_frame_in(site.site, "/torch/serialization.py"))
      finding.help(
          "{} that torch.load put on the GPU is still there: if a model has copied it, del it, or load it with "
          "map_location=\"cpu\"",
          binary_units(site.bytes));
  }
  if (growth_reason(shortage) || sites.empty() || !sites[0].keeps_growing || sites[0].bytes <= shortage.held.bytes / 2)
    return;
  // A pool's blocks come from whichever line happened to need one.
  if (!sites[0].is_tensors && shortage.pool_sites.contains(sites[0].site)) return;
  finding.help(
      "the first site keeps growing: if its {} are never freed, that is a leak; free them, or drop what refers to them",
      counted(sites[0].count, sites[0].is_tensors ? "tensor" : "block"));
}

void add_own_memory(Finding& finding, const Shortage& shortage) {
  const Holdings& holdings = shortage.holdings;
  if (shortage.held.count == 0) return;
  finding.note("this process holds {} in {}", binary_units(shortage.held.bytes),
               counted(shortage.held.count, "allocation"));
  for (const auto& [framework, bytes] : shortage.pools) {
    finding.detail("pool", text("{}'s own pool holds {} of that, in use or cached", framework, binary_units(bytes)));
    if (framework != shortage.requesting_pool)
      finding.detail("", "this call cannot draw on that pool, even on its unused part");
  }
  if (holdings.tensors != 0 || holdings.cached != 0) {
    finding.value("tensor_bytes", holdings.tensor_bytes).value("cached_bytes", holdings.cached);
    finding.value("fragmented_bytes", holdings.fragmented);
    finding.detail("tensors", text("live ones take {}, and {} is cached", binary_units(holdings.tensor_bytes),
                                   binary_units(holdings.cached)));
  }
  add_sites(finding, shortage);
  if (holdings.worst_segment && matters(holdings.fragmented, shortage) && !growth_reason(shortage))
    add_fragmentation(finding, holdings);
  for (const std::string& note : shortage.blind_spots) finding.note("{}", note);
}

// With no sight of the tensors, either piece of advice may fit.
void add_pool_advice(Finding& finding, const Shortage& shortage, const Framework& owner) {
  const Holdings& holdings = shortage.holdings;
  const bool is_blind = holdings.tensors == 0 && holdings.cached == 0;
  if (!owner.pool.against_fragmentation.empty() && (is_blind || is_fragmented(shortage)))
    finding.help("{}", owner.pool.against_fragmentation);
  const bool could_give_back = matters(holdings.cached - holdings.fragmented, shortage);
  const bool has_limit = shortage.is_pools_own_limit && owner.name == shortage.requesting_pool;
  if ((is_blind && !has_limit) || (could_give_back && owner.name != shortage.requesting_pool))
    finding.help("{}", owner.pool.advice);
}

void add_other_processes(Finding& finding, const Shortage& shortage) {
  std::vector<MemoryHolder> others = shortage.holders;
  // In a container NVML gives the host's process ids, so this process may be among the rest.
  const bool found_self =
      std::erase_if(others, [&](const MemoryHolder& holder) { return holder.pid == shortage.own_pid; }) != 0;
  const bool may_include_self = !found_self && shortage.free.has_value();
  if (others.size() <= (may_include_self ? 1 : 0)) return;
  for (size_t index = 0; index < std::min(kMostHolders, others.size()); index++) {
    const MemoryHolder& holder = others[index];
    const std::string name = holder.name.empty() || may_include_self ? "" : text(" ({})", holder.name);
    finding.detail(index == 0 ? "others" : "",
                   text("process {}{} holds {}", holder.pid, name, binary_units(holder.bytes)));
  }
  if (may_include_self) finding.detail("", "these ids are from outside the container, and one of them is this process");
  if (shortage.total == 0 || shortage.request.value_or(0) + shortage.held.bytes <= shortage.total)
    finding.help("stop the other processes on this GPU, or choose a free one with CUDA_VISIBLE_DEVICES");
}

void add_padding(Finding& finding, const Shortage& shortage) {
  if (shortage.padding == 0) return;
  finding.note("cudaguard's red zones take {} of the GPU", binary_units(shortage.padding))
      .value("padding_bytes", shortage.padding);
  const uint64_t free = shortage.free.value_or(0);
  if (shortage.request > free && *shortage.request <= free + shortage.padding)
    finding.help("the request may have fitted without those zones: run with --mode trace, which adds none");
}

}  // namespace

Finding out_of_memory(const Shortage& shortage) {
  const std::optional<Reason> reason = reason_for(shortage);
  const std::string request = request_text(shortage);
  const std::string& why = reason ? reason->words : request;
  Finding finding(Rule::memory_out_of_memory, "out of {} memory{}{}", shortage.on_host ? "pinned host" : "GPU",
                  why.empty() ? "" : ": ", why);
  if (reason) finding.detail("request", request).value("reason", std::string(reason->kind));
  if (reason && !reason->help.empty()) finding.help("{}", reason->help);
  if (growth_reason(shortage))
    finding.value("step_bytes", shortage.growth->bytes / shortage.growth->steps).value("steps", shortage.growth->steps);
  if (shortage.request) finding.value("bytes", *shortage.request);
  if (shortage.free) finding.value("free_bytes", *shortage.free).value("total_bytes", shortage.total);
  finding.value("held_bytes", shortage.held.bytes);
  if (shortage.total != 0 && shortage.request > shortage.total) {
    finding.note("the request alone is more than this GPU has");
  } else if (shortage.is_pools_own_limit && shortage.free) {
    finding.note("the GPU itself has {} free", binary_units(shortage.free.value_or(0)));
  } else if (shortage.request && shortage.free > shortage.request) {
    finding.note("that is more than the request: memory may be fragmented, capped by a pool, or just released");
  }
  if (!shortage.requesting_pool.empty()) finding.value(kRaisedByPool, std::string(shortage.requesting_pool));
  add_own_memory(finding, shortage);
  add_padding(finding, shortage);
  if (!shortage.is_pools_own_limit) add_other_processes(finding, shortage);
  if (shortage.on_host)
    return finding.help("pin less memory at a time, such as one batch, and check the host's free memory");
  for (const Framework& framework : frameworks()) {
    if (shortage.pools.contains(framework.name)) add_pool_advice(finding, shortage, framework);
    if (shortage.is_pools_own_limit && framework.name == shortage.requesting_pool && !finding.has_value("steps"))
      finding.help("raise the limit, which is set with {}", framework.pool.limit_setting);
  }
  if (!reason || reason->help.empty())
    finding.help("ask for less: use a smaller batch or model, or free what is no longer needed");
  return finding;
}

}  // namespace cudaguard
