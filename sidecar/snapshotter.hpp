// Decides when the leader takes a snapshot, and how fast.
//
// Every node counts the log's length from what is committed, so a new leader carries on where the last left off. A
// snapshot always has one step under way. Beyond that it copies as much as clients write, so the log grows by at most
// twice the live data while it runs, and a light load waits behind no more than a step or two.
#pragma once

#include <optional>

#include "protocol/sidecar_messages.hpp"
#include "sidecar/settings.hpp"
#include "sidecar/state_cursor.hpp"

namespace sherd::sidecar {

class Snapshotter {
 public:
  Snapshotter(const SidecarSettings& settings, const CopySource& source) : settings_(settings), source_(source) {}

  void on_committed(const Committed& committed);
  void on_compacted();
  void on_seeded(size_t live_bytes) { log_bytes_ = newest_snapshot_bytes_ = cost_of_copying(live_bytes); }
  void on_start_over() { log_bytes_ = newest_snapshot_bytes_ = 0; }

  /// Gives up the snapshot in progress, if any.
  void abandon();
  /// The same, on a leader that goes on leading.
  void give_way() {
    if (cursor_) unchanged_ = false;
    cursor_.reset();
  }
  /// The leader has proposed its clients' change.
  void on_proposed(size_t change_bytes);
  /// Whether clients' changes must wait for next().
  bool goes_first(bool short_of_space) const;
  /// What the leader must ask of the log now, if anything. Only when every edit of its state has been proposed.
  std::optional<SidecarRequest> next(Ballot ballot, bool step_under_way, bool short_of_space);

 private:
  bool is_due(bool short_of_space) const;
  size_t cost_of_copying(size_t bytes) const;
  bool is_worth_the_reserve(size_t bytes_left, size_t freed) const;

  const SidecarSettings& settings_;
  CopySource source_;

  /// Estimates of disk space: from the start of the last committed snapshot, and of the last that began.
  size_t log_bytes_ = 0;
  size_t newest_snapshot_bytes_ = 0;

  std::optional<StateCursor> cursor_;
  /// How far the copying is behind the clients' writes.
  size_t owed_bytes_ = 0;
  bool awaiting_manifest_ = false;
  /// Nothing was written since this leader last began a snapshot, so another would only repeat it.
  bool unchanged_ = false;
};

}  // namespace sherd::sidecar
