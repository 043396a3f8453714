#include "sidecar/snapshotter.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t block_bytes = 4 * KiB;
/// Half of what the disks keep back, which must also take the changes that were outstanding.
constexpr size_t reserve_bytes = 8 * MiB;

/// The log writes whole blocks, and a change that goes alone may take one more to mark its commit.
size_t disk_cost(size_t change_bytes) {
  return (change_bytes + block_bytes - 1) / block_bytes * block_bytes + block_bytes;
}

}  // namespace

void Snapshotter::on_committed(const Committed& committed) {
  size_t bytes = 0;
  for (const Plaintext& piece : committed.pieces) bytes += piece.bytes.size();
  if (starts_snapshot(committed.pieces)) newest_snapshot_bytes_ = 0;
  log_bytes_ += disk_cost(bytes);
  newest_snapshot_bytes_ += disk_cost(bytes);
}

void Snapshotter::on_compacted() {
  log_bytes_ = newest_snapshot_bytes_;
  awaiting_manifest_ = false;
}

void Snapshotter::abandon() {
  cursor_.reset();
  awaiting_manifest_ = unchanged_ = false;
}

void Snapshotter::on_proposed(size_t change_bytes) {
  unchanged_ = false;
  if (cursor_) owed_bytes_ += disk_cost(change_bytes);
}

bool Snapshotter::goes_first(bool short_of_space) const {
  if (!cursor_ || cursor_->stalled()) return false;
  return !cursor_->started() || (!short_of_space && owed_bytes_ >= disk_cost(settings_.snapshot_step));
}

std::optional<SidecarRequest> Snapshotter::next(Ballot ballot, bool step_under_way, bool short_of_space) {
  if (!cursor_) {
    if (!is_due(short_of_space)) return std::nullopt;
    cursor_.emplace(source_);
    owed_bytes_ = 0;
    unchanged_ = true;
    return BeginSnapshot{ballot};
  }
  if (!cursor_->done()) {
    if (step_under_way && !goes_first(short_of_space)) return std::nullopt;
    if (short_of_space && cursor_->started() &&
        !is_worth_the_reserve(cursor_->bytes_left(), log_bytes_ - newest_snapshot_bytes_)) {
      return std::nullopt;
    }
    ChangeWriter change;
    cursor_->copy(change, settings_.snapshot_step);
    if (!change.empty()) owed_bytes_ -= std::min(owed_bytes_, disk_cost(change.size()));
    if (!change.empty()) return Propose{ballot, change.finish()};
    if (!cursor_->done()) return std::nullopt;
  }
  cursor_.reset();
  awaiting_manifest_ = true;
  return EndSnapshot{ballot};
}

bool Snapshotter::is_due(bool short_of_space) const {
  if (awaiting_manifest_ || unchanged_) return false;
  const size_t live = source_.state.live_bytes() + source_.sessions.memory_bytes();
  if (short_of_space) return is_worth_the_reserve(live, log_bytes_);
  // The last snapshot is itself part of the log.
  return log_bytes_ > settings_.snapshot_after + live + cost_of_copying(live);
}

size_t Snapshotter::cost_of_copying(size_t bytes) const {
  const size_t step = settings_.snapshot_step;
  return bytes / step * disk_cost(step) + disk_cost(bytes % step);
}

bool Snapshotter::is_worth_the_reserve(size_t bytes_left, size_t freed) const {
  return cost_of_copying(bytes_left) < std::min(reserve_bytes, freed);
}

}  // namespace sherd::sidecar
