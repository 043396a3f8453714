#include "controlplane/log/summary.hpp"

#include <algorithm>

namespace sherd {

void Summary::add(LogId log, const EntryId& id) {
  ++entries;
  if (!spans.empty()) {
    SlotSpan& last = spans.back();
    if (last.log == log && last.first + last.count == id.slot && last.origin == id.origin) {
      ++last.count;
      return;
    }
  }
  spans.push_back({log, id.slot, 1, id.origin});
}

uint64_t Summary::own_entries() const {
  uint64_t count = 0;
  for (const SlotSpan& span : spans) count += span.count;
  return count;
}

bool Summary::well_formed() const {
  const auto names_slots = [](const SlotSpan& span) {
    return span.count != 0 && span.first != Slot{} && span.first < greatest_slot;
  };
  return end.offset % block_bytes == 0 && std::ranges::all_of(spans, names_slots) &&
         own_entries() <= std::min<uint64_t>(most_batch_records, entries);
}

}  // namespace sherd
