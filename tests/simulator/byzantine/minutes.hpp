// What the correct nodes have signed, voted for, executed and answered. It fails the run as soon as their
// votes would let the liars bring about two decisions, whether or not the liars do.
#pragma once

#include "protocol/byzantine/peer_messages.hpp"
#include "protocol/byzantine/snapshot.hpp"
#include "tests/simulator/byzantine/fleet.hpp"

namespace sherd::byzantine::simulated {

class Minutes {
 public:
  explicit Minutes(Fleet& fleet) : fleet_(fleet), council_(*fleet.council), record_(fleet.record) {}

  /// From any node.
  void on_proposal(const PrePrepare& proposal);
  // From correct nodes.
  void on_message(NodeId sender, const Consensus& message);
  void on_outcome(NodeId sender, const Outcome& outcome);
  void on_executed(NodeId node, const Executed& executed);
  void on_state(NodeId node, const Snapshot& state);

  Slot executed() const { return latest_.core.executed; }

 private:
  struct Round {
    std::map<NodeId, Digest> proposed;
    std::map<NodeId, Digest> prepared;
    std::optional<Digest> committed;
    NodeSet committers;
  };
  struct Place {
    std::map<View, Round> rounds;
    /// The first view in which enough have committed that the liars could make up a quorum.
    std::optional<View> chosen_in;
    std::optional<Digest> batch;
    std::optional<Bytes> coins;
    std::optional<Digest> state;
  };
  struct Answer {
    Verdict verdict;
    std::optional<Bytes> findings;
  };

  /// With the liars, they are a quorum.
  bool enough(NodeSet correct) const { return (correct | fleet_.plan.liars).size() >= council_.quorum(); }
  void take(NodeId sender, const Attestation& attestation);
  void take(NodeId sender, const Survey& survey);
  void take(NodeId sender, const Evidence& evidence);
  void take(NodeId sender, const PrePrepare& proposal);
  void take(NodeId sender, const Prepare& prepare);
  void take(NodeId sender, const Commit& commit);
  void take(NodeId sender, const CoinShares& shares);
  void take(NodeId sender, const Checkpoint& checkpoint);
  void take(NodeId sender, const ViewChange& change);
  void take(NodeId sender, const NewView& opening);
  void take(NodeId sender, const Executed& executed);
  void take(NodeId sender, const Branches& branches);
  template <typename Message>
  void take(NodeId, const Message&) {}

  void check_certified(NodeId voter, Slot slot, const Batch& batch);
  void check_reported(NodeId committer, View view, Slot slot);
  void check_choice(Slot slot, Place& place);
  template <typename Value>
  void agree(std::optional<Value>& known, const Value& value, std::string_view what, NodeId witness, Slot slot);

  Fleet& fleet_;
  const Council& council_;
  sim::Record& record_;
  std::map<Slot, Place> places_;
  std::map<Digest, Batch> batches_;
  std::map<Header, NodeSet> attesters_;
  std::set<SessionKey> silent_;
  /// Each node's latest.
  std::map<NodeId, ViewChange> changes_;
  View begun_;
  std::set<Slot> frozen_;
  std::map<std::pair<Session, uint64_t>, Answer> answers_;
  std::set<std::string> drawn_;
  std::map<NodeId, Slot> reached_;
  Snapshot latest_ = Snapshot::blank(council_);
};

}  // namespace sherd::byzantine::simulated
