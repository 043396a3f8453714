// What untrusted nodes, disks and the network get to see, and to ask for.
#include <catch2/catch.hpp>

#include "link/control_channel.hpp"
#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

/// Connects to `target` under an identity, says hello, sends `request`, and returns whether that closed the channel
/// and how many messages of type Answer came back.
template <typename Answer>
std::pair<bool, int> ask(Simulation& simulation, const Identity& identity, const Host& target,
                         const ControlMessage& request) {
  const auto network = simulation.network.open_control(200, identity);
  ControlChannel channel(network->connect(address_of(target.id)));
  channel.set_frame_limit(limits::frame_bytes);
  channel.send(Hello{.cluster = simulation.cluster.id, .configuration = encode(simulation.cluster)});
  channel.send(request);
  channel.flush();
  simulation.run_for(100ms);
  int answers = 0;
  while (const auto message = channel.receive()) answers += std::holds_alternative<Answer>(*message) ? 1 : 0;
  return {!channel.closed().empty(), answers};
}

}  // namespace

TEST_CASE("plaintext reaches no disk and no wire, and is addressed only to trusted nodes") {
  Simulation simulation(make_cluster(2, 4));
  const std::string canary = "a canary in the coal mine";
  bool on_wire = false;
  std::set<HostId> sent_plaintext;
  simulation.network.filter = [&](HostId, HostId to, const ClearHeader& header, ByteView datagram) {
    on_wire |= text_of(datagram).find(canary) != std::string_view::npos;
    if (header.kind == MessageKind::plain) sent_plaintext.insert(to);
    return true;
  };
  simulation.start_all();
  simulation.host("u4").kill();
  Client client = simulation.await_leader().connect();
  REQUIRE(simulation.call(client, {"SET", canary, canary + canary + canary}) == "OK");
  simulation.host("u4").start();
  REQUIRE(await_caught_up(simulation));

  CHECK_FALSE(on_wire);
  CHECK(sent_plaintext == std::set{simulation.host("t2").id});
  for (const Host& host : simulation.hosts) CHECK_FALSE(host.disk.contains(bytes_of(canary)));
}

TEST_CASE("the search of disks finds plaintext at t=1, where it is stored") {
  Simulation simulation(make_cluster(1, 0, 1));
  simulation.start_all();
  Client client = simulation.await_leader().connect();
  REQUIRE(simulation.call(client, {"SET", "canary", "canary"}) == "OK");
  CHECK(simulation.host("t1").disk.contains(bytes_of("canary")));
}

TEST_CASE("a certificate allows only what its role does") {
  Simulation simulation(make_cluster(2, 4));
  simulation.start_all();
  Host& leader = simulation.await_leader();
  simulation.host("t2").kill();
  simulation.host("u4").kill();
  const Host& voter = simulation.host("u1");
  const Fetch fetch{1, sealed_log, simulation.cluster.epoch, Slot(1), Slot(9)};
  const Identity untrusted{Authority::untrusted_node, "u4"};
  const Identity administrator{Authority::administrator, "admin"};
  const std::pair allowed{false, 1};
  const std::pair refused{true, 0};

  CHECK(ask<Fetched>(simulation, {Authority::trusted_node, "t2"}, voter, fetch) == allowed);
  CHECK(ask<NodeStatus>(simulation, administrator, voter, StatusRequest{}) == allowed);

  CHECK(ask<Fetched>(simulation, untrusted, leader, fetch) == refused);
  CHECK(ask<Fetched>(simulation, untrusted, voter, fetch) == refused);
  CHECK(ask<Fetched>(simulation, {Authority::untrusted_node, "t2"}, voter, fetch) == refused);
  CHECK(ask<Fetched>(simulation, {Authority::trusted_node, "stranger"}, voter, fetch) == refused);
  CHECK(ask<Fetched>(simulation, administrator, voter, fetch) == refused);
  CHECK(ask<NodeStatus>(simulation, untrusted, leader, StatusRequest{}) == refused);
  CHECK(ask<Relay>(simulation, untrusted, leader, Relay{Bytes::copy_of(bytes_of("GET k"))}) == refused);
  CHECK(ask<Relay>(simulation, untrusted, leader, Repair{sealed_log, simulation.cluster.epoch}) == refused);
}

}  // namespace sherd::sim
