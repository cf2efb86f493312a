// Patching waits for all work on the GPU. While a thread does it, the gate keeps others from adding work that may
// never end. Nobody waits at the gate for long, since the thread that closed it may be waiting for them.
#pragma once

namespace cudaguard {

// Around a call that adds work, or that destroys what a check asks about. Both may be repeated.
void enter_gate();
void leave_gate();

// If another thread has just closed it, one that is inside and has added no work can step out and wait like the rest.
enum class Turn { given_up, awaited };

class ClosedGate {
 public:
  explicit ClosedGate(Turn turn = Turn::given_up);
  ClosedGate(const ClosedGate&) = delete;
  ClosedGate& operator=(const ClosedGate&) = delete;
  ~ClosedGate();

  // False if another thread has closed it.
  [[nodiscard]] bool is_ours() const { return is_ours_; }

  [[nodiscard]] static bool has_others_inside();

 private:
  bool is_ours_;
};

}  // namespace cudaguard
