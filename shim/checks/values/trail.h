// Follows NaNs and infinities from buffer to buffer, through the results of the scans in their order.
#pragma once

#include <map>
#include <span>

#include "checks/values/evidence.h"

namespace cudaguard {

class Trail {
 public:
  // `results` has one for each buffer that the plan scans. Whatever comes to matter is added to `arrivals`.
  void follow(const Step& step, std::span<const ScanResult> results, std::vector<Arrival>& arrivals);
  // Its scan never ran, or was lost, so what it wrote is not known.
  void lose(const Step& step);
  // It was running when an assert failed.
  void blame_assert(const Step& step, std::vector<Arrival>& arrivals) const;

 private:
  using Origin = std::shared_ptr<const ValueOrigin>;

  struct Taint {
    Origin origin;
    ValueBuffer buffer;
    uint32_t kinds = 0;  // none if it holds no floats, and was only derived from some
    Oddities oddities{};
    const Stack* test = nullptr;  // the launch that derived it
    uint64_t made_in = 0;         // the number of a step

    // Its type is not known, and it was made from a buffer that has these kinds. Or it was scanned before it was whole.
    bool is_guess = false;

    [[nodiscard]] bool has_oddity_in(uint64_t offset, uint64_t bytes) const;
    // The launch was seen to read none of its oddities.
    [[nodiscard]] bool is_passed_over_in(const ValueBuffer& given) const;
  };

  [[nodiscard]] const Taint* taint_of(const ValueBuffer& buffer) const;
  [[nodiscard]] const Taint* strongest_input(const Plan& plan) const;
  [[nodiscard]] bool was_left_there(const ValueBuffer& buffer, const ScanResult& result) const;
  [[nodiscard]] Origin origin_of(const Step& step, const ValueBuffer& buffer, const ScanResult& result,
                                 const Taint* input) const;
  void drop_false_inputs(const Plan& plan, std::span<const ScanResult> results);
  void add_unknown_inputs(const Step& step, std::span<const ScanResult> results);
  void clear(const ValueBuffer& buffer);
  void pass_to_untyped(const Step& step, const Taint& input);
  void pass_through_copy(const Step& step);
  void derive(const Step& step, const Taint& input);
  void reach_host(const Step& step, std::vector<Arrival>& arrivals) const;
  void reach_loss(const Step& step, std::vector<Arrival>& arrivals) const;

  // By address. Those of freed tensors stay until a scan shows what has taken their place.
  std::map<uintptr_t, Taint> taints_;
  // What the operator that is under way has been given, since it may pass that on through a workspace.
  std::optional<Taint> carried_;
  const Stack* carried_by_ = nullptr;
  uint64_t last_backward_ = 0;
  uint64_t lost_at_ = 0;
};

}  // namespace cudaguard
