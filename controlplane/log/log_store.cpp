#include "controlplane/log/log_store.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "controlplane/log/appender.hpp"
#include "controlplane/log/data_folder.hpp"
#include "controlplane/log/disk_user.hpp"
#include "controlplane/log/page_reader.hpp"
#include "controlplane/log/recovery.hpp"
#include "controlplane/log/scrubber.hpp"

namespace sherd {
namespace {

constexpr size_t most_reason_bytes = 1 * KiB;

void refuse_if_condemned(const BlockDevice& device, const Root& root) {
  const std::optional<std::string>& reason = root.facts().condemned;
  if (!reason) return;
  throw Error("{} is condemned: {}. This node must never vote again; `sherd member replace` makes a new one",
              device.location(), *reason);
}

Recovered recover_unless_condemned(BlockDevice& device, const SectorChecksum& checksum, const Root& root) {
  refuse_if_condemned(device, root);
  return recover(device, checksum, root);
}

uint32_t segment_bytes_of(const LogSettings& settings) {
  return static_cast<uint32_t>(
      round_up_to_block(std::clamp(settings.segment_bytes, least_segment_bytes, greatest_segment_bytes)));
}

/// `blocks` is in order.
void write_zeros(BlockDevice& device, const std::vector<LogPosition>& blocks) {
  for (auto block = blocks.begin(); block != blocks.end();) {
    const LogPosition begin = *block;
    size_t bytes = 0;
    for (; block != blocks.end() && *block == begin + bytes && bytes < greatest_batch_bytes; ++block) {
      bytes += block_bytes;
    }
    device.perform(DiskOperation::write(segment_name(begin.segment), begin.offset, BlockBuffer::zeros(bytes)));
  }
}

}  // namespace

struct LogStore::Parts {
  Parts(BlockDevice& block_device, LogRings& log_rings, const LogSettings& settings)
      : device(block_device),
        rings(log_rings),
        identity(read_identity(device)),
        checksum(identity.folder()),
        root(device, checksum),
        recovered(recover_unless_condemned(device, checksum, root)),
        compactor(device, root, recovered.index, segment_bytes_of(settings), recovered.freed),
        supply(device, root, compactor, segment_bytes_of(settings), recovered.last.end),
        appender(device, checksum, root, supply, recovered, rings),
        reader(device, checksum, recovered.index, rings),
        scrubber(device, identity, root, recovered.index, settings.scrub_bytes_per_second, settings.scrub_pause) {}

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
      case disk_user::compactor:
        return compactor.complete(operation);
      case disk_user::scrubber:
        return scrubber.complete(std::move(operation));
    }
  }

  /// Once condemned, the log does nothing but record that.
  bool condemned() {
    if (root.facts().condemned) return true;
    const std::optional<Condemnation> condemnation = rings.condemnations.pop();
    if (!condemnation) return false;
    root.facts().condemned = condemnation->reason.substr(0, most_reason_bytes);
    condemned_in = root.save();
    return true;
  }

  bool advance_writes(Instant now) {
    bool worked = false;
    if (!condemned()) {
      worked |= appender.advance(now);
      worked |= compactor.advance(supply.first_busy(), now);
      worked |= supply.advance(now);
    } else if (root.durable(condemned_in)) {
      refuse_if_condemned(device, root);
    }
    return root.advance() || worked;
  }

  bool report_damage() {
    bool worked = false;
    for (auto& [log, index] : recovered.index.logs) {
      if (!index.has_unreported() || rings.damage.full()) continue;
      rings.damage.push(LogDamage{log, index.take_unreported(limits::page_slots)});
      worked = true;
    }
    return worked;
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
  LogRings& rings;
  FolderIdentity identity;
  SectorChecksum checksum;
  Root root;
  /// Its index is the live one.
  Recovered recovered;
  Compactor compactor;
  SegmentSupply supply;
  Appender appender;
  PageReader reader;
  Scrubber scrubber;
  Root::Revision condemned_in = 0;
  Instant last_poll;
};

LogStore::LogStore(BlockDevice& device, LogRings& rings, Randomness& randomness, LogSettings settings) {
  device.drain();
  parts_ = std::make_unique<Parts>(device, rings, settings);
  parts_->root.facts().reached = parts_->recovered.last;
  parts_->root.begin_run(randomness);
  // Only now is it certain that neither copy of the root lists them.
  for (const std::string& file : parts_->recovered.unlisted) device.remove(file);
  // And only now would what a crash leaves of these be known for the remains of an earlier run.
  write_zeros(device, std::exchange(parts_->recovered.stray_blocks, {}));
  restore_identity(device, parts_->identity);
}

LogStore::~LogStore() = default;

RecoveredLog LogStore::take_recovered(LogId log) {
  RecoveredLog found = std::exchange(parts_->recovered.logs[log], {});
  found.progress = parts_->recovered.progress;
  return found;
}

bool LogStore::poll(Instant now) {
  parts_->last_poll = now;
  bool worked = false;
  while (std::optional<DiskOperation> operation = parts_->device.poll()) {
    parts_->complete(std::move(*operation));
    worked = true;
  }
  worked |= parts_->advance_writes(now);
  if (parts_->root.facts().condemned) return worked;
  worked |= parts_->scrubber.advance(now);
  worked |= parts_->reader.advance();
  return parts_->report_damage() || worked;
}

Instant LogStore::deadline() const {
  if (parts_->root.facts().condemned) return never;
  return std::min({parts_->appender.deadline(), parts_->supply.deadline(), parts_->scrubber.deadline(),
                   parts_->compactor.deadline()});
}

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
