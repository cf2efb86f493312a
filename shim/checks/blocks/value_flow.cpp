#include "checks/blocks/value_flow.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <set>

namespace cudaguard {
namespace {

using Way = ValueFlow::Way;

constexpr uint32_t kZeroRegister = 255;

// The places of an instruction's registers.
enum RegisterPlace : uint32_t { kResult = 16, kFirst = 24, kSecond = 32, kThird = 64 };

enum class Sources { one, two, two_apart, three, addend };

struct Arithmetic {
  Way way;
  Sources sources;
  uint32_t registers = 1;
};

// By operation. Any other instruction loses what it is given.
std::optional<Arithmetic> arithmetic_of(uint64_t operation, int architecture) {
  switch (operation) {
    case 0x002: return {{Way::copied, Sources::one}};  // MOV
    case 0x009:                                        // FMNMX, IMNMX, VIMNMX
    case 0x017:
    case 0x048: return {{Way::merged, Sources::two}};
    case 0x012:  // LOP3, PRMT
    case 0x016: return {{Way::merged, Sources::three}};
    case 0x020:  // FMUL, FADD, HADD2, HMUL2, VIADD, F2FP
    case 0x021:
    case 0x030:
    case 0x032:
    case 0x036:
    case 0x03E: return {{Way::computed, Sources::two}};
    case 0x010:  // IADD3, LEA, FFMA, HFMA2
    case 0x011:
    case 0x023:
    case 0x031: return {{Way::computed, Sources::three}};
    case 0x035: return {{Way::computed, architecture < 100 ? Sources::three : Sources::two}};  // HFMA2.MMA, or IADD
    case 0x024: return {{Way::computed, Sources::addend}};                                     // IMAD
    case 0x028: return {{Way::computed, Sources::two, 2}};                                     // DMUL
    case 0x029: return {{Way::computed, Sources::two_apart, 2}};                               // DADD
    case 0x02B: return {{Way::computed, Sources::three, 2}};                                   // DFMA
    case 0x108: return {{Way::computed, Sources::one}};                                        // MUFU
    default: return std::nullopt;
  }
}

// The form says which operands are registers. With two, the later one is always in the third place.
std::vector<RegisterPlace> operands_of(Sources sources, uint64_t form) {
  constexpr uint64_t kAllRegisters = 1;
  constexpr uint64_t kTimesNumber = 4;
  const bool are_all = form == kAllRegisters;
  switch (sources) {
    case Sources::one: return are_all ? std::vector{kSecond} : std::vector<RegisterPlace>{};
    case Sources::two: return are_all ? std::vector{kFirst, kSecond} : std::vector{kFirst};
    case Sources::two_apart: return are_all ? std::vector{kFirst, kThird} : std::vector{kFirst};
    case Sources::three: return are_all ? std::vector{kFirst, kSecond, kThird} : std::vector{kFirst, kThird};
    case Sources::addend: break;
  }
  // A whole number is dropped by a factor of zero, where a NaN is not.
  if (form == kTimesNumber) return {kFirst, kThird};
  return are_all || form == 5 || form == 6 ? std::vector{kThird} : std::vector<RegisterPlace>{};
}

bool is_among(uint64_t operation, std::initializer_list<uint64_t> operations) {
  return std::ranges::count(operations, operation) != 0;
}

// Each time that one of these runs, it is in the log.
bool is_logged(uint64_t operation) {
  return is_among(operation, {MachineCode::kGlobalLoad, MachineCode::kSharedLoad, MachineCode::kGlobalStore,
                              MachineCode::kSharedStore});
}

// From its result's register on. Too many only loses a value.
uint32_t registers_written(const MachineCode& code, uint64_t at) {
  constexpr uint64_t kMoveFromBarrier = 0x155;
  const uint64_t operation = code.operation(at);
  const bool is_uniform = operation >= 0x080 && operation <= 0x0CA;
  const bool is_control = operation >= 0x140 && operation <= 0x15F && operation != kMoveFromBarrier;
  const bool is_store = operation >= 0x185 && operation <= MachineCode::kSharedStore;
  const bool sets_predicate = is_among(operation, {0x004, 0x00B, 0x00C, 0x01C, 0x02A, 0x034, 0x102});
  const bool only_waits = is_among(operation, {0x02D, 0x02E, 0x118, 0x11A, 0x11D, 0x18F, 0x192, 0x1AB, 0x1AF});
  const bool writes_elsewhere = is_among(operation, {0x18E, 0x1A6, 0x1AC, 0x1AE, 0x1C3});
  if (is_uniform || is_control || is_store || sets_predicate || only_waits || writes_elsewhere) return 0;
  if (operation >= 0x180 && operation <= MachineCode::kSharedLoad) return code.registers_moved(at);
  // From sm_120 on, moves, choices, sums and minimums of whole numbers may be of 64 bits.
  if (code.architecture >= 120 && code.field(at, kResult, 8) % 2 == 0 &&
      is_among(operation, {0x002, 0x007, 0x017, 0x035}))
    return 2;
  if (const auto arithmetic = arithmetic_of(operation, code.architecture)) return arithmetic->registers;
  if (is_among(operation, {0x007, 0x008, 0x013, 0x019, 0x027, 0x045, 0x119, 0x189})) return 1;
  if (is_among(operation, {0x005, 0x025}) || (operation >= 0x100 && operation <= 0x113)) return 2;
  return operation >= 0x1F0 ? kZeroRegister : 4;  // a warpgroup's product fills most of them
}

Way way_after(Way operation, Way input) {
  return operation == Way::merged || input == Way::merged ? Way::merged : std::max(operation, input);
}

// Keeps what both hold, and says whether that changed the first.
bool keep_common(std::map<uint32_t, ValueFlow::Trace>& into, const std::map<uint32_t, ValueFlow::Trace>& other) {
  bool has_changed = std::erase_if(into, [&](const auto& each) { return !other.contains(each.first); }) != 0;
  for (auto& [number, trace] : into) {
    has_changed = has_changed || other.at(number).way < trace.way;
    trace.way = std::min(trace.way, other.at(number).way);
  }
  return has_changed;
}

}  // namespace

bool ValueFlow::is_whole() const {
  constexpr uint64_t kMostWork = 2'000'000;
  return work_ < kMostWork;
}

ValueFlow::State ValueFlow::keep(const Registers& registers) {
  work_ += 4 * registers.size();
  const auto [kept, is_new] = numbers_.try_emplace(registers, states_.size());
  if (is_new) states_.push_back(&kept->first);
  return kept->second;
}

void ValueFlow::execute(uint64_t at, Registers& registers) const {
  constexpr uint64_t kMultiplyAdd = 0x024;
  const auto result = static_cast<uint32_t>(code_.field(at, kResult, 8));
  Trace trace;
  auto arithmetic = arithmetic_of(code_.operation(at), code_.architecture);
  if (arithmetic) {
    // The compiler also moves a register by adding it to zero times zero.
    if (code_.operation(at) == kMultiplyAdd && code_.field(at, kFirst, 8) == kZeroRegister)
      arithmetic->way = Way::copied;
    for (const RegisterPlace operand : operands_of(arithmetic->sources, code_.form(at))) {
      const auto input = registers.find(code_.field(at, operand, 8));
      if (input != registers.end() && way_after(arithmetic->way, input->second.way) > trace.way)
        trace = {way_after(arithmetic->way, input->second.way), input->second.load};
    }
  }
  registers.erase(registers.lower_bound(result), registers.lower_bound(result + registers_written(code_, at)));
  for (uint32_t part = 0; trace.way != Way::lost && result != kZeroRegister && part < arithmetic->registers; part++)
    registers[result + part] = trace;
}

std::vector<uint64_t> ValueFlow::successors(uint64_t at) const {
  constexpr uint64_t kReturn = 0x150;
  const uint64_t operation = code_.operation(at);
  const uint64_t next = at + MachineCode::kBytes;
  if (code_.is_branch(at))
    return code_.always_jumps(at) ? std::vector{code_.target(at)} : std::vector{next, code_.target(at)};
  return is_among(operation, {MachineCode::kExit, kReturn}) && code_.always_jumps(at) ? std::vector<uint64_t>{}
                                                                                      : std::vector{next};
}

// It has the condition of one of the two accesses, and nothing between them can change that.
bool ValueFlow::surely_runs(uint64_t at, uint64_t from, uint64_t to) const {
  constexpr uint64_t kRegisterToPredicates = 0x004;
  const uint64_t guard = code_.guard(at);
  if (guard == MachineCode::kAlways) return true;
  if (at < from || at > to || (guard != code_.guard(from) && guard != code_.guard(to))) return false;
  for (uint64_t each = from + MachineCode::kBytes; each < to; each += MachineCode::kBytes) {
    const uint64_t operation = code_.operation(each);
    const bool is_of_floats = operation == 0x020 || operation == 0x021 || operation == 0x023;
    const bool may_set_it = code_.field(each, 81, 3) == guard % 8 || code_.field(each, 84, 3) == guard % 8;
    if (code_.is_branch(each) || operation == kRegisterToPredicates || (may_set_it && !is_of_floats)) return false;
  }
  return true;
}

ValueFlow::Registers ValueFlow::follow(const Registers& start, uint64_t from, uint64_t to) {
  std::map<uint64_t, Registers> before{{from + MachineCode::kBytes, start}};
  for (std::set<uint64_t> due{from + MachineCode::kBytes}; !due.empty();) {
    const uint64_t at = due.extract(due.begin()).value();
    const uint64_t operation = code_.operation(at);
    if (at == to || at >= code_.bytes.size()) continue;
    if (is_logged(operation) && code_.guard(at) == MachineCode::kAlways) continue;
    if (code_.is_slow_division(at)) continue;  // it gives what the path around it does
    Registers after = before.at(at);
    work_ += 1 + after.size();
    if (!is_whole() || operation == MachineCode::kIndirectBranch) return {};
    if (code_.is_call(at)) after.clear();
    if (!is_logged(operation)) execute(at, after);
    if (!surely_runs(at, from, to)) keep_common(after, before.at(at));
    for (const uint64_t next : successors(at)) {
      const auto [known, is_new] = before.try_emplace(next, after);
      if (is_new || keep_common(known->second, after)) due.insert(next);
    }
  }
  return before[to];
}

ValueFlow::State ValueFlow::run(State state, uint32_t from, uint32_t to) {
  if (state == kNothing || !is_whole() || std::max(from, to) >= code_.bytes.size()) return kNothing;
  const auto [known, is_new] = runs_.try_emplace({state, from, to});
  if (is_new) known->second = keep(follow(*states_[state], from, to));
  return known->second;
}

ValueFlow::State ValueFlow::load(State state, uint32_t at, const Words& words) {
  if ((state == kNothing && words == Words{}) || !is_whole() || !code_.is_load(at)) return kNothing;
  const auto [known, is_new] = loads_.try_emplace({state, at, words});
  if (!is_new) return known->second;
  Registers registers = *states_[state];
  execute(at, registers);
  const uint64_t result = code_.field(at, kResult, 8);
  for (uint32_t word = 0; word < std::min<size_t>(code_.registers_moved(at), words.size()); word++) {
    if (words.at(word).way != Way::lost && result != kZeroRegister) registers[result + word] = words.at(word);
  }
  return known->second = keep(registers);
}

ValueFlow::Words ValueFlow::stored(State state, uint32_t at) const {
  Words words{};
  for (uint32_t word = 0; code_.is_store(at) && word < std::min<size_t>(code_.registers_moved(at), words.size());
       word++) {
    const auto found = states_[state]->find(code_.field(at, kSecond, 8) + word);
    if (found != states_[state]->end()) words.at(word) = found->second;
  }
  return words;
}

}  // namespace cudaguard
