// The answers to one ticket of a Read under one ballot, which are all as of one slot, and the secrets that they give.
#pragma once

#include "client/dealer/combiner.hpp"
#include "client/dealer/inquiries.hpp"

namespace sherd::dealer {

class Tally {
 public:
  void add(NodeId from, uint8_t x, partition::Answer answer, const partition::Read& read);

  NodeSet answered() const { return answered_; }
  /// The answerers, first to last.
  const std::vector<NodeId>& arrivals() const { return arrivals_; }
  /// Those that sent every share that was asked for.
  NodeSet complete() const { return complete_; }

  /// Nothing while an item has too few shares. Each may have them from other holders.
  std::optional<Figures> combine(const partition::Read& read, unsigned threshold, Combiner& combiner) const;

 private:
  struct Current {
    uint8_t x = 0;
    partition::Answer answer;
  };
  struct Picked;

  void pick_sightings(size_t index, unsigned threshold, Picked& picked) const;
  void pick_totals(size_t index, unsigned threshold, Picked& picked) const;

  NodeSet answered_;
  NodeSet complete_;
  std::vector<NodeId> arrivals_;
  std::vector<Current> current_;
};

}  // namespace sherd::dealer
