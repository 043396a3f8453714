// The durable log of one node, as a stage. It serves LogRings: it stores what is pushed, says how much of that is
// durable, and reads pages back. docs/disk-format.md describes what it writes.
//
// Whatever it has reported durable survives any crash. A failed write stops the node; a full disk only makes it wait.
// A damaged record makes its slot unknown, never empty.
#pragma once

#include <memory>

#include "base/randomness.hpp"
#include "base/stage.hpp"
#include "controlplane/log/block_device.hpp"
#include "protocol/log_messages.hpp"

namespace sherd {

struct LogSettings {
  /// The size of new segments, brought within 384 KiB to 256 MiB. An idle node has two. It may change between starts.
  size_t segment_bytes = 16 * MiB;
  /// How fast the scrub rereads the log. Zero turns it off.
  size_t scrub_bytes_per_second = 8 * MiB;
  /// Before each pass of the scrub, the first too: a start has just read everything.
  Duration scrub_pause = 300s;
};

class LogStore final : public Stage {
 public:
  /// Recovers the log, and blocks while it does. Throws Error, having changed nothing, if the folder is condemned,
  /// or has lost something and cannot say what.
  LogStore(BlockDevice& device, LogRings& rings, Randomness& randomness, LogSettings settings = {});
  ~LogStore() override;

  /// One log as found at start; empty if it was never written to. Call it once for each.
  RecoveredLog take_recovered(LogId log);

  /// Throws Error if a write fails, or once a condemnation is recorded. The store must not be used after that.
  bool poll(Instant now) override;
  Instant deadline() const override;

  /// For a clean shutdown: blocks until everything pushed so far is durable, commit records too. On a full disk it
  /// says in the log that some are not, and returns.
  void finish();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sherd
