#include "controlplane/log/log_store.hpp"

#include "base/log.hpp"
#include "controlplane/log/appender.hpp"
#include "controlplane/log/data_folder.hpp"
#include "controlplane/log/disk_user.hpp"
#include "controlplane/log/page_reader.hpp"
#include "controlplane/log/recovery.hpp"

namespace sherd {

struct LogStore::Parts {
  Parts(BlockDevice& block_device, LogRings& rings, const LogSettings& settings)
      : device(block_device),
        checksum(read_identity(device).folder()),
        root(device, checksum),
        recovered(recover(device, checksum, root)),
        supply(device, root, settings.segment_bytes, recovered.last.end),
        appender(device, checksum, root, supply, recovered.index, rings, recovered.last),
        reader(device, checksum, recovered.index, rings) {}

  void complete(DiskOperation operation) {
    switch (static_cast<disk_user::Tag>(operation.tag)) {
      case disk_user::appender:
        return appender.complete(std::move(operation));
      case disk_user::root:
        return root.complete(std::move(operation));
      case disk_user::segment_supply:
        return supply.complete(std::move(operation));
      case disk_user::page_reader:
        return reader.complete(std::move(operation));
    }
  }

  bool advance_writes(Instant now) {
    bool worked = appender.advance(now);
    worked |= supply.advance(now);
    return root.advance() || worked;
  }

  /// Writes until nothing more can be done without time passing.
  void settle(Instant now) {
    for (;;) {
      if (advance_writes(now)) continue;
      std::optional<DiskOperation> operation = device.wait();
      if (!operation) return;
      complete(std::move(*operation));
    }
  }

  BlockDevice& device;
  SectorChecksum checksum;
  Root root;
  /// Its index is the live one.
  Recovered recovered;
  SegmentSupply supply;
  Appender appender;
  PageReader reader;
  Instant last_poll;
};

LogStore::LogStore(BlockDevice& device, LogRings& rings, Randomness& randomness, LogSettings settings) {
  // An earlier store on this device may have left operations behind.
  while (device.wait()) {
  }
  parts_ = std::make_unique<Parts>(device, rings, settings);
  parts_->root.facts().reached = parts_->recovered.last.end;
  parts_->root.begin_run(randomness);
  // Only now is it certain that neither copy of the root lists them.
  for (const std::string& file : parts_->recovered.unlisted) device.remove(file);
}

LogStore::~LogStore() = default;

RecoveredLog LogStore::take_recovered(LogId log) { return std::exchange(parts_->recovered.logs[log], {}); }

bool LogStore::poll(Instant now) {
  parts_->last_poll = now;
  bool worked = false;
  while (std::optional<DiskOperation> operation = parts_->device.poll()) {
    parts_->complete(std::move(*operation));
    worked = true;
  }
  worked |= parts_->advance_writes(now);
  return parts_->reader.advance() || worked;
}

Instant LogStore::deadline() const { return std::min(parts_->appender.deadline(), parts_->supply.deadline()); }

void LogStore::finish() {
  parts_->settle(parts_->last_poll);
  // What is left waits for a timer: commit records, and another try at a segment.
  parts_->settle(parts_->last_poll + 1s);
  if (!parts_->appender.drained()) {
    log::warning("{} has no room for the last records; none of them was acknowledged", parts_->device.location());
  }
  // With the log's end in the root, even the loss of its last write will be noticed.
  parts_->root.save();
  parts_->settle(parts_->last_poll);
}

}  // namespace sherd
