#include "tests/scenarios/trace.hpp"

#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

constexpr std::string_view voters = "ABCDE";

}  // namespace

Cluster trace_cluster(SchemePolicy scheme) {
  Cluster cluster = make_cluster(3, 5);
  cluster.scheme = scheme;
  cluster.quorums = {.kind = QuorumKind::flexible, .q1 = 4, .q2 = 3};
  for (Member& member : cluster.members) {
    member.name =
        member.trusted ? fmt::format("P{}", member.id.value) : std::string(voters.substr(member.id.value - 4U, 1));
    if (member.trusted) member.x = 0;
  }
  return cluster;
}

Trace::Trace(SchemePolicy scheme, uint64_t seed) : simulation(trace_cluster(scheme), seed) {
  simulation.network.filter = [this](HostId, HostId to, const ClearHeader& header, ByteView) {
    return delivers(to, header);
  };
  for (Host& host : simulation.hosts) {
    // The script alone says whom an entry reaches.
    host.config.tuning.spare_interval = 0s;
    if (!host.member().trusted) host.start();
  }
  take_over("P1", "ABCDE");
  SHERD_ASSERT(call({"SET", "warm", "up"}) == "OK" && await_caught_up(simulation));
  base_ = leader->status().applied.value;
  scripted_ = true;
}

bool Trace::delivers(HostId to, const ClearHeader& header) const {
  if (!scripted_ || header.slot <= base_) return true;
  if (header.kind == MessageKind::commit || header.kind == MessageKind::plain) return false;
  if (header.kind != MessageKind::accept) return true;
  const auto reached = deliveries_.find(header.slot - base_);
  return reached != deliveries_.end() &&
         reached->second.find(simulation.cluster.member(NodeId(to)).name) != std::string::npos;
}

Client& Trace::propose(const std::vector<std::string>& command, const std::string& reaches) {
  deliveries_.emplace(deliveries_.size() + 1, reaches);
  Client& client = clients_.emplace_back(leader->connect());
  client.send(command);
  simulation.run_for(2ms);
  return client;
}

void Trace::limit(const Host& proposer, const std::string& hears) {
  for (const char name : voters) {
    const HostId voter = simulation.host({&name, 1}).id;
    const bool blocked = hears.find(name) == std::string::npos;
    simulation.network.block(proposer.id, voter, blocked);
    simulation.network.block(voter, proposer.id, blocked);
  }
}

void Trace::replace_leader(const std::string& name, const std::string& hears) {
  if (leader != nullptr && leader->running()) leader->kill();
  leader = &simulation.host(name);
  limit(*leader, hears);
  leader->start();
  SHERD_ASSERT(simulation.run_until([&] { return leader->status().role >= Role::recovering; }));
}

void Trace::take_over(const std::string& name, const std::string& hears, const Deliveries& deliveries) {
  deliveries_ = deliveries;
  replace_leader(name, hears);
  simulation.run_for(100ms);
}

void Trace::take_over(const std::string& name, const std::string& hears) {
  deliver_everything();
  replace_leader(name, hears);
  simulation.await_leader();
}

std::string Trace::call(const std::vector<std::string>& command) {
  Client client = leader->connect();
  return simulation.call(client, command);
}

std::string Trace::dealers(uint64_t slot) {
  std::string letters;
  for (const char name : voters) {
    letters += '.';
    for (const StoredEntry& entry : simulation.host({&name, 1}).stored_log().entries) {
      if (entry.header.slot().value == base_ + slot)
        letters.back() = static_cast<char>('0' + entry.header.id.origin.node.value);
    }
  }
  return letters;
}

std::string Trace::settle() {
  deliver_everything();
  simulation.network.heal();
  return await_caught_up(simulation) ? find_disagreement(simulation) : "the voters never caught up";
}

}  // namespace sherd::sim
