// Lets each checker keep its own state in a shared record, such as a kernel's. Locked<T>(slots) reaches it.
#pragma once

#include <atomic>

namespace cudaguard {

// They are no part of the record's value: a copy starts with none.
class Slots {
 public:
  Slots() = default;
  Slots(const Slots& /*other*/) {}
  Slots& operator=(const Slots&) = delete;
  ~Slots() {
    while (const Slot* slot = first_) {
      first_ = slot->next;
      delete slot;
    }
  }

  // Made at its first use.
  template <class T>
  T& of() const {
    static constexpr char kKey = 0;
    for (Slot* first = first_;;) {
      for (Slot* slot = first; slot != nullptr; slot = slot->next) {
        if (slot->key == &kKey) return static_cast<Holding<T>*>(slot)->value;
      }
      auto* added = new Holding<T>;
      added->key = &kKey;
      added->next = first;
      if (first_.compare_exchange_strong(first, added)) return added->value;
      delete added;
    }
  }

 private:
  struct Slot {
    const void* key = nullptr;
    Slot* next = nullptr;
    virtual ~Slot() = default;
  };
  template <class T>
  struct Holding : Slot {
    T value{};
  };

  mutable std::atomic<Slot*> first_{nullptr};
};

}  // namespace cudaguard
