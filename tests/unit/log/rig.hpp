// A log on a simulated disk, with the means to drive it by hand.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/descriptor.hpp"
#include "controlplane/log/data_folder.hpp"
#include "controlplane/log/log_store.hpp"
#include "controlplane/log/segment.hpp"
#include "tests/sim/disk/sim_disk.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::test {

FolderIdentity sample_identity(uint8_t folder = 1);
Ballot ballot(uint32_t round);
/// Its share is different for every slot and round.
StoredEntry entry(uint64_t slot, uint32_t round = 1, size_t share_bytes = 100);
CommitRecord commit(uint64_t slot, uint32_t round = 1);
FloorRecord floor_at(uint64_t slot, bool drop_earlier);
/// Leaves out `chosen`, which a page may set.
bool same(const StoredEntry& one, const StoredEntry& other);
std::vector<uint64_t> slots_of(const std::vector<StoredEntry>& entries);
/// The text of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// Collects what goes to stderr while it lives.
class CapturedLog {
 public:
  CapturedLog();
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog();

  size_t count(std::string_view text) const;

 private:
  Descriptor file_;
  Descriptor saved_;
};

struct Rig {
  /// Formats the disk and starts the log.
  explicit Rig(uint64_t seed = 1, size_t segment_bytes = least_segment_bytes);

  /// Crashes, unless already stopped.
  void stop();
  void restart();
  void push(LogRecord record, LogId log = sealed_log);
  bool step();
  /// Polls until there is nothing to do at this instant.
  void settle();
  /// Pushes a record and gives it a batch of its own.
  void write(LogRecord record, LogId log = sealed_log);
  Page read(uint64_t first, uint64_t last = UINT64_MAX, LogId log = sealed_log);
  /// Page by page. Asserts that none is unknown.
  std::vector<StoredEntry> read_all(LogId log = sealed_log);

  sim::SeededRandomness randomness;
  sim::SimDisk disk{randomness};
  LogSettings settings;
  std::unique_ptr<LogRings> rings;
  std::unique_ptr<LogStore> store;
  Instant now;
  /// Reported since the last start.
  uint64_t durable = 0;
  LogDurable reported;
  std::vector<uint64_t> damage;
};

}  // namespace sherd::test
