#include "checks/values/repeats.h"

#include <utility>

#include "support/address.h"
#include "support/hash.h"
#include "support/text.h"

namespace cudaguard {

// Another configuration may round otherwise, so only changes in a row count.
std::optional<Repeat> Repeats::follow_tuning(const Step& step, std::span<const ScanResult> after) {
  constexpr int kTellingChanges = 4;
  const Plan& plan = *step.plan;
  std::optional<Repeat> found;
  const ScanResult* result = after.data();
  for (const ValueBuffer& buffer : plan.buffers) {
    const uint64_t hash = buffer.is_scanned ? result++->hash : 0;
    if (!plan.is_tuned) {
      tuned_.erase(buffer.memory.address);
      continue;
    }
    Tuned& known = tuned_[buffer.memory.address];
    known = {plan.kernel, hash, known.kernel == plan.kernel && known.hash != hash ? known.changes + 1 : 0};
    if (known.changes == kTellingChanges) found = {step, buffer, 0, true};
  }
  return found;
}

std::optional<Repeat> Repeats::follow(const Step& step, std::span<const ScanResult> before,
                                      std::span<const ScanResult> after) {
  const Plan& plan = *step.plan;
  if (plan.is_tuned || !tuned_.empty()) {
    if (auto tuned = follow_tuning(step, after); tuned || plan.is_tuned) return tuned;
  }
  // What another rank gives it is not among its inputs.
  if (before.empty() || !plan.sees_all || contains(plan.kernel->symbol, "nccl")) return std::nullopt;
  Earlier now{mix_hash(address_of(plan.kernel), plan.numbers), step.number};
  std::vector<const ValueBuffer*> compared;
  for (size_t index = 0; index < plan.buffers.size(); index++) {
    const ValueBuffer& buffer = plan.buffers[index];
    uint64_t& inputs = buffer.is_untouched ? now.new_buffers_before : now.key;
    inputs = mix_hash(inputs, before[index].hash);
    if ((buffer.format == FloatFormat::none && !buffer.is_opaque) || compared.size() == kComparedBuffers) continue;
    now.outputs.at(compared.size()) = static_cast<uint32_t>(after[index].hash >> 32);
    compared.push_back(&buffer);
  }
  earlier_.resize(kMostRemembered);
  const Earlier then = std::exchange(earlier_[now.key % kMostRemembered], now);
  if (then.key != now.key) return std::nullopt;
  auto differs = static_cast<size_t>(std::ranges::mismatch(now.outputs, then.outputs).in1 - now.outputs.begin());
  const bool began_alike = then.new_buffers_before == now.new_buffers_before;
  earlier_[now.key % kMostRemembered].overwrites = then.overwrites || (!began_alike && differs == kComparedBuffers);
  if (differs >= compared.size() || (!began_alike && !then.overwrites)) return std::nullopt;
  // One that is known to hold floats says more.
  for (size_t index = differs; index < compared.size() && compared[differs]->is_opaque; index++) {
    if (now.outputs.at(index) != then.outputs.at(index)) differs = index;
  }
  return Repeat{step, *compared[differs], step.number - then.number};
}

}  // namespace cudaguard
