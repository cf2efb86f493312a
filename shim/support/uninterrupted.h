#pragma once

#include <pthread.h>

namespace cudaguard {

// The call that the host made was no cancellation point, so the files that a report opens must not make it one.
class Uninterrupted {
 public:
  Uninterrupted() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted() { pthread_setcancelstate(before_, nullptr); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace cudaguard
