#include "cli/status.hpp"

#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "link/control_channel.hpp"
#include "link/tls/certificates.hpp"
#include "protocol/layout/plan.hpp"
#include "tests/unit/tls/scratch.hpp"

namespace sherd::testing {
namespace {

using namespace cli;
using Catch::Contains;
using Json = nlohmann::json;

/// Answers an administrator who says hello and then asks.
struct MockNode final : Stage {
  std::unique_ptr<ControlNetwork> network;
  std::vector<ControlMessage> answers;
  /// As after SIGSTOP: the kernel still takes connections.
  bool paused = false;
  std::list<std::pair<ControlChannel, bool>> callers;

  bool poll(Instant) override {
    if (paused) return false;
    while (std::unique_ptr<ControlStream> stream = network->accept()) callers.emplace_back(std::move(stream), false);
    for (auto& [channel, greeted] : callers) {
      while (const std::optional<ControlMessage> message = channel.receive()) {
        if (const auto* hello = std::get_if<Hello>(&*message)) {
          greeted = hello->configuration.empty() && channel.stream().peer()->authority == Authority::administrator;
          if (greeted && !answers.empty()) channel.send(answers.front());
        } else if (greeted && std::holds_alternative<StatusRequest>(*message)) {
          for (const ControlMessage& answer : std::span(answers).subspan(1)) channel.send(answer);
        }
      }
      channel.flush();
    }
    return false;
  }
};

struct MockCluster {
  ScratchFolder folder;
  Credential authority = make_authority("test");
  SystemClock clock;
  EventLoop loop{clock};
  std::array<ReservedPort, 6> ports;
  std::list<MockNode> nodes;
  AdminConfig admin{{cluster_from({})}, files_for({Authority::administrator, "admin"})};
  /// The mocks are nodes of the first release, which have no details to give.
  Hello hello{.newest_version = 1};

  MockCluster() {
    hello.cluster.fill(7);
    admin.description.cluster.id = hello.cluster;
    for (const Member& member : admin.description.cluster.members) {
      admin.description.control_addresses[member.id] = ports.at(member.x - 1U).address();
    }
  }

  TlsFiles files_for(const Identity& holder) const {
    const Credential issued = issue_certificate(authority, holder);
    return {folder.write("ca.crt", authority.certificate), folder.write(holder.name + ".crt", issued.certificate),
            folder.write(holder.name + ".key", issued.key)};
  }

  MockNode& start(const std::string& name, const NodeStatus& status, const std::string& in_place_of = "") {
    const Authority role = name.starts_with('t') ? Authority::trusted_node : Authority::untrusted_node;
    const NodeId place = admin.description.cluster.find(in_place_of.empty() ? name : in_place_of)->id;
    MockNode& node = nodes.emplace_back();
    node.network =
        open_tls_network(files_for({role, name}), admin.description.control_addresses.at(place).numeric(), loop);
    node.answers = {hello, KeepAlive{}, status};
    loop.add(node);
    return node;
  }

  ClusterReport ask(Duration timeout = 30s) {
    const std::jthread server([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) loop.turn(5ms);
    });
    return ask_cluster(admin, timeout);
  }
};

NodeStatus leading(uint32_t round, uint16_t node) { return {.role = Role::leader, .leader = {round, NodeId(node)}}; }

TEST_CASE_METHOD(MockCluster, "all that a node says reaches the JSON and the table") {
  start("t2", {.version = "9.9",
               .role = Role::leader,
               .leader = {4, NodeId(2), 0xabc},
               .promised = {5, NodeId(1), 1},
               .committed = Slot(120),
               .floor = Slot(77),
               .applied = Slot(118),
               .port = "af_xdp",
               .links = {NodeId(1), NodeId(3)},
               .counters = {{"sent", UINT64_MAX}, {"dropped", 0}}});
  start("u1", {});
  const ClusterReport report = ask();
  Json json = Json::parse(format_json(report));
  CHECK(json["leader"] == "t2");
  CHECK(json["cluster"]["q2"] == 4);
  REQUIRE(json["nodes"].size() == 6);
  CHECK(json["nodes"][1]["control"] == ports[1].address().text());
  json["nodes"][1].erase("control");
  CHECK(json["nodes"][1].dump() == Json::parse(R"({
    "name": "t2", "trusted": true, "voter": true, "up": true, "store_only": false, "provider": null,
    "version": "9.9", "role": "leader", "committed": 120, "floor": 77,
    "applied": 118, "port": "af_xdp", "links": ["t1", "u1"],
    "leader": {"round": 4, "node": "t2", "incarnation": "0000000000000abc"},
    "promised": {"round": 5, "node": "t1", "incarnation": "0000000000000001"},
    "counters": {"sent": 18446744073709551615, "dropped": 0}, "lag": 0})")
                                       .dump());
  CHECK(json["nodes"][0]["up"] == false);
  CHECK(json["nodes"][0]["error"] == describe_errno(ECONNREFUSED));
  CHECK(json["nodes"][2]["trusted"] == false);
  CHECK(json["nodes"][2]["leader"].is_null());
  CHECK_THAT(format_table(report),
             Contains("leader    77     120        118      0    -    -    2      ok    af_xdp  9.9\n") &&
                 Contains("down: Connection refused") && Contains("t2 leads. 2 of 6 nodes up."));
}

TEST_CASE_METHOD(MockCluster, "the leader is the trusted node that serves in the highest ballot") {
  start("u1", leading(9, 3));
  SECTION("a deposed leader does not know yet") {
    const uint32_t round = GENERATE(4U, 6U);
    start("t1", leading(5, 1));
    start("t2", leading(round, 2));
    CHECK(Json::parse(format_json(ask()))["leader"] == (round == 4 ? "t1" : "t2"));
  }
  SECTION("an elected one is still recovering") {
    start("t1", {.role = Role::recovering, .leader = {5, NodeId(1)}});
    const ClusterReport report = ask();
    CHECK(Json::parse(format_json(report))["leader"].is_null());
    CHECK_THAT(format_table(report), Contains("No leader is serving: the voters that are up make no quorum"));
  }
}

TEST_CASE_METHOD(MockCluster, "a paused node is given up on, and the others are still heard") {
  start("t1", leading(9, 1)).paused = true;
  start("t2", leading(1, 2));
  const ClusterReport report = ask(2s);
  CHECK(report.nodes[0].problem == "no answer within 2s");
  CHECK(report.leader() == &report.nodes[1]);
}

TEST_CASE_METHOD(MockCluster, "whatever else answers at a member's address is not that member") {
  start("u1", leading(1, 1), "t1");
  start("t2", {}).answers = {leading(1, 2)};
  start("u2", {}).answers.front() = Hello{};
  start("u3", {}).answers.front() = Hello{.oldest_version = 200, .newest_version = 201};
  start("u4", {.version = std::string(limits::status_bytes, 'x')});
  const ClusterReport report = ask();
  CHECK(report.nodes_up() == 0);
  CHECK(report.nodes[0].problem == "u1 (untrusted) answers at its address");
  CHECK(report.nodes[1].problem == "it did not say hello");
  CHECK(report.nodes[3].problem == "it belongs to another cluster");
  CHECK_THAT(report.nodes[4].problem, Contains("wire versions 200 to 201"));
  CHECK_THAT(report.nodes[5].problem, Contains("the limit is"));
}

TEST_CASE_METHOD(MockCluster, "a node that refuses is down, in its own words") {
  start("u1", {}).answers = {Refusal{"u1 is stopping\x1b"}};
  CHECK(ask().nodes[2].problem == "it refuses: u1 is stopping?");
}

TEST_CASE_METHOD(MockCluster, "the table shows disk trouble") {
  start("u1", {.counters = {{"slots_damaged", 3}, {"short_of_space", 0}}});
  start("u2", {.counters = {{"slots_damaged", 0}, {"short_of_space", 1}}});
  start("u3", {.counters = {{"slots_damaged", 1}, {"short_of_space", 1}}});
  CHECK_THAT(format_table(ask()),
             Contains("  3 damaged slots  ") && Contains("  FULL  ") && Contains("  FULL, 1 damaged slot  "));
}

TEST_CASE_METHOD(MockCluster, "the old site is told that a recovered node leads") {
  start("u1", {.leader = {7, recovery_seat}});
  CHECK_THAT(format_table(ask()), Contains("u1 follows a recovered node"));
}

TEST_CASE_METHOD(MockCluster, "nonsense from a node breaks neither the JSON nor the terminal") {
  start("u1", {.version = "\x1b[2J\xff", .role = Role{77}, .links = {NodeId(999)}});
  const ClusterReport report = ask();
  const Json node = Json::parse(format_json(report))["nodes"][2];
  CHECK(node["role"] == "unknown");
  CHECK(node["links"][0] == "999");
  CHECK_THAT(format_table(report), Contains("?[2J?"));
}

}  // namespace
}  // namespace sherd::testing
