#include "cli/line_rate/diskless_log.hpp"

namespace sherd::line_rate {

bool DisklessLog::poll() {
  bool worked = false;
  while (std::optional<LogWrite> write = rings_.writes.pop()) {
    worked = true;
    if (!std::holds_alternative<CommitRecord>(write->record)) ++writes_;
    if (auto* entry = std::get_if<StoredEntry>(&write->record)) take(std::move(*entry));
  }
  if (writes_ != reported_writes_ && rings_.durable.try_push(LogDurable{.writes = writes_, .progress = writes_})) {
    reported_writes_ = writes_;
    worked = true;
  }
  return worked;
}

void DisklessLog::take(StoredEntry entry) {
  ++holding_.entries;
  holding_.share_bytes += entry.share.bytes.size();
  const Slot slot = entry.header.slot();
  if (entry.header.secret_bytes == 0 || slot.value % spacing_ != 0) return;
  samples_.insert_or_assign(slot, std::move(entry));
  while (samples_.size() > most_samples) {
    spacing_ *= 2;
    std::erase_if(samples_, [&](const auto& sample) { return sample.first.value % spacing_ != 0; });
  }
}

}  // namespace sherd::line_rate
