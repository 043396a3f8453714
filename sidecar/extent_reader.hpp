// Reads extents back from the voters' disks, for clients and for snapshots. Nobody waits here: whoever does not find an
// extent asks for it, and looks again after a poll that says so.
//
// What has been read is kept only until it is a second old, or until 32 MiB more have come.
#pragma once

#include <deque>
#include <list>
#include <map>

#include "base/clock.hpp"
#include "protocol/sidecar_messages.hpp"
#include "sidecar/state/extents.hpp"

namespace sherd::sidecar {

class ExtentReader {
 public:
  /// How much is worth asking for at once.
  static constexpr size_t read_ahead_bytes = 6 * MiB;
  static constexpr size_t read_ahead_extents = 4096;

  ExtentReader(const Extents& extents, SidecarRings& rings) : extents_(extents), rings_(rings) {}

  /// Null unless it has been read.
  const Bytes* find(ExtentId id) const;
  /// Starts on as many as it has room for, first come first. One that is not committed yet is asked for in vain.
  void ask(std::span<const ExtentId> ids);
  bool is_under_way(ExtentId id) const { return under_way_.contains(id); }

  /// True if those who asked should look again, and ask again for what is still missing.
  bool poll(Instant now);
  Instant deadline() const;
  /// The rings are emptied, so nobody else may be using them.
  void reset();

 private:
  struct Job {
    uint64_t ticket = 0;
    /// In the order of the log.
    std::deque<std::pair<ExtentId, ExtentPlace>> extents;
    std::deque<EntryId> unread;
    /// The slots so far of the first extent.
    std::map<Slot, Plaintext> read;

    bool has_room_for(const ExtentPlace& place) const;
  };

  void send(Job& job);
  /// Returns false if the job is over.
  bool advance(Job& job, Recalled recalled);
  void keep(ExtentId id, Bytes bytes);
  void forget_oldest();

  const Extents& extents_;
  SidecarRings& rings_;
  Instant now_;
  std::list<Job> jobs_;
  std::set<ExtentId> under_way_;
  uint64_t tickets_ = 0;
  /// Set when asking, or reading, has come to nothing.
  Instant retry_at_ = never;

  std::map<ExtentId, Bytes> kept_;
  std::deque<std::pair<ExtentId, Instant>> kept_since_;
  size_t kept_bytes_ = 0;
};

}  // namespace sherd::sidecar
