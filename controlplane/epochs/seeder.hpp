// A leader's one attempt at a change: it gathers the next epoch's members, deals them the seed, and has the log stopped
// and the seed activated. It gives up rather than keep clients waiting. See protocol/charter.hpp.
#pragma once

#include <list>

#include "controlplane/epochs/copy_line.hpp"
#include "controlplane/epochs/errand.hpp"
#include "controlplane/epochs/seed_dealer.hpp"
#include "protocol/quorums.hpp"

namespace sherd {

class Seeder {
 public:
  /// How the leader's own node takes its part, if it has one.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual Tidings tidings() const = 0;
    virtual Errand::Target target_for(const Charter& charter, const Member& member) const = 0;
    /// SeedOffer, SeedEntries or SeedAbandoned. The answers go to on_held().
    virtual void take_own(ControlMessage message) = 0;
  };
  struct Wiring {
    Owner& owner;
    CopyLine& copy;
    ControlNetwork& network;
    Randomness& randomness;
    CoefficientSource coefficients;
  };

  /// The draft lacks only the seed's end. `self` is none unless this node is a member of it.
  Seeder(Charter draft, std::optional<NodeId> self, Wiring wiring, Instant now);
  Seeder(const Seeder&) = delete;
  Seeder& operator=(const Seeder&) = delete;

  bool poll(Instant now);
  Instant deadline() const;
  void on_held(NodeId member, const SeedHeld& held, Instant now);
  /// The epoch has ended, by this seed or another. The open errands are the quickest way to say so.
  void announce(const Tidings& tidings, Instant now);

  ChangeProgress progress() const;
  /// It has no more use for the copy, and only finishes sending.
  bool over() const { return lingers_until_ != never; }
  bool spent(Instant now) const { return now >= lingers_until_; }

 private:
  using Step = ChangeProgress::Step;

  struct Taker {
    const Member& member;
    /// None for this node.
    std::optional<Errand> errand;
    bool present = false;
    /// Why it was left behind, to be repaired once the epoch has begun.
    std::string problem;
    Slot held;
    Slot sent;
    Instant moved_at;

    bool takes_shares() const { return present && member.votes(); }
  };
  struct Dealt {
    DealtEntry entry;
    /// Of all entries up to this one.
    uint64_t cost = 0;
  };

  Slot last() const { return before_window_ + window_.size(); }
  uint64_t cost_through(Slot slot) const;
  Slot held_by_quorum() const;
  Slot held_by_all() const;
  bool holds_clients_up() const;

  bool listen(Taker& taker, Instant now);
  void send(Taker& taker, ControlMessage message);
  bool feed(Taker& taker, Instant now);
  static void leave_behind(Taker& taker, std::string problem);
  bool take_copy(Instant now);
  void append(DealtEntry entry);
  void advance(Instant now);
  std::string find_obstacle() const;
  void fail(std::string problem, Instant now);

  Charter draft_;
  Quorums quorums_;
  Wiring wiring_;
  SeedDealer dealer_;
  std::list<Taker> takers_;

  Step step_ = Step::gathering;
  std::string problem_;
  /// When the step began. While dealing, when a Q2 last made headway or had none to make.
  Instant since_;
  Instant lingers_until_ = never;

  /// What some taker still lacks.
  std::deque<Dealt> window_;
  Slot before_window_;
  uint64_t cost_before_window_ = 0;
  Slot quorum_held_;
  /// Where the snapshot's last step is, once it has been dealt.
  std::optional<Slot> whole_at_;
};

}  // namespace sherd
