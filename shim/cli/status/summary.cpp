#include "cli/status/summary.h"

#include <algorithm>
#include <set>

#include "record/shapes.h"
#include "stack/origin.h"
#include "support/elf_image.h"

namespace cudaguard::status {
namespace {

using namespace flight;

// As many as share one marker, and a copy or two behind them.
constexpr size_t kMostCurrent = 10;
constexpr size_t kMostQueued = 4;

// No file can be opened under it.
constexpr std::string_view kNowhere = "/dev/null/";

class Summariser {
 public:
  explicit Summariser(const Sighting& sighting) : record_(sighting.record), now_(sighting.now) {}

  WorkSummary work(const WorkEntry& entry) {
    WorkSummary summary{.kind = entry.kind,
                        .shape = shape_of(entry),
                        .launches = entry.launches,
                        .seconds = seconds_between(entry.queued_at, now_),
                        .frames = path(entry.stack).frames};
    if (entry.kind == WorkKind::launch) summary.symbol = record_.tables.kernel(entry.kernel);
    if (entry.kind == WorkKind::replay) summary.graph_kernels = entry.kernel;
    const auto other = std::ranges::find(record_.streams, entry.kernel, &StoredStream::number);
    if (entry.kind == WorkKind::stream_wait && other != record_.streams.end())
      summary.other_stream = other->slot.handle;
    return summary;
  }

  WorkList list(const std::vector<WorkEntry>& entries, size_t most) {
    WorkList list;
    for (const WorkEntry& entry : entries) {
      if (list.first.size() < most) list.first.push_back(work(entry));
      list.count += std::max<uint64_t>(entry.launches, 1);
    }
    return list;
  }

  ThreadSummary thread(const ThreadSlot& slot) {
    ThreadSummary summary{slot.thread, record_.tables.text(slot.call), record_.tables.text(slot.library_call),
                          seconds_between(slot.call != 0 ? slot.since : slot.in_library_since, now_)};
    if (slot.call == 0) return summary;
    const CallPath& from = path(slot.stack);
    summary.frames = from.frames;
    // A static runtime's function shows only in the symbols.
    if (!from.api.empty()) summary.call = from.api;
    summary.call.erase(0, summary.call.find_first_not_of('_'));
    return summary;
  }

  [[nodiscard]] const std::set<std::string>& missing_files() const { return missing_files_; }

 private:
  // Another build's symbols would name the wrong line.
  void hide_if_changed(LoadedObject& object) {
    const ElfImage file = ElfImage::of_file(object.path);
    if (file.machine() != EM_NONE && (object.build_id.empty() || file.build_id() == object.build_id)) return;
    missing_files_.emplace(base_name(object.path));
    object.path.insert(0, kNowhere);
  }

  const CallPath& path(uint32_t number) {
    const auto [known, is_new] = paths_.try_emplace(number);
    if (!is_new) return known->second;
    StoredStack stored = record_.tables.stack(number);
    for (LoadedObject& object : stored.objects) hide_if_changed(object);
    std::vector<PythonFrame> frames;
    std::vector<const PythonFrame*> python;
    frames.reserve(stored.python.size());
    for (const StoredFrame& frame : stored.python)
      python.push_back(&frames.emplace_back(frame.file, frame.function, frame.line, frame.called_from_native));
    std::vector<Frame> all = frames_of({stored.native, python}, stored.objects);
    // Python's lines say more than frames with no name.
    if (!python.empty()) std::erase_if(all, [](const Frame& frame) { return frame.object.starts_with(kNowhere); });
    for (Frame& frame : all) frame.object.erase(0, frame.object.starts_with(kNowhere) ? kNowhere.size() : 0);
    return known->second = split_at_cuda(std::move(all));
  }

  const StoredRecord& record_;
  Instant now_;
  std::map<uint32_t, CallPath> paths_;
  std::set<std::string> missing_files_;
};

std::vector<std::string> gaps_in(const Sighting& sighting) {
  const StoredRecord& record = sighting.record;
  std::vector<std::string> notes;
  for (const auto& [lack, note] :
       {std::pair{Lack::streams, "the record had no room for the work or the markers of some streams"},
        {Lack::threads, "the record had no room for some threads"},
        {Lack::tables, "the record had no room for more stacks and names"},
        {Lack::disk, "the disk did not take all of the record, so parts are old or missing"}}) {
    if ((record.header.lacks & static_cast<uint32_t>(lack)) != 0) notes.emplace_back(note);
  }
  uint64_t unreadable = 0;
  for (const StoredStream& stream : record.streams) unreadable += stream.unreadable;
  if (unreadable != 0) {
    notes.push_back(text("{} left out: {}", counted(unreadable, "entry is", "entries are"),
                         sighting.life == Life::alive ? "the process wrote on while they were read"
                                                      : "the record is torn or damaged there"));
  }
  if (record.tables.is_damaged())
    notes.emplace_back("the record's tables are damaged, so some names and lines are missing");
  return notes;
}

}  // namespace

Summary summary_of(const Sighting& sighting) {
  const StoredRecord& record = sighting.record;
  Summary summary{.header = record.header,
                  .life = sighting.life,
                  .pid = sighting.pid,
                  .file = sighting.file,
                  .notes = gaps_in(sighting)};
  Summariser summariser(sighting);
  std::optional<WorkEntry> last;
  for (StreamActivity& activity : activity_in(record, sighting.now)) {
    const StoredStream& stream = *activity.stream;
    if (stream.latest && (!last || stream.latest->sequence > last->sequence)) last = stream.latest;
    if (activity.progress == Progress::idle) {
      summary.idle_streams++;
      continue;
    }
    // With no markers, the latest work says most.
    if (activity.progress == Progress::unknown) std::ranges::reverse(activity.current);
    summary.streams.push_back(
        {stream.slot.handle, stream.slot.device, activity.progress,
         summariser.list(activity.current, activity.progress == Progress::unknown ? kMostQueued : kMostCurrent),
         summariser.list(activity.queued, kMostQueued)});
  }
  for (const ThreadSlot& thread : record.threads) summary.threads.push_back(summariser.thread(thread));
  if (last) summary.last_work = summariser.work(*last);
  if (const auto& missing = summariser.missing_files(); !missing.empty()) {
    summary.notes.push_back(text("these files are not here, or have been rebuilt, so their frames have no names: {}",
                                 shortened(join({missing.begin(), missing.end()}, ", "), 200)));
  }
  return summary;
}

}  // namespace cudaguard::status
