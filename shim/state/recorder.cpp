#include "state/recorder.h"

#include <deque>
#include <map>

#include "gpu/driver.h"
#include "options/options.h"
#include "support/lifetime.h"
#include "support/peek.h"

namespace cudaguard {
namespace {

// Work may go on after its stream is destroyed.
constexpr size_t kMostDestroyed = 64;

struct StreamKey {
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  pthread_t thread = 0;

  auto operator<=>(const StreamKey&) const = default;
};

struct Registry {
  std::map<StreamKey, std::shared_ptr<StreamRecord>> streams;
  std::deque<std::pair<StreamKey, std::shared_ptr<StreamRecord>>> destroyed;
  std::map<CUcontext, std::shared_ptr<MarkerPage>> pages;

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [key, record] : streams) visit(key, record);
    for (const auto& [key, record] : destroyed) visit(key, record);
  }
};

std::atomic<unsigned> stream_generation{1};

struct RecentStreams {
  struct Entry {
    StreamKey key;
    unsigned generation = 0;
    std::shared_ptr<StreamRecord> record;
  };
  std::array<Entry, 31> entries;  // spares a launch the registry's lock
};

StreamKey key_of(CUstream stream) {
  return {stream, current_context(), stream == CU_STREAM_PER_THREAD ? pthread_self() : 0};
}

std::shared_ptr<MarkerPage> page_of(CUcontext context) {
  if (options().mode == Mode::light && options().hang_seconds == 0) return nullptr;
  // Rivals wait here, so that no page is pinned and then thrown away.
  struct Creation {};
  const Locked<Creation> one_at_a_time;
  {
    const Locked<Registry> registry;
    if (const auto known = registry->pages.find(context); known != registry->pages.end()) return known->second;
  }
  const auto page = std::make_shared<MarkerPage>();
  return Locked<Registry>()->pages[context] = page;
}

std::shared_ptr<StreamRecord> find(const StreamKey& key) {
  const Locked<Registry> registry;
  const auto known = registry->streams.find(key);
  return known != registry->streams.end() ? known->second : nullptr;
}

std::shared_ptr<StreamRecord> find_or_add(const StreamKey& key) {
  if (auto known = find(key)) return known;
  auto record = std::make_shared<StreamRecord>(key.stream, current_device(), page_of(key.context));
  return Locked<Registry>()->streams.emplace(key, std::move(record)).first->second;
}

}  // namespace

StreamRecord* stream_record(CUstream stream) {
  const StreamKey key = key_of(stream);
  if (key.context == nullptr) return nullptr;
  auto& entries = per_thread<RecentStreams>().entries;
  auto& entry = entries.at(address_of(stream) % entries.size());
  const unsigned generation = stream_generation.load(std::memory_order_acquire);
  if (entry.key != key || entry.generation != generation) entry = {key, generation, find_or_add(key)};
  return entry.record.get();
}

void record_stream_synchronized(CUstream stream, Time asked) {
  if (const auto record = find(key_of(stream))) record->record_synchronized(asked);
}

void record_context_synchronized(CUcontext context, Time asked) {
  Locked<Registry>()->for_each([&](const StreamKey& key, const auto& record) {
    if (key.context == context) record->record_synchronized(asked);
  });
}

void record_stream_destroyed(CUstream stream) {
  const Locked<Registry> registry;
  auto entry = registry->streams.lower_bound({stream});
  for (; entry != registry->streams.end() && entry->first.stream == stream; entry = registry->streams.erase(entry)) {
    registry->destroyed.emplace_back(*entry);
    if (registry->destroyed.size() > kMostDestroyed) registry->destroyed.pop_front();
    stream_generation++;
  }
}

void forget_streams_of(CUcontext context) {
  const auto in_context = [&](const auto& entry) { return entry.first.context == context; };
  const Locked<Registry> registry;
  std::erase_if(registry->streams, in_context);
  std::erase_if(registry->destroyed, in_context);
  registry->pages.erase(context);
  stream_generation++;
}

std::vector<std::shared_ptr<StreamRecord>> stream_records() {
  std::vector<std::shared_ptr<StreamRecord>> records;
  Locked<Registry>()->for_each([&](const StreamKey&, const auto& record) { records.push_back(record); });
  return records;
}

std::vector<StreamHistory> stream_histories(int device) {
  std::vector<StreamHistory> histories;
  for (const auto& record : stream_records()) {
    StreamHistory history = record->history();
    if (!history.work.empty() && (device < 0 || history.device == device)) histories.push_back(std::move(history));
  }
  return histories;
}

}  // namespace cudaguard
