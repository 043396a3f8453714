// The stage for protocol traces: five untrusted voters A to E with t=2, Q1=4 and Q2=3, and three trusted proposers
// P1 to P3 that do not vote. All are real nodes. A trace scripts them only from outside, by what the network delivers.
//
// Slots are numbered from 1, the first after P1 has started to serve.
#pragma once

#include <list>
#include <map>
#include <string>

#include "tests/sim/simulation.hpp"

namespace sherd::sim {

class Trace {
 public:
  /// By slot, the voters that an Accept reaches. Other slots reach nobody, and no watermark does.
  using Deliveries = std::map<uint64_t, std::string>;

  explicit Trace(SchemePolicy scheme = SchemePolicy::shamir, uint64_t seed = 1);

  /// The leader executes the command, and proposes it in the next slot. Returns the client that waits for it.
  Client& propose(const std::vector<std::string>& command, const std::string& reaches);
  /// The leader dies. `name` starts, can talk only to the voters in `hears`, and proposes what it recovers.
  void take_over(const std::string& name, const std::string& hears, const Deliveries& deliveries);
  /// The same, but everything that it sends to those voters arrives, and it gets to serve.
  void take_over(const std::string& name, const std::string& hears);
  void limit(const Host& proposer, const std::string& hears);
  void deliver_everything() { scripted_ = false; }

  std::string call(const std::vector<std::string>& command);
  /// One letter for each voter: the proposer that first dealt what it holds in the slot, or '.' for nothing.
  std::string dealers(uint64_t slot);
  /// The network heals and the voters catch up. Returns what they disagree on.
  std::string settle();

  Simulation simulation;
  Host* leader = nullptr;

 private:
  void replace_leader(const std::string& name, const std::string& hears);
  bool delivers(HostId to, const ClearHeader& header) const;

  uint64_t base_ = 0;
  bool scripted_ = false;
  Deliveries deliveries_;
  std::list<Client> clients_;
};

/// A cluster in the shape above.
Cluster trace_cluster(SchemePolicy scheme = SchemePolicy::shamir);

}  // namespace sherd::sim
