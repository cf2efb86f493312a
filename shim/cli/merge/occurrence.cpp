#include "cli/merge/occurrence.h"

#include <rapidjson/reader.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "support/text.h"

namespace cudaguard::merge {
namespace {

// It builds no tree, and this reader is several times as fast as the one that the rest uses.
// NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
class Skimmer : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Skimmer> {
 public:
  std::optional<Occurrence> take() {
    if (!is_object_) return std::nullopt;
    // With no stack, the words must tell findings apart.
    if (frames_.empty())
      std::erase_if(frames_ = message_,
                    [](char letter) { return std::isxdigit(static_cast<unsigned char>(letter)) != 0; });
    found_.identity = found_.rule + '\n' + kernel_ + '\n' + frames_;
    return std::move(found_);
  }

  bool Key(const char* name, size_t length, bool /*is_temporary*/) {
    if (depth_ == 1) field_ = {name, length};
    if (in_frame()) frame_field_ = {name, length};
    return true;
  }

  bool String(const char* letters, size_t length, bool /*is_temporary*/) {
    const std::string_view value(letters, length);
    if (in_frame() && (frame_field_ == "file" || frame_field_ == "object"))
      (frame_field_ == "file" ? line_ : offset_).insert(0, base_name(value));
    if (std::string* into = depth_ == 1 ? text_field() : nullptr) {
      *into = value;
    } else if (const auto number = depth_ == 1 ? whole_number(value) : std::nullopt) {
      Int64(*number);
    }
    return true;
  }

  bool Int64(int64_t value) {
    if (in_frame() && (frame_field_ == "line" || frame_field_ == "offset"))
      (frame_field_ == "line" ? line_ : offset_) += ':' + std::to_string(value);
    if (depth_ != 1) return true;
    if (field_ == "schema") found_.schema = value;
    if (field_ == "pid") found_.reporter.pid = value;
    if (field_ == "rank" && value >= 0) found_.reporter.rank = value;
    if (field_ == "local_rank") found_.reporter.local_rank = value;
    return take_time(static_cast<double>(value));
  }

  bool Int(int value) { return Int64(value); }
  bool Uint(unsigned value) { return Int64(value); }
  bool Uint64(uint64_t value) { return Int64(static_cast<int64_t>(value)); }

  // pandas writes a column of ranks with a null in it as floats.
  bool Double(double value) {
    const bool is_whole = std::abs(value) < kFarFuture && value == std::trunc(value);
    return is_whole ? Int64(static_cast<int64_t>(value)) : take_time(value);
  }

  bool StartObject() {
    is_object_ = is_object_ || depth_ == 0;
    return ++depth_ < kDeepest;
  }

  bool EndObject(size_t /*size*/) {
    if (in_frame()) {
      frames_.append(line_.empty() ? offset_ : line_) += ' ';
      line_.clear();
      offset_.clear();
    }
    return depth_-- > 0;
  }

  bool StartArray() { return ++depth_ < kDeepest; }
  bool EndArray(size_t /*size*/) { return depth_-- > 0; }

 private:
  static constexpr int kDeepest = 32;
  static constexpr double kFarFuture = 1e11;

  bool take_time(double value) {
    if (depth_ == 1 && field_ == "time") found_.time = std::clamp(value, 0.0, kFarFuture);
    return true;
  }

  [[nodiscard]] bool in_frame() const { return depth_ == 3 && field_ == "stack"; }

  std::string* text_field() {
    const std::array<std::pair<std::string_view, std::string*>, 10> fields{{{"rule", &found_.rule},
                                                                            {"severity", &found_.severity},
                                                                            {"follows", &found_.follows},
                                                                            {"test", &found_.test},
                                                                            {"gpu_uuid", &found_.gpu_uuid},
                                                                            {"host", &found_.reporter.host},
                                                                            {"program", &found_.reporter.program},
                                                                            {"job", &found_.reporter.job},
                                                                            {"kernel", &kernel_},
                                                                            {"message", &message_}}};
    const auto* found = std::ranges::find(fields, field_, &std::pair<std::string_view, std::string*>::first);
    return found != fields.end() ? found->second : nullptr;
  }

  Occurrence found_;
  int depth_ = 0;
  bool is_object_ = false;
  std::string_view field_;  // the line is parsed in place, so these stay good
  std::string_view frame_field_;
  std::string kernel_;
  std::string message_;
  std::string line_;
  std::string offset_;
  std::string frames_;
};
// NOLINTEND(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

}  // namespace

std::optional<Occurrence> occurrence_in(std::string_view line) {
  using namespace rapidjson;
  if (contains(line, {"\0", 1})) return std::nullopt;
  // The reader checks a character's later bytes even after one was the end.
  std::string copy = std::string(without_byte_order_mark(line)).append(3, '\0');
  InsituStringStream stream(copy.data());
  Skimmer skimmer;
  // Checking the encoding takes a third of the time.
  const bool is_ascii = std::reduce(line.begin(), line.end(), 0, std::bit_or()) >= 0;
  const ParseResult result = is_ascii ? Reader().Parse<kParseInsituFlag>(stream, skimmer)
                                      : Reader().Parse<kParseInsituFlag | kParseValidateEncodingFlag>(stream, skimmer);
  return result.IsError() ? std::nullopt : skimmer.take();
}

}  // namespace cudaguard::merge
