// The call that each thread is inside.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "record/memory.h"
#include "record/tables.h"
#include "support/address.h"

namespace cudaguard::flight {

// One for each thread.
class ThreadRecord {
 public:
  ThreadRecord() {
    if (slot_.offset() == 0) slot() = {};
    store(slot().thread, static_cast<int32_t>(syscall(SYS_gettid)));
  }
  ThreadRecord(const ThreadRecord&) = delete;
  ThreadRecord& operator=(const ThreadRecord&) = delete;
  ~ThreadRecord() {
    store(slot().call, 0);
    store(slot().library_call, 0);
    store(slot().thread, 0);
  }

  [[nodiscard]] ThreadSlot& slot() const { return *slot_.as<ThreadSlot>(); }

  // `function` stands for the name for as long as the process lives, so `name` is seldom asked.
  template <class Name>
  TableId id_of(const void* function, const Name& name) {
    KnownName& known = names_[address_of(function) % names_.size()];
    if (known.function != function) [[unlikely]]
      known = {function, add_text(name())};
    return known.id;
  }

  void enter_call(const char* name) {
    ThreadSlot& own = slot();
    store(own.since, this_instant());
    store(own.stack, 0);
    own.stream = 0;
    own.context = 0;
    store(own.call, id_of(name, [&] { return name; }));
  }
  void leave_call() const { store(slot().call, 0); }

 private:
  struct KnownName {
    const void* function;
    TableId id;
  };

  Block slot_{kThreadSlots, sizeof(ThreadSlot), Lack::threads};
  std::array<KnownName, 509> names_{};
};

inline ThreadRecord& this_threads_record() { return per_thread<ThreadRecord>(); }

}  // namespace cudaguard::flight
