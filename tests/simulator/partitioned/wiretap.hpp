// Reads every frame of every control stream as it is sent, delivered or not. It checks that nothing gives a node any
// point of a polynomial but its own, and passes on what the ledger and the nemesis need to know.
#pragma once

#include "tests/simulator/partitioned/ledger.hpp"

namespace sherd::partition::simulated {

/// A moment at which a fault is likely to do harm. Those from `subshares` on are the steps of a move.
enum class Cue : uint8_t {
  deal,
  campaign,
  fast_round,
  fast_choice,
  proposal,
  acquire,
  plea,
  transfer,
  opening,
  subshares,
  stop,
  landed,
  activate,
};

class Wiretap {
 public:
  Wiretap(Fleet& fleet, Ledger& ledger) : fleet_(fleet), record_(fleet.record), ledger_(ledger) {}

  std::function<void(ByteView)> make_tap(HostId from, HostId to);
  /// After each poll, once the ledger has seen what that changed.
  void read_frames();
  /// Whether it is the session that a running dealer last dealt in.
  bool is_live(const SessionKey& session) const;

  /// It must only take note.
  std::function<void(Cue, HostId sender)> on_cue;

 private:
  struct Frame {
    HostId from = 0;
    HostId to = 0;
    Bytes message;
    /// The sender's, as it last said on that stream. It may have moved on while the frame waited.
    std::shared_ptr<Era> era;
  };
  /// One attempt at blinded repair.
  struct Repair {
    Cluster cluster;
    Plea plea;
    NodeId pleader;
    /// By the earlier helper and the later one.
    std::map<std::pair<NodeId, NodeId>, std::array<uint8_t, 32>> seeds;
    std::map<NodeId, Help> helps;
  };

  void on_deal(HostId from, const Machine& receiver, const Deal& deal);
  void on_outcome(const Machine& sender, HostId to, const Outcome& outcome);
  void on_consensus(const Machine& sender, const Era& era, const Consensus& message);
  void on_lead(const Machine& sender, const Lead& lead);
  void on_repairing(const Machine& sender, const Era& era, const Machine& receiver, const Repairing& message);
  void check_masks(NodeId self, Repair& repair);
  void check_unmasked(const Repair& repair, NodeSet helpers, const Point& sum);
  void on_subshares(const Machine& receiver, const Subshares& subshares);
  void check_fresh(Curve& curve, std::string_view what);
  bool is_new(ByteView bytes);

  Fleet& fleet_;
  sim::Record& record_;
  Ledger& ledger_;
  std::vector<Frame> frames_;

  std::map<HostId, SessionKey> sessions_;
  /// The first slot of each ballot's fast round.
  std::map<Ballot, Slot> fast_from_;
  Ballot last_campaign_;
  std::pair<Ballot, Slot> last_chosen_;
  std::pair<Ballot, Slot> last_proposed_;
  std::map<Id, Repair> repairs_;
  std::map<std::pair<Id, uint32_t>, Curve> openings_;
  std::map<std::tuple<Shelf, NodeId, uint64_t>, Curve> subshares_;
  std::set<const Curve*> found_fresh_;
  /// Hashes of coefficients, pads and material.
  std::set<uint64_t> used_;
};

}  // namespace sherd::partition::simulated
