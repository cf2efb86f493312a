#include "report/render.h"

#include <utility>

#include "report/stack_text.h"
#include "stack/origin.h"

namespace cudaguard {
namespace {

constexpr size_t kLabelWidth = 8;
constexpr size_t kFramesAtFault = 16;
constexpr size_t kFramesInHistory = 8;

class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  void headline(const Finding& finding) {
    const RuleInfo& rule = info(finding.rule);
    const char* colour = rule.severity == Severity::error ? kRed : kYellow;
    const std::string tag = text("{}[{}]", severity_name(rule.severity), rule.id);
    text_ += text("cudaguard: {}: {}\n", styled(colour, tag), styled(kBold, printable(finding.headline)));
  }

  void line(std::string_view label, std::string_view words) {
    if (!words.empty()) row(label, printable(words));
  }

  void stack(std::string_view label, const Stack* stack, size_t most_frames) {
    const std::vector<StackLine> lines = stack_lines(call_path(stack).frames, most_frames);
    if (!lines.empty() && label.size() >= kLabelWidth) text_ += text("  {}\n", styled(kCyan, std::exchange(label, "")));
    for (const StackLine& frame : lines)
      row(std::exchange(label, ""), styled(frame.is_users ? kBold : kDim, frame.text));
    if (!lines.empty() && stack->python_of_backward_caller) {
      row("", styled(kDim, "(on an autograd thread; the outer Python frames show where backward was called)"));
    }
  }

  std::string take() { return std::move(text_); }

 private:
  static constexpr const char* kBold = "1";
  static constexpr const char* kDim = "2";
  static constexpr const char* kRed = "1;31";
  static constexpr const char* kGreen = "1;32";
  static constexpr const char* kYellow = "1;33";
  static constexpr const char* kCyan = "36";

  [[nodiscard]] std::string styled(const char* style, std::string_view words) const {
    return colour_ && !words.empty() ? text("\x1b[{}m{}\x1b[0m", style, words) : std::string(words);
  }

  void row(std::string_view label, std::string_view words) {
    const std::string padding(kLabelWidth - std::min(label.size(), kLabelWidth - 1), ' ');
    text_ += text("  {}{}{}\n", styled(label == "help" ? kGreen : kCyan, label), padding, words);
  }

  bool colour_;
  std::string text_;
};

}  // namespace

void prepare_symbols(const Finding& finding) {
  std::vector<const Stack*> stacks{finding.at};
  for (const Finding::Detail& detail : finding.details) stacks.push_back(detail.stack);
  prepare_symbols(stacks);
}

std::string render(const Finding& finding, bool colour) {
  Page page(colour);
  page.headline(finding);
  page.line("call", finding.call);
  page.line("device", finding.device);
  page.stack(finding.at_label, finding.at, kFramesAtFault);
  for (const Finding::Detail& detail : finding.details) {
    page.line(detail.label, detail.text);
    page.stack(detail.text.empty() ? detail.label : "", detail.stack, kFramesInHistory);
  }
  for (const std::string& help : finding.helps) page.line("help", help);
  return page.take();
}

}  // namespace cudaguard
