// Libraries and modules that are loaded at run time. PLUGIN names the library.
#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "scenario.h"

template <class Function>
static Function* from_plugin(const char* symbol, int flags = 0) {
  return reinterpret_cast<Function*>(dlsym(dlopen(std::getenv("PLUGIN"), RTLD_NOW | flags), symbol));
}

// The tensor's 400 bytes are rounded up to 512.
SCENARIO(plugin_overruns_its_output) {
  HERE(from_plugin<void(float*, long)>("store_in_output")(nullptr, pick(128, 127)));
  from_plugin<void()>("wait_for_gpu")();
}

SCENARIO(plugin_overruns_callers_tensor) {
  float* tensor = from_plugin<float*()>("new_tensor_of_100_floats")();
  HERE(from_plugin<void(float*, long)>("store_in_output")(tensor, pick(100, 99)));
  from_plugin<void()>("wait_for_gpu")();
}

SCENARIO(plugin_launches) {
  for (int step = 0; step < 3; step++) HERE(from_plugin<void(int)>("launch")(32));
}

SCENARIO(plugin_launches_too_wide) { from_plugin<void(int)>("launch")(2048); }
SCENARIO(deep_bound_plugin) { HERE(from_plugin<void(int)>("launch", RTLD_DEEPBIND)(32)); }
SCENARIO(deep_bound_bad_launch) { HERE(from_plugin<void(int)>("launch", RTLD_DEEPBIND)(pick(2048, 32))); }

static void store_from_deep_bound_plugin(long index) {
  HERE(from_plugin<void(long)>("store_in_100_floats", RTLD_DEEPBIND)(index));
  from_plugin<void()>("wait_for_gpu")();
}

SCENARIO(fault_in_deep_bound_plugin) { store_from_deep_bound_plugin(pick(1L << 33, 99L)); }
SCENARIO(overrun_in_deep_bound_plugin) { store_from_deep_bound_plugin(pick(100, 99)); }

SCENARIO(plugin_probes_kernel) { from_plugin<void()>("probe_kernel")(); }

SCENARIO(plugin_counts_devices) {
  from_plugin<void()>("count_devices")();
  std::exit(pick(1, 0));
}

SCENARIO(pool_retries) {
  const auto allocate = from_plugin<void(size_t, bool)>("pool_allocate");
  allocate(size_t{1200} << 20, true);
  HERE(allocate(size_t{pick(4000U, 1500U)} << 20, false));
  std::abort();  // so that only a report from before the exit counts
}

SCENARIO(pool_starves_others) {
  from_plugin<void(size_t, bool)>("pool_allocate")(size_t{1500} << 20, true);
  HERE(device_floats(pick(256 << 20, 1)));
}

SCENARIO(ptx_from_the_future) {
  cudaFree(nullptr);
  const std::string ptx = std::string("// generated\n.version ") + pick("9.9", "8.0") +
                          "\n.target sm_80\n.address_size 64\n.entry empty() { ret; }\n";
  CUmodule module = nullptr;
  HERE(show(DRIVER(cuModuleLoadData)(&module, ptx.c_str())));
}

SCENARIO(reloads_plugin) {
  for (const int threads : {32, 32, 2048}) {
    void* plugin = dlopen(std::getenv("PLUGIN"), RTLD_NOW);
    HERE(reinterpret_cast<void (*)(int)>(dlsym(plugin, "launch"))(threads));
    show(dlclose(plugin));
  }
}

// Each runtime has a last error of its own.
SCENARIO(two_runtimes) {
  idle<<<0, 1>>>();
  from_plugin<void(int)>("launch")(32);
  from_plugin<void(int)>("launch")(2048);
  show(cudaGetLastError());
}
