// Changes the cluster while the faults go on: its members, its threshold, its quorums and its leader. It also watches
// the epochs go by, and checks that none begins, and nobody erases shares, before it can do without the last.
#pragma once

#include "tests/simulator/fleet.hpp"
#include "tests/simulator/ledger.hpp"

namespace sherd::sim {

class Operator {
 public:
  Operator(Fleet& fleet, Ledgers& ledgers);

  void step();
  Instant deadline() const { return act_at_; }
  void retire() { act_at_ = never; }
  /// After each turn of a running machine.
  void watch(Machine& machine);

 private:
  /// `place` is where a new machine would go.
  struct Idea {
    Wish wish;
    std::optional<size_t> place;
  };

  void change(Machine& leader);
  Idea draw_idea(const Charter& charter, bool recovered_leads);
  size_t draw_place(const Cluster& cluster);
  bool is_prudent(const Idea& idea, Machine& leader);
  void on_epoch(const Charter& charter);
  void check_seed(const Charter& charter);
  void check_erasure(const Machine& machine, const Charter& charter);

  Fleet& fleet_;
  Ledgers& ledgers_;
  SeededRandomness& random_;
  Instant act_at_ = never;
  /// The latest epoch before which each machine has erased everything.
  std::map<HostId, Epoch> erased_;
};

}  // namespace sherd::sim
