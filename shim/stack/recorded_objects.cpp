#include "stack/recorded_objects.h"

#include <map>
#include <utility>

#include "record/tables.h"
#include "support/dynamic_tables.h"
#include "support/files.h"
#include "support/lifetime.h"
#include "support/loaded_objects.h"

namespace cudaguard {
namespace {

struct RecordedObject {
  uintptr_t end;
  std::string path;
};

struct RecordedObjects {
  uint64_t loads = 0;
  std::map<uintptr_t, RecordedObject> by_start;
};

}  // namespace

void record_loaded_objects() {
  const uint64_t loads = loads_so_far();
  if (Locked<RecordedObjects>()->loads == loads) return;
  const std::vector<LoadedObject> objects = loaded_objects_with_build_ids();
  const Locked<RecordedObjects> recorded;
  recorded->loads = loads;
  std::map<uintptr_t, RecordedObject> before = std::exchange(recorded->by_start, {});
  for (const LoadedObject& object : objects) {
    if (object.segments.empty()) continue;
    const uintptr_t end = object.segments.back().end;
    if (auto known = before.extract(object.begin());
        known && known.mapped().path == object.path && known.mapped().end == end) {
      recorded->by_start.insert(std::move(known));
      continue;
    }
    recorded->by_start[object.begin()] = {end, object.path};
    flight::add_row(flight::TableKind::object,
                    flight::ObjectRow{object.begin(), end, object.bias, flight::add_text(absolute_path(object.path)),
                                      flight::add_text(object.build_id)});
  }
}

}  // namespace cudaguard
