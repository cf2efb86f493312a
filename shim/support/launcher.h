// What torchrun, mpirun and srun tell each process.
#pragma once

#include <array>
#include <span>

#include "support/text.h"

namespace cudaguard {

// The launcher that is likeliest to be the innermost comes first: srun may start mpirun, and either may start torchrun.
inline constexpr std::array kGlobalRankVariables{"RANK",     "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
                                                 "PMI_RANK", "MV2_COMM_WORLD_RANK",  "SLURM_PROCID"};
inline constexpr std::array kLocalRankVariables{"LOCAL_RANK",     "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                                "PMI_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",  "SLURM_LOCALID"};

inline std::optional<int64_t> first_number_in(std::span<const char* const> variables) {
  for (const char* variable : variables) {
    if (const auto number = whole_number(trim(environment_value(variable).value_or(""))); number >= 0) return number;
  }
  return std::nullopt;
}

inline std::string job_name() {
  for (const char* variable : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "TORCHELASTIC_RUN_ID", "PMIX_NAMESPACE"}) {
    if (std::string name = environment_value(variable).value_or(""); !name.empty() && name != "none") return name;
  }
  return "";
}

}  // namespace cudaguard
