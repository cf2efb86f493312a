#include <cuda.h>
#include <cupti_callbacks.h>

int main() {
  cuInit(0);
  CUpti_SubscriberHandle subscriber = nullptr;
  return cuptiSubscribe(&subscriber, nullptr, nullptr);
}
