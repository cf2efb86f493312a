#include "gpu/device.h"

#include "gpu/driver.h"

namespace cudaguard {
namespace {

std::string uuid_text(const CUuuid& uuid) {
  std::string all = "GPU";
  for (int i = 0; i < 16; i++) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    all += text("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return all;
}

Device query_device(int ordinal) {
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    driver().device_attribute(&value, which, ordinal);
    return static_cast<uint32_t>(value);
  };
  Device device;
  device.ordinal = ordinal;
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, ordinal);
  device.name = name.data();
  if (CUuuid uuid{}; driver().device_uuid(&uuid, ordinal)) device.uuid = uuid_text(uuid);
  driver().device_memory(&device.memory, ordinal);
  device.architecture = static_cast<int>(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                                         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  device.max_grid = {attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                     attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  device.max_block = {attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                      attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  device.max_threads = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  device.registers_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  device.shared_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  device.shared_with_opt_in =
      std::max(device.shared_per_block, attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  device.threads_per_multiprocessor = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  device.multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  device.reaches_pageable_memory = attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
  device.is_shared_through_mps = attribute(CU_DEVICE_ATTRIBUTE_MPS_ENABLED) != 0;
  return device;
}

}  // namespace

std::vector<Device> query_devices() {
  int count = 0;
  driver().device_count(&count);
  std::vector<Device> devices;
  for (int ordinal = 0; ordinal < count; ordinal++) devices.push_back(query_device(ordinal));
  return devices;
}

std::string device_text(const Device& device) {
  const std::string model =
      device.name.empty() ? text("sm_{}", device.architecture) : text("{}, sm_{}", device.name, device.architecture);
  return device.ordinal >= 0 ? text("{}: {}", device.ordinal, model) : model;
}

}  // namespace cudaguard
