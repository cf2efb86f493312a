#include "stack/operators.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "frameworks/inductor.h"
#include "stack/folding.h"
#include "stack/names.h"
#include "stack/origin.h"
#include "support/lifetime.h"
#include "support/text.h"

namespace cudaguard {
namespace {

struct KnownOperations : std::map<const Stack*, std::optional<Operation>> {};

// "NllLossBackward0" comes from nll_loss, and "AvgPool2DBackward0" from avg_pool2d.
std::string forward_name(std::string_view node) {
  std::string name;
  for (const char letter : node.substr(0, node.find("Backward"))) {
    const bool ends_dimensions = letter == 'D' && !name.empty() && std::isdigit(name.back()) != 0;
    if (std::isupper(letter) != 0 && !name.empty() && !ends_dimensions) name += '_';
    name += static_cast<char>(std::tolower(letter));
  }
  return name;
}

std::string_view class_of(std::string_view function, std::string_view space, std::string_view member) {
  if (!function.starts_with(space) || !function.ends_with(member)) return {};
  return function.substr(space.size(), function.size() - space.size() - member.size());
}

// The outermost is the one that the user called.
std::optional<Operation> eager_operation(const std::vector<Frame>& frames) {
  std::optional<Operation> found;
  for (const Frame& frame : frames) {
    if (frame.object.empty() || is_users(frame)) break;
    if (!contains_any(frame.symbol, "4_ops|9generated")) continue;
    const std::string function = parse_symbol(frame.symbol).name;
    if (const std::string_view name = class_of(function, "at::_ops::", "::call"); !name.empty())
      found = {without_overload(name), text("`{}`", without_overload(name))};
    if (const std::string_view node = class_of(function, "torch::autograd::generated::", "::apply"); !node.empty())
      return Operation{std::string(node), text("the backward of `{}` ({})", forward_name(node), node)};
  }
  return found;
}

std::optional<CompiledCall> compiled_call_in(const std::vector<Frame>& frames) {
  const auto wrapper = std::ranges::find_if(frames, is_inductor_file, &Frame::file);
  if (wrapper == frames.end()) return std::nullopt;
  const bool is_in_users_code = std::any_of(frames.begin(), wrapper, is_users);
  return is_in_users_code ? std::nullopt : compiled_call_at(wrapper->file, wrapper->line);
}

Operation compiled_operation(std::vector<std::string> names, bool is_backward, const std::vector<CompiledNode>& nodes) {
  constexpr size_t kMostNamed = 3;
  Operation operation{join(names, ", "), ""};
  const size_t more = names.size() - std::min(names.size(), kMostNamed);
  names.resize(names.size() - more);
  operation.words = text("the compiled {}`{}`{}", is_backward ? "backward's " : "", join(names, "`, `"),
                         more != 0 ? text(" and {} more", more) : "");
  for (auto node = nodes.begin(); node != nodes.end(); ++node) {
    if (std::none_of(nodes.begin(), node, [&](const CompiledNode& earlier) { return earlier.has_line_of(*node); }))
      operation.lines.push_back({node->function, node->file, node->line, "", 0});
  }
  // Lines that are not all known would mislead.
  if (std::ranges::count(operation.lines, 0, &Frame::line) != 0) operation.lines.clear();
  return operation;
}

}  // namespace

std::string without_overload(std::string_view name) {
  constexpr std::array kOverloads{"_out",    "_int",     "_self",   "_other",      "_dim",
                                  "_dtype",  "_layout",  "_device", "_src",        "_value",
                                  "_vec",    "_step",    "_start",  "_correction", "_generator",
                                  "_stable", "_default", "_from",   "_grad_input", "_memory_format"};
  for (size_t at = 1; at + 1 < name.size(); at++) {
    if (name[at] == '_' && std::isupper(name[at + 1]) != 0) name = name.substr(0, at);
  }
  for (size_t before = 0; std::exchange(before, name.size()) != name.size();) {
    for (const std::string_view overload : kOverloads) {
      if (name.size() > overload.size() && name.ends_with(overload)) name.remove_suffix(overload.size());
    }
  }
  return std::string(name);
}

std::optional<Operation> operation_in(const std::vector<Frame>& frames) {
  if (const auto call = compiled_call_in(frames)) {
    // The user's own Triton kernels are run from there too.
    if (!call->kernel.empty() && is_users_kernel(call->kernel, "")) return std::nullopt;
    return compiled_operation(call->operators, call->is_backward, call->nodes);
  }
  return eager_operation(frames);
}

std::optional<Operation> operation_at(const Stack* stack) {
  if (stack == nullptr) return std::nullopt;
  if (const Locked<KnownOperations> known; known->contains(stack)) return known->at(stack);
  const std::optional<Operation> operation = operation_in(call_path(stack).frames);
  return (*Locked<KnownOperations>())[stack] = operation;
}

std::optional<Operation> operation_behind_assert(const Stack* launch, const std::string& file, int line) {
  const auto call = is_inductor_file(file) ? compiled_call_in(call_path(launch).frames) : std::nullopt;
  const std::vector<CompiledNode> nodes = call ? nodes_behind_assert(*call, file, line) : std::vector<CompiledNode>();
  std::vector<std::string> names;
  for (const CompiledNode& node : nodes) {
    if (std::ranges::count(names, node.operator_name) == 0) names.push_back(node.operator_name);
  }
  return !nodes.empty() ? std::optional(compiled_operation(names, call->is_backward, nodes)) : std::nullopt;
}

}  // namespace cudaguard
