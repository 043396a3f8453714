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
  /// `sessions` are the leader's, which run ahead of the log as its keyspace does.
  Copier(const SidecarSettings& settings, Keyspace& keyspace, const Sessions& sessions, SidecarRings& rings)
      : settings_(settings), keyspace_(keyspace), sessions_(sessions), rings_(rings) {}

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

 private:
  enum class Step { idle, copying, confirming, stopping, stopped, activated };

  void begin(uint64_t number, const BeginCopy& order, const std::optional<Ballot>& serving);
  void end();
  void emit(decltype(CopyEvent::body) body);
  bool owes_a_step() const { return cursor_ && (!cursor_->started() || owed_ >= copy_cost(settings_.snapshot_step)); }

  const SidecarSettings& settings_;
  Keyspace& keyspace_;
  const Sessions& sessions_;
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
  /// ACTIVATE or ABORT.
  std::optional<Decree> conclusion_;
  /// Bounded by the credit.
  std::deque<CopyEvent> outbox_;
};

}  // namespace sherd::sidecar
