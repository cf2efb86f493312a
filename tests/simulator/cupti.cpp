// A stand-in CUPTI: one subscriber, and runtime callbacks only.
#include <cupti_callbacks.h>

#include "simulator/machine.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

extern CUpti_CallbackFunc simulatorSubscriber;

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* handle, CUpti_CallbackFunc callback, void* /*data*/) {
  if (simulatorSubscriber != nullptr || simulator::number_setting("SIM_CUPTI_TAKEN", 0) != 0) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  simulatorSubscriber = callback;
  *handle = reinterpret_cast<CUpti_SubscriberHandle>(&simulatorSubscriber);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*handle*/) {
  simulatorSubscriber = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t /*enable*/, CUpti_SubscriberHandle /*handle*/, CUpti_CallbackDomain /*domain*/) {
  return CUPTI_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
