#include "controlplane/log/log_reader.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "controlplane/log/page_reader.hpp"
#include "controlplane/log/recovery.hpp"

namespace sherd {
namespace {

Recovered read_folder(BlockDevice& device, const SectorChecksum& checksum) {
  std::optional<Root> root;
  try {
    root.emplace(device, checksum);
  } catch (const Error&) {
    return recover_what_is_left(device, checksum, nullptr);
  }
  Recovered recovered = recover_what_is_left(device, checksum, &*root);
  if (root->facts().condemned) recovered.accounted_for = false;
  return recovered;
}

}  // namespace

struct LogReader::Parts {
  explicit Parts(BlockDevice& block_device)
      : device(block_device),
        identity(read_identity(device)),
        checksum(identity.folder()),
        recovered(read_folder(device, checksum)),
        reader(device, checksum, recovered.index, rings) {}

  BlockDevice& device;
  FolderIdentity identity;
  SectorChecksum checksum;
  Recovered recovered;
  LogRings rings;
  PageReader reader;
};

LogReader::LogReader(BlockDevice& device) {
  device.drain();
  parts_ = std::make_unique<Parts>(device);
}

LogReader::~LogReader() = default;

const FolderIdentity& LogReader::identity() const { return parts_->identity; }

const RecoveredLog& LogReader::recovered(LogId log) {
  RecoveredLog& found = parts_->recovered.logs[log];
  found.progress = parts_->recovered.progress;
  return found;
}

Page LogReader::read(LogId log, Slot first, Slot last) {
  const Slot held = parts_->recovered.index.logs[log].next_held(first).value_or(first);
  parts_->rings.reads.push(LogRead{0, log, std::max(first, std::min(held, last)), last});
  for (;;) {
    if (parts_->reader.advance()) continue;
    std::optional<DiskOperation> operation = parts_->device.wait();
    if (!operation) break;
    parts_->reader.complete(std::move(*operation));
  }
  std::optional<LogReadResult> result = parts_->rings.pages.pop();
  SHERD_ASSERT(result.has_value());
  result->page.first = first;
  return std::move(result->page);
}

bool LogReader::trustworthy() const { return parts_->recovered.accounted_for; }

}  // namespace sherd
