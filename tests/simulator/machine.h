// The machine that the simulator stands in for, chosen by environment variables: see docs/development.md.
// It is a test double. Where it and a real GPU disagree, it is wrong.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace simulator {

struct Model {
  const char* key;
  const char* name;
  int architecture;
  uint64_t mebibytes;
  int max_grid_x;
  int registers_per_block;
  int shared_with_opt_in;
  int multiprocessors;
};

inline constexpr std::array<Model, 5> kModels{{
    {"h100", "Simulated H100", 90, 81079, INT32_MAX, 65536, 232448, 132},
    {"m2090", "Simulated Tesla M2090", 20, 5375, 65535, 32768, 49152, 16},
    {"gtx750ti", "Simulated GeForce GTX 750 Ti", 50, 2048, INT32_MAX, 65536, 49152, 5},
    {"gtx980ti", "Simulated GeForce GTX 980 Ti", 52, 6144, INT32_MAX, 65536, 49152, 22},
    {"rtx5090", "Simulated GeForce RTX 5090", 120, 32607, INT32_MAX, 65536, 101376, 170},
}};

inline std::string setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : otherwise;
}

inline int number_setting(const char* variable, int otherwise) {
  return std::stoi(setting(variable, std::to_string(otherwise).c_str()));
}

inline std::vector<std::string> comma_separated(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

inline std::vector<const Model*> installed_models() {
  std::vector<const Model*> models;
  for (const std::string& key : comma_separated(setting("SIM_GPUS", "h100"))) {
    for (const Model& model : kModels) {
      if (key == model.key) models.push_back(&model);
    }
  }
  return models;
}

inline std::string uuid_of(size_t index) { return "GPU-00000000-0000-0000-0000-00000000000" + std::to_string(index); }

}  // namespace simulator
