#include "rules/suspects.h"

#include <algorithm>
#include <map>

#include "rules/wording.h"
#include "state/graphs.h"
#include "state/startup.h"

namespace cudaguard {
namespace {

class Lineup {
 public:
  explicit Lineup(int error) : error_(error) {}

  void add_stream(const StreamHistory& stream) {
    for (auto work = stream.work.begin(); work != stream.work.end(); ++work) {
      // A later marker clears work, and an earlier one means that it never started.
      if (work->mark != stream.started || stream.ended) continue;
      const auto behind =
          std::find_if(work, stream.work.end(), [&](const Work& next) { return next.mark != work->mark; });
      Suspect suspect{
          &*work,         nullptr, stream.stream, work->mark != 0, static_cast<size_t>(stream.work.end() - behind),
          work->launches, {}};
      if (!work->graph || work->graph->kernels.empty()) {
        add(suspect, stream.device);
        continue;
      }
      suspect.replay = &*work;
      for (const Work& kernel : work->graph->kernels) {
        suspect.launch = &kernel;
        add(suspect, stream.device);
      }
    }
  }

  std::vector<Suspect> take() { return std::move(suspects_); }

 private:
  void add(Suspect suspect, int ordinal) {
    const Work& launch = *suspect.launch;
    const bool edited = suspect.replay != nullptr && arguments_may_be_edited(launch);
    if (launch.kernel != nullptr && !edited) {
      const Device* device = known_device(ordinal);
      const Time ran = suspect.replay != nullptr ? suspect.replay->time : launch.time;
      suspect.clues = find_clues(launch, {error_, ordinal, device != nullptr && device->reaches_pageable_memory, ran});
    }
    const auto [entry, added] =
        groups_.try_emplace({suspect.stream, launch.kernel, launch.stack, suspect.weight()}, suspects_.size());
    if (added) {
      suspects_.push_back(std::move(suspect));
    } else {
      suspects_[entry->second].times += suspect.times;
    }
  }

  int error_;
  std::vector<Suspect> suspects_;
  std::map<std::tuple<CUstream, const Kernel*, const Stack*, Weight>, size_t> groups_;
};

// A fault stops its own stream at once, while the others run on for a moment. So a stream that is stuck with work
// behind it is likelier than one that may simply have finished, and of two stuck streams, the one that stuck first.
bool is_likelier(const Suspect& one, const Suspect& other) {
  const auto rank = [](const Suspect& suspect) {
    const bool stuck = suspect.queued_behind != 0;
    const auto time = (suspect.replay != nullptr ? suspect.replay : suspect.launch)->time.time_since_epoch();
    return std::tuple(suspect.weight() == Weight::strong, stuck, suspect.weight(), stuck ? -time : time);
  };
  return rank(one) > rank(other);
}

}  // namespace

std::vector<Suspect> rank_suspects(const std::vector<StreamHistory>& streams, int error) {
  Lineup lineup(error);
  for (const StreamHistory& stream : streams) lineup.add_stream(stream);
  std::vector<Suspect> suspects = lineup.take();
  std::ranges::stable_sort(suspects, is_likelier);
  return suspects;
}

std::string suspect_text(const Suspect& suspect) {
  if (suspect.launch->kernel == nullptr) return text("a graph on {}", stream_text(suspect.stream));
  return text("{}{} on {}, {}{}", kernel_text(suspect.symbol()), suspect.replay != nullptr ? " in a graph" : "",
              stream_text(suspect.stream), shape_text(suspect.launch->shape),
              suspect.times > 1 ? text(", {} launches", suspect.times) : "");
}

}  // namespace cudaguard
