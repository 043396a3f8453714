#include "cli/status.hpp"

#include <list>
#include <nlohmann/json.hpp>
#include <thread>

#include "cli/status_byzantine.hpp"
#include "link/control_channel.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/text_file.hpp"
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
  /// Never stops talking.
  bool chatters = false;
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
      while (chatters && greeted && channel.closed().empty() && channel.backlog() < 64 * KiB) channel.send(KeepAlive{});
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
  std::array<ReservedPort, 7> ports;
  std::list<MockNode> nodes;
  AdminConfig admin;
  /// The mocks are nodes of the first release, which have no details to give.
  Hello hello{.newest_version = 1};

  explicit MockCluster(Cluster cluster = cluster_from({}))
      : admin{{std::move(cluster)}, files_for({Authority::administrator, "admin"})} {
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

/// Seven nodes, of which two may lie.
struct MockCouncil : MockCluster {
  MockCouncil() : MockCluster(byzantine_cluster(2)) { hello.newest_version = newest_control_version; }

  static NodeStatus in_view(uint32_t view, uint64_t executed = 100) {
    return {.leader = {view + 1, NodeId(static_cast<uint16_t>(view % 7 + 1))}, .committed = Slot(executed)};
  }

  MockNode& seat(int number, const NodeStatus& status, std::vector<Accusation> held = {},
                 const Details& details = {.credentials = {.expires_unix_seconds = INT64_MAX}}) {
    MockNode& node = start(fmt::format("b{}", number), status);
    node.answers.insert(node.answers.end(), {details, Accusations{std::move(held)}});
    return node;
  }

  Json json(Duration timeout = 30s) { return Json::parse(format_json(ask(timeout))); }
};

TEST_CASE_METHOD(MockCouncil, "two liars neither choose the primary, nor hide it, nor make others look behind") {
  for (int number = 1; number <= 5; ++number) seat(number, in_view(8));
  NodeStatus lie = GENERATE(in_view(5), in_view(UINT32_MAX - 1), NodeStatus{}, leading(9, 6));
  lie.role = Role::leader;
  lie.committed = Slot(UINT64_MAX);
  lie.counters = {{"partitioned_epoch", 3}, {"partitioned_leading", 1}};
  seat(6, lie);
  seat(7, lie);
  const Json report = json();
  CHECK(report["leader"] == "b2");
  CHECK(report["byzantine"]["view"] == 8);
  CHECK(report["partitioned"].is_null());
  CHECK(report["cluster"]["failures_left"] == 2);
  for (const Json& node : report["nodes"]) {
    CHECK((node["role"] == "leader") == (node["name"] == "b2"));
    CHECK(node["lag"] == 0);
  }
}

TEST_CASE_METHOD(MockCouncil, "liars and stragglers together do not bring a deposed primary back") {
  for (int number = 1; number <= 7; ++number) seat(number, number <= 4 ? in_view(0, 40) : in_view(1));
  const ClusterReport report = ask();
  CHECK(report.leader() == nullptr);
  CHECK(report.lag_of(report.nodes[0]) == 60U);
  CHECK_THAT(format_table(report), Contains("No primary is serving: a view change may be under way. 7 of 7 nodes up."));
}

TEST_CASE_METHOD(MockCouncil, "a primary that does not answer serves only if more than f are connected to it") {
  const int connected = GENERATE(2, 3);
  for (int number = 2; number <= 7; ++number) {
    NodeStatus status = in_view(0);
    if (number - 2 < connected) status.links.assign(5, NodeId(1));
    seat(number, status);
  }
  const ClusterReport report = ask();
  CHECK(Json::parse(format_json(report))["leader"] == (connected == 3 ? Json("b1") : Json()));
  CHECK_THAT(format_table(report), Contains(connected == 3 ? "b1 is the primary" : "No primary"));
}

TEST_CASE_METHOD(MockCouncil, "it takes more than f accusers to catch a node, however much each of them says") {
  const Accusation seen{NodeId(7), Offence::equivocation};
  const Accusation told{NodeId(7), Offence::wrong_share, "shop"};
  std::vector<Accusation> slander{{NodeId(0)}, {NodeId(63)}, {NodeId(999)}, {NodeId(1), Offence{200}, "\x1b[2J\xff"}};
  for (int each = 0; each < 500; ++each) slander.push_back({NodeId(1), Offence::forgery, std::to_string(each % 250)});
  seat(1, in_view(0), {seen});
  seat(2, in_view(0), {seen, told});
  seat(3, in_view(0), {told});
  for (int number = 4; number <= 7; ++number)
    seat(number, in_view(0), number >= 6 ? slander : std::vector<Accusation>());

  const ClusterReport report = ask();
  const Json all = Json::parse(format_json(report));
  CHECK(all["byzantine"]["caught"].dump() == Json::parse(R"([{"name": "b7", "by": ["b1", "b2", "b3"], "charges": [
    {"offence": "equivocation", "witness": null, "by": ["b1", "b2"]},
    {"offence": "wrong_share", "witness": "shop", "by": ["b2", "b3"]}]}])")
                                                 .dump());
  REQUIRE(all["byzantine"]["accused"].size() == 1);
  CHECK(all["byzantine"]["accused"][0]["name"] == "b1");
  CHECK(all["byzantine"]["accused"][0]["by"].dump() == R"(["b6","b7"])");
  CHECK(all["cluster"]["failures_left"] == 1);
  const std::string table = format_table(report);
  CHECK_THAT(table, Contains("b7 is CAUGHT, by b1, b2, b3:\n  equivocation, seen by b1, b2\n"
                             "  wrong_share, as a dealer of shop has told b2, b3\n") &&
                        Contains("b1 is accused by b6, b7, which proves nothing") && Contains("and 247 more"));
  CHECK(std::ranges::count(table, '\n') == 19);
}

TEST_CASE_METHOD(MockCouncil, "a liar's charter, fences and certificate are not believed") {
  Details forged{.fences = {"a recovery"}, .credentials = {.serial = "0123", .expires_unix_seconds = 1ULL << 63}};
  Cluster other = cluster_from({});
  other.id = hello.cluster;
  other.epoch = Epoch(9);
  forged.tidings.charter = first_charter(other, admin.description.control_addresses);
  REQUIRE(well_formed(*forged.tidings.charter));
  for (int number = 1; number <= 7; ++number) seat(number, in_view(0), {}, number >= 6 ? forged : Details{});

  const ClusterReport report = ask();
  CHECK(report.cluster == admin.description.cluster);
  CHECK(brought_up_to_date(admin, report).description == admin.description);
  CHECK(report.leader() == &report.nodes[0]);
  CHECK(report.nodes[6].details.value().credentials.serial ==
        describe_certificates(read_text_file(folder.path() / "b7.crt")).at(0).serial);
}

TEST_CASE_METHOD(
    MockCouncil,
    "liars that withhold an answer, or never stop talking, hold the report up no longer than its timeout") {
  for (int number = 1; number <= 5; ++number) seat(number, in_view(0));
  seat(6, in_view(0)).answers.pop_back();
  MockNode& chatterer = seat(7, in_view(0));
  chatterer.answers.resize(1);
  chatterer.chatters = true;
  const ClusterReport report = ask(2s);
  CHECK(report.leader() == &report.nodes[0]);
  CHECK(report.nodes[6].problem == "no answer within 2s");
  CHECK_THAT(format_table(report), Contains("b6 has not said whom it accuses."));
}

}  // namespace
}  // namespace sherd::testing
