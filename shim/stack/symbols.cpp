#include "stack/symbols.h"

#include <algorithm>
#include <map>
#include <set>

#include "stack/julia_frames.h"
#include "support/helper_process.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace cudaguard {
namespace {

using Place = std::pair<std::string, uintptr_t>;  // a file, and an address in it

struct SymbolCache {
  std::map<Place, std::vector<Frame>> frames;
};

Place place_of(std::span<const LoadedObject> objects, uintptr_t address) {
  const LoadedObject* object = find_object(objects, address);
  return object != nullptr ? Place{object->path, address - object->bias} : Place{"?", address};
}

// A return address belongs to the line after the call.
std::vector<Place> call_sites(std::span<const LoadedObject> objects, const Stack& stack) {
  std::vector<Place> places;
  for (const uintptr_t address : stack.native) places.push_back(place_of(objects, address - 1));
  return places;
}

bool look_up_in_julia(std::span<const LoadedObject> objects, const Place& place) {
  const auto object = std::ranges::find(objects, place.first, &LoadedObject::path);
  const uintptr_t address = place.second + (object != objects.end() ? object->bias : 0);
  std::vector<Frame> frames;
  for (const JuliaCall& call : julia_calls_at(address, place.first))
    frames.push_back({call.function, call.file, call.line, place.first, place.second});
  if (frames.empty()) return false;
  Locked<SymbolCache>()->frames.emplace(place, std::move(frames));
  return true;
}

void look_up(std::span<const LoadedObject> objects, std::set<Place> places) {
  std::erase_if(places, [](const Place& place) { return Locked<SymbolCache>()->frames.contains(place); });
  std::erase_if(places, [&](const Place& place) { return look_up_in_julia(objects, place); });
  if (places.empty()) return;
  std::vector<std::string> request;
  for (const auto& [object, offset] : places) request.insert(request.end(), {object, std::to_string(offset)});
  const std::vector<std::string> reply = ask_helper("symbols", request);

  // For each place: a count, then that many of (symbol, file, line).
  size_t at = 0;
  for (const Place& place : places) {
    std::vector<Frame> frames;
    int64_t count = at < reply.size() ? whole_number(reply[at++]).value_or(0) : 0;
    for (; count > 0 && at + 3 <= reply.size(); count--, at += 3) {
      const auto line = static_cast<int>(whole_number(reply[at + 2]).value_or(0));
      frames.push_back({reply[at], reply[at + 1], line, place.first, place.second});
    }
    if (frames.empty()) frames.push_back({"", "", 0, place.first, place.second});
    Locked<SymbolCache>()->frames.emplace(place, std::move(frames));
  }
}

void drop_julia_plumbing(std::vector<Frame>& frames) {
  const auto is_runtime = [](const Frame& frame) { return is_julia_runtime(frame.object, frame.symbol); };
  const auto is_start_up = [](const Frame& frame) {
    return is_julia_base(frame.file) || starts_with_any(base_name(frame.object), "libc.so|libpthread");
  };
  if (std::erase_if(frames, is_runtime) == 0) return;
  while (!frames.empty() && is_start_up(frames.back())) frames.pop_back();
}

std::vector<Frame> native_frames(const Stack& stack, std::span<const LoadedObject> objects) {
  const std::vector<Place> places = call_sites(objects, stack);
  look_up(objects, {places.begin(), places.end()});
  std::vector<Frame> frames;
  const Locked<SymbolCache> cache;
  for (const Place& place : places) {
    const std::vector<Frame>& found = cache->frames.at(place);
    frames.insert(frames.end(), found.begin(), found.end());
  }
  drop_julia_plumbing(frames);
  return frames;
}

bool is_interpreter(const Frame& frame) { return starts_with_any(base_name(frame.object), "python|libpython"); }

}  // namespace

void prepare_symbols(const std::vector<const Stack*>& stacks) {
  const std::vector<LoadedObject> objects = loaded_objects();
  std::set<Place> places;
  for (const Stack* stack : stacks) {
    if (stack == nullptr) continue;
    for (Place& place : call_sites(objects, *stack)) places.insert(std::move(place));
  }
  look_up(objects, std::move(places));
}

std::vector<Frame> frames_of(const Stack* stack) {
  return stack != nullptr ? frames_of(*stack, loaded_objects()) : std::vector<Frame>();
}

std::vector<Frame> frames_of(const Stack& stack, std::span<const LoadedObject> objects) {
  std::vector<Frame> merged;
  auto python = stack.python.begin();
  const auto take_one_run = [&] {
    for (bool ended = false; !ended && python != stack.python.end(); ++python) {
      const PythonFrame& frame = **python;
      merged.push_back({std::string(frame.function), std::string(frame.file), frame.line, "", 0});
      ended = frame.called_from_native;
    }
  };
  for (Frame& frame : native_frames(stack, objects)) {
    if (stack.python.empty() || !is_interpreter(frame)) {
      merged.push_back(std::move(frame));
    } else if (frame.symbol.starts_with("_PyEval_EvalFrameDefault")) {
      take_one_run();
    }
  }
  while (python != stack.python.end()) take_one_run();
  return merged;
}

std::string symbol_at(uintptr_t address) {
  const std::vector<LoadedObject> objects = loaded_objects();
  const Place place = place_of(objects, address);
  look_up(objects, {place});
  return Locked<SymbolCache>()->frames.at(place).back().symbol;
}

}  // namespace cudaguard
