// Copies the leader's state out to the control plane while it serves. See protocol/copy_messages.hpp.
//
// As with a snapshot, it copies as much as clients write, so it ends however busy they are.
#pragma once

#include <deque>
#include <optional>

#include "protocol/sidecar_messages.hpp"
#include "sidecar/settings.hpp"
#include "sidecar/state_cursor.hpp"

namespace sherd::sidecar {

class Copier {
 public:
  Copier(const SidecarSettings& settings, const CopySource& source, SidecarRings& rings)
      : settings_(settings), source_(source), rings_(rings) {}

  /// Takes orders, and hands over what has been copied. `serving` is the leader's ballot, if this node leads.
  bool exchange(const std::optional<Ballot>& serving);
  void on_step_down();

  bool active() const { return step_ != Step::idle; }
  /// Whether clients' requests must wait.
  bool holds_clients() const;
  /// The leader has proposed its clients' change.
  void on_proposed(const Plaintext& change);
  /// Takes the snapshot further. Only when every edit of the state has been proposed.
  bool advance();
  /// What must go to the log next, if anything. STOP waits until every request that has run is in a closed batch.
  std::optional<Decree> next_decree(bool all_closed);

  /// True once, when a copy that does not stop is whole. It ends when a read that begins after this would be answered.
  bool take_wish_to_confirm() { return std::exchange(wishes_to_confirm_, false); }
  uint64_t number() const { return number_; }
  void on_confirmed(uint64_t number);

  /// Where the extents lie in the seed that was activated in that ballot, if this node dealt it. Slots count from 1.
  std::optional<Extents> take_seeded_extents(const Ballot& ballot);

 private:
  enum class Step { idle, copying, confirming, stopping, stopped, activated };

  void begin(uint64_t number, const BeginCopy& order, const std::optional<Ballot>& serving);
  void end();
  void emit(decltype(CopyEvent::body) body);
  void emit_change(const Plaintext& change);
  bool owes_a_step() const {
    return cursor_ && !cursor_->stalled() && (!cursor_->started() || owed_ >= copy_cost(settings_.snapshot_step));
  }

  const SidecarSettings& settings_;
  CopySource source_;
  SidecarRings& rings_;

  Step step_ = Step::idle;
  uint64_t number_ = 0;
  BeginCopy order_;
  std::optional<StateCursor> cursor_;
  CopyCredit credit_;
  uint64_t cost_ = 0;
  uint64_t owed_ = 0;
  bool wishes_to_confirm_ = false;
  Bytes stop_body_;
  /// Of a seed: its last slot so far, and the ballot in which it was activated.
  Slot seed_end_;
  Extents seeded_extents_;
  std::optional<Ballot> activated_in_;
  /// ACTIVATE or ABORT.
  std::optional<Decree> conclusion_;
  /// Bounded by the credit.
  std::deque<CopyEvent> outbox_;
};

}  // namespace sherd::sidecar
