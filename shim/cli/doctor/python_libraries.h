// The frameworks of a Python environment, and the NVIDIA libraries that they would load. Nothing is imported, so this
// works in an environment that is broken.
#pragma once

#include "cli/doctor/diagnosis.h"
#include "libraries/tables/installation.h"

namespace cudaguard::doctor {

struct InstalledFramework {
  std::string name;
  std::string version;
  std::string file;    // its main GPU library; empty in a build for the CPU
  int cuda_major = 0;  // zero if it is not known
  bool compiles_its_kernels = false;
};

struct PythonEnvironment {
  std::vector<std::string> package_folders;
  std::vector<InstalledFramework> frameworks;
  std::vector<InstalledFile> libraries;
  std::vector<Mix> mixes;
};

// `path` is an interpreter, a virtual environment or a folder of packages. Throws std::runtime_error if it is none.
PythonEnvironment survey_python(const std::string& path);

std::vector<Trouble> diagnose(const PythonEnvironment& python, const Cuda& cuda);

}  // namespace cudaguard::doctor
