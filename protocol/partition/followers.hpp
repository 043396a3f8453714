// A leader's streams to the other voters. Each gets every chosen entry in order, or else a transfer of the state, and
// only then what is being proposed. One that is slow is sent nothing more until its link has drained.
#pragma once

#include "protocol/partition/surroundings.hpp"

namespace sherd::partition {

class Followers {
 public:
  /// What the leader has proposed and not yet applied.
  using Proposals = std::map<Slot, Entry>;

  Followers(Surroundings& around, const Ballot& ballot, Instant now);

  void on_link(NodeId peer, Instant now);
  void on_progress(NodeId peer, const Progress& progress, Instant now);
  /// `fast_from` is zero while there is no fast round.
  void feed(const Proposals& proposals, Slot fast_from, Instant now);
  Instant deadline() const { return heartbeat_at_; }

  /// To all that keep up, or with `anyone`, to all that are not slow.
  void tell(const Instruction& instruction, bool anyone = false);
  void tell(NodeId peer, const Instruction& instruction);

  /// These include the leader.
  NodeSet heard_since(Instant time) const;
  /// Heard from just now, and sent all that is chosen.
  NodeSet keeping_up(Instant now) const;
  /// Those that may have lost votes, and those among them whom only a later ballot can make whole.
  NodeSet forgetful() const;
  bool any_needs_new_ballot() const;
  uint64_t lacking(NodeId voter) const;

 private:
  struct Follower {
    bool introduced = false;
    Instant heard_at;
    bool hollow = false;
    std::optional<Ballot> forgot_through;
    uint64_t lacking = 0;

    Slot told_chosen;
    Slot told_proposed;
    bool told_fast = false;
    std::shared_ptr<Catalog::Cursor> transfer;
    Core transfer_core;
  };

  bool has_room(NodeId peer) const;
  bool is_current(const Follower& follower) const;
  void catch_up(NodeId peer, Follower& follower);

  Surroundings& around_;
  Ballot ballot_;
  std::map<NodeId, Follower> followers_;
  Instant heartbeat_at_;
};

}  // namespace sherd::partition
