// Whether the guard has something to say should the process end without calling exit.
#pragma once

#include <unistd.h>

#include <atomic>

namespace cudaguard {

inline constinit std::atomic<pid_t> last_words_owed_by{0};
inline constinit std::atomic<bool> fresh_memory_was_read{false};
inline std::atomic<void (*)()> watch_sudden_endings{nullptr};

inline void owe_last_words() {
  if (last_words_owed_by.exchange(getpid()) == 0 && watch_sudden_endings != nullptr) watch_sudden_endings.load()();
}

}  // namespace cudaguard
