#include "controlplane/log/replay.hpp"

#include <algorithm>

namespace sherd {

Replay::Replay(const std::map<LogId, LogFacts>& facts, LogIndex& index, std::map<LogId, RecoveredLog>& logs)
    : index_(index), logs_(logs) {
  for (const auto& [log, known] : facts) {
    index_.logs[log].adopt(known);
    logs_[log] = {.promised = known.promised,
                  .floor = known.floor,
                  .kept = known.kept,
                  .committed = known.floor,
                  .ids = ChosenIds(known.floor.slot)};
  }
}

void Replay::take_entry(LogId log, StoredEntry entry, RecordLocation location) {
  index_.logs[log].put(entry.header.slot(), location);
  hold(log, {std::move(entry)});
}

void Replay::take_damaged(LogId log, const EntryId& id) {
  index_.logs[log].put_damaged(id.slot);
  hold(log, {.entry = {.header = {.id = id}}, .damaged = true});
}

void Replay::hold(LogId log, Open open) {
  const Slot slot = open.entry.header.slot();
  if (slot <= index_.logs[log].committed()) return;
  std::map<Slot, Open>& held = open_[log];
  held.insert_or_assign(held.end(), slot, std::move(open));
}

std::optional<Slot> Replay::take_commit(LogId log, const Milestone& committed) {
  if (lost_) return std::nullopt;
  RecoveredLog& recovered = logs_[log];
  std::map<Slot, Open>& open = open_[log];
  auto end = open.begin();
  for (Slot slot = recovered.ids.last(); slot < committed.slot; ++end) {
    ++slot;
    if (end == open.end() || end->first != slot) return slot;
  }
  vouched_[log] = std::max(vouched_[log], committed.slot);
  if (end == open.begin()) return std::nullopt;
  for (auto held = open.begin(); held != end; held = open.erase(held)) recovered.ids.add(held->second.entry.header.id);
  recovered.committed = committed;
  index_.logs[log].commit(committed.slot);
  return std::nullopt;
}

void Replay::finish() {
  for (auto& [log, index] : index_.logs) {
    RecoveredLog& recovered = logs_[log];
    for (auto& [slot, open] : open_[log]) {
      if (!open.damaged) recovered.open.push_back(std::move(open.entry));
    }
    recovered.damaged = index.take_unreported(SIZE_MAX);
    std::erase_if(recovered.damaged, [&](Slot slot) { return slot > recovered.committed.slot; });
    if (!lost_) continue;
    LogFacts facts = index.facts();
    facts.jumped.push_back({vouched_[log], facts.floor.slot});
    index.adopt(facts);
  }
}

}  // namespace sherd
