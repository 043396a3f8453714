// The nodes of one run, all of them real. A node's host is its id. A liar may have a twin on one more host: a second
// process with its keys and a disk of its own, which some hosts reach in its place.
#pragma once

#include <bitset>
#include <deque>

#include "controlplane/byzantine/founding.hpp"
#include "node/byzantine_node.hpp"
#include "tests/simulator/byzantine/mask.hpp"
#include "tests/simulator/byzantine/plan.hpp"
#include "tests/simulator/clear_cipher.hpp"
#include "tests/simulator/dealt/ground.hpp"

namespace sherd::byzantine::simulated {

struct Machine final : sim::dealt::Box {
  using Box::Box;
  bool running() const override { return node != nullptr; }
  NodeId self() const { return config.self; }
  /// Only while it runs.
  const Replica& replica() const { return node->station().replica(); }

  NodeConfig config;
  bool lies = false;
  std::unique_ptr<ControlNetwork> control;
  /// The same, if it lies.
  Mask* mask = nullptr;
  std::unique_ptr<DatagramPort> port;
  std::unique_ptr<ByzantineNode> node;
};

class Fleet final : public sim::dealt::Ground {
 public:
  Fleet(const Plan& seed_plan, uint64_t seed, sim::Record& run_record, bool verbose);

  static bool is_client(HostId host) { return host >= first_dealer; }
  Machine& machine(HostId host) { return machines.at(host - 1U); }
  const Secrets& secrets(NodeId node) const { return founding_.secrets.at(node.value - 1U); }
  /// Whether it is correct, or at fault only in what its disk has lost.
  bool behaves(const Machine& machine) const { return !machine.lies || plan.amnesia; }
  /// Draws anew who reaches which of the twins.
  void swap_twins();
  /// Takes a node's counters into the totals, once, as it ends.
  void tally(const Machine& machine);

  const Plan& plan;

 private:
  Founding founding_;
  sim::ClearCiphers ciphers_;

 public:
  const std::shared_ptr<const Council> council;
  const NodeSet correct;
  /// Runs whenever a machine may have changed.
  std::function<void(Machine&)> on_polled;
  /// Gets what a liar's node would have sent.
  std::function<void(Machine& liar, HostId to, const Bytes& message)> intercept;
  /// Sees each message that a node hands to its ferry.
  std::function<void(HostId from, HostId to, const Bytes& message)> on_ferried;
  /// No datagram passes from the first of a pair to the second.
  std::set<std::pair<HostId, HostId>> dark;
  std::deque<Machine> machines;
  /// Of the keys that were dealt so that VSSR cannot recover them.
  std::vector<Commitment> sabotaged;

 private:
  void launch(sim::dealt::Box& box) override;
  void poll(sim::dealt::Box& box) override;
  void halt(sim::dealt::Box& box) override;
  void add(const Cluster& cluster, NodeId self, std::string name);
  void tap_ferry(Machine& machine);
  HostId route(HostId from, HostId to) const;

  std::bitset<256> reach_twin_;
};

}  // namespace sherd::byzantine::simulated
