// Speaks for all the liars at once. It knows what any of them has been sent, and signs with any of their keys, but with
// no other. To each other they tell the truth, so that their nodes keep up and give it true messages to twist.
#pragma once

#include "protocol/byzantine/peer_messages.hpp"
#include "tests/simulator/byzantine/fleet.hpp"

namespace sherd::byzantine::simulated {

class Cabal {
 public:
  explicit Cabal(Fleet& fleet);

  void intercept(Machine& liar, HostId to, const Bytes& message);
  /// What a liar is sent.
  void overhear(const PeerMessage& message);
  void overhear(HostId dealer, const Deal& deal);

  /// Each has sent a dealer a reading with every share wrong.
  NodeSet spoilers;
  /// The slots for which a liar has held back or spoiled its share of a coin.
  std::set<Slot> hindered_coins;

 private:
  /// From a liar to a correct node.
  struct Word {
    Machine& from;
    NodeId to;
  };
  /// What a lying primary has put in one slot of its view.
  struct Fork {
    PrePrepare truth;
    PrePrepare lie;
    NodeSet deceived;
  };

  /// Whether to tell it now, which is then counted.
  bool tell(Lie lie, double share = 1) { return tell(lie, random_, share); }
  bool tell(Lie lie, SeededRandomness& dice, double share = 1);
  void send(const Word& word, const PeerMessage& message);
  void send(Machine& liar, HostId dealer, const ToDealer& message);
  /// From each liar that runs.
  void chorus(NodeId to, const std::function<Consensus(NodeId liar)>& compose);
  Endorsement endorse(NodeId liar, const Digest& statement) const;
  /// As many as a quorum has, of which only the liars' hold.
  std::vector<Endorsement> fake_quorum(const Digest& statement);
  void sign(NodeId liar, Consensus& message) const;
  void spoil(verifiable::Exponent& exponent) const;
  void babble(const Word& word, const PeerMessage& model);

  // Each may change the message, and send others. It is dropped if they return false.

  // lies_of_order.cpp
  bool twist(const Word& word, Attestation& attestation);
  bool twist(const Word& word, Survey& survey);
  bool twist(const Word& word, PrePrepare& proposal);
  bool twist(const Word& word, Prepare& prepare);
  bool twist(const Word& word, Commit& commit);
  bool twist(const Word& word, Pulse& pulse);
  bool twist_vote(const Word& word, View view, Slot slot, Digest& batch);
  Fork make_fork(const PrePrepare& truth);
  void add_uncertified(PrePrepare& proposal);
  void add_false_tidying(PrePrepare& proposal);
  Survey false_survey(NodeId liar) const;
  void back(NodeId to, const PrePrepare& proposal);

  // lies_of_views.cpp
  bool twist(const Word& word, ViewChange& change);
  bool twist(const Word& word, NewView& opening);
  bool twist(const Word& word, Checkpoint& checkpoint);
  bool twist(const Word& word, Stable& stable);
  bool twist(const Word& word, Executed& executed);
  bool twist(const Word& word, FetchedBody& fetched);
  bool twist(const Word& word, Manifest& manifest);
  bool twist(const Word& word, Branches& branches);
  void forge(NewView& opening, NodeId primary);
  void plant_shares(const Entry& entry);

  // lies_of_shares.cpp
  bool twist(const Word& word, CoinShares& shares);
  bool twist(const Word& word, Help& help);
  bool twist(const Word& word, Blinds& blinds);
  bool twist(const Word& word, BlindedHelp& help);
  bool twist(const Word& word, Deal& contribution);
  void twist(Machine& liar, HostId dealer, Bulletin& bulletin);
  void twist(Machine& liar, HostId dealer, Outcome& outcome);
  void falsify(Outcome& outcome, SeededRandomness& dice);
  bool shift(Portion& portion, uint8_t x, NodeSet roots) const;
  void pry(Machine& liar);
  const verifiable::Vss& vss_of(const Commitment& commitment) const;

  template <typename Message>
  bool twist(const Word&, Message&) {
    return true;
  }

  Fleet& fleet_;
  const Plan& plan_;
  const Council& council_;
  SeededRandomness& random_;
  /// Up to f correct nodes that it picks on, and one that it favours.
  NodeSet shunned_;
  NodeId favourite_;

  std::map<std::pair<View, Slot>, Fork> forks_;
  std::vector<PrePrepare> proposals_;
  std::vector<ViewChange> changes_;
  std::vector<Header> attested_;
  std::set<SessionKey> sessions_;
  std::optional<Reading> old_reading_;
  Instant pry_at_;
};

}  // namespace sherd::byzantine::simulated
