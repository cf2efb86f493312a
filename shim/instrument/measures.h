// What is known of how a kernel behaves. Any checker may read it; footprints.h has the bytes that it touches.
#pragma once

#include "evidence/code.h"
#include "gpu/kernel.h"
#include "instrument/constant_reads.h"
#include "instrument/kernel_habits.h"
#include "support/lifetime.h"

namespace cudaguard {

struct KernelMeasures {
  bool has_been_checked = false;
  bool has_strayed = false;  // outside its arguments' buffers
  bool has_outlasted_a_check = false;

  [[nodiscard]] bool stays_in_arguments() const { return has_been_checked && !has_strayed; }
};

inline KernelMeasures measures_of(const Kernel& kernel) { return *Locked<KernelMeasures>(kernel.slots); }

// From its machine code, and so known once its module is loaded.
KernelHabits habits_of(const Kernel& kernel);

// As they were when the driver first gave them.
std::optional<KernelLimits> first_limits_of(CUfunction function, const Kernel& kernel);
std::vector<ConstantRead> constants_read_by(const Kernel& kernel);
void record_habits_in(std::string_view cubin);

}  // namespace cudaguard
