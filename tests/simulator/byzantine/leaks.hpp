// Whether the help that correct nodes give to liars tells them more than their own shares.
//
// With f points of a polynomial, the liars lack one number of it. That goes for a secret's polynomial, and for a
// correct node's blind. So each blinded sum is a linear equation in those numbers, and there is a leak exactly if the
// blinds can be eliminated from some of the equations, and leave anything.
#pragma once

#include "protocol/byzantine/peer_messages.hpp"
#include "tests/simulator/byzantine/fleet.hpp"

namespace sherd::byzantine::simulated {

class Leaks {
 public:
  explicit Leaks(Fleet& fleet) : fleet_(fleet), council_(*fleet.council) {}

  void on_sharing(SharingId id, const Sharing& sharing) { sharings_.emplace(id, sharing); }
  void on_message(NodeId from, NodeId to, const Mending& message);
  /// After all that was sent in one turn, since a helper's own blinds may leave after its sums.
  void check_sums();

 private:
  using Ticket = std::pair<NodeId, uint64_t>;
  /// By column. Those of blinds are negative, and so come first.
  using Equation = std::map<int, Element>;
  struct Dealing {
    NodeId from;
    NodeId to;
    size_t index = 0;
    Commitment commitment;
  };
  struct Sums {
    NodeId helper;
    NodeId target;
    BlindedHelp help;
  };

  const verifiable::Vss& vss_of(const Sharing& sharing) const;
  void on_help(NodeId helper, NodeId target, const Help& help);
  void on_blinds(NodeId blinder, NodeId to, const Blinds& blinds);
  void check_sum(const Sums& sums, size_t index);
  const Sharing* find_secret(const Sums& sums, size_t index) const;
  int column_of(const Commitment& commitment, int sign);
  bool reveals(Equation equation);

  Fleet& fleet_;
  const Council& council_;
  std::map<SharingId, Sharing> sharings_;
  /// What liars have asked about.
  std::map<Ticket, std::set<SharingId>> asked_;
  std::map<Ticket, std::vector<Dealing>> dealings_;
  std::vector<Sums> unchecked_;
  std::map<std::string, int> columns_;
  /// By their first columns, in which they have 1.
  std::map<int, Equation> equations_;
};

}  // namespace sherd::byzantine::simulated
