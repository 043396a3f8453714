// Four replicas, between which a test decides what passes. Node 1 is the first primary.
#pragma once

#include <catch2/catch.hpp>

#include "controlplane/byzantine/founding.hpp"
#include "tests/sim/seeded_randomness.hpp"
#include "tests/sim/toy_suite.hpp"
#include "tests/sim/wired_replica.hpp"

namespace sherd::byzantine {

inline constexpr NodeId b1{1}, b2{2}, b3{3}, b4{4};

inline SessionKey session_of(const std::string& tenant, uint64_t number = 1) {
  return {{Client::Role::tenant, tenant}, {{}, number}};
}

struct Bench {
  explicit Bench(uint32_t checkpoint_slots = 32)
      : founding(found_council({.checking = Checking::quorum,
                                .seats = {{"b1"}, {"b2"}, {"b3"}, {"b4"}},
                                .checkpoint_slots = checkpoint_slots},
                               randomness, sim::toy_suite())) {
    for (const NodeId self : running) nodes.emplace_back(council, secrets_of(self), self, tuning, mail);
  }

  sim::WiredReplica& at(NodeId node) { return nodes[node.value - 1U]; }
  Replica& replica(NodeId node) { return at(node).replica; }
  const Secrets& secrets_of(NodeId node) const { return founding.secrets[node.value - 1U]; }
  Endorsement endorse(NodeId node, const Digest& statement) const {
    return {node, council.sign(secrets_of(node), statement)};
  }

  void deliver() {
    for (const NodeId node : running) at(node).settle();
    for (; !mail.empty(); mail.pop_front()) {
      const sim::Letter& letter = mail.front();
      for (const NodeId to : letter.to& running) {
        Consensus message = letter.message;
        if (!passes(letter.from, to, message)) continue;
        replica(to).on_message(letter.from, std::move(message));
        at(to).settle();
      }
    }
  }

  void say(NodeId from, NodeSet to, Consensus message) {
    mail.push_back({from, to, std::move(message)});
    deliver();
  }

  void beat(int count = 1) {
    for (; count != 0; --count) {
      for (sim::WiredReplica& node : nodes) node.around.now += tuning.heartbeat;
      deliver();
    }
  }

  /// To the nodes that run. Nothing is delivered yet.
  FetchedBody hand_in(const SessionKey& owner, uint64_t sequence, Operation operation,
                      std::vector<Shares> shares = {}) {
    const Body body{sequence - 1, {}, owner.client.name, std::move(operation)};
    const Bytes encoded = encode(body);
    shares.resize(council.size());
    for (const NodeId node : running)
      at(node).take(owner.client, {owner.session, sequence, encoded, shares[node.value - 1U]});
    header = admit(council, owner, sequence, encoded.view(), body, shares[0]).value();
    return {header.id(), encoded};
  }

  Header deal(const SessionKey& owner, uint64_t sequence, Operation operation, std::vector<Shares> shares = {}) {
    hand_in(owner, sequence, std::move(operation), std::move(shares));
    deliver();
    return header;
  }

  bool has_session(NodeId node, const SessionKey& session) {
    return replica(node).state().sessions().contains(session);
  }
  bool accuses(NodeId node, NodeId accused, Offence offence) {
    return replica(node).accusations().contains({accused, offence});
  }

  sim::SeededRandomness randomness{1};
  const Founding founding;
  const Council council{founding.constitution, sim::toy_suite()};
  const Tuning tuning{.heartbeat = 50ms, .election_timeout = 400ms, .dealer_timeout = 5s};
  /// The test speaks for the others, if anybody does.
  NodeSet running = council.everyone();
  /// It may also change the message.
  std::function<bool(NodeId from, NodeId to, Consensus&)> passes = [](NodeId, NodeId, Consensus&) { return true; };
  /// Of the last request.
  Header header;
  std::deque<sim::Letter> mail;
  std::deque<sim::WiredReplica> nodes;
};

/// Its history is short, and its checkpoints are frequent.
struct HastyBench : Bench {
  HastyBench() : Bench(2) {}
};

}  // namespace sherd::byzantine
