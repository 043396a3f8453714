#include "base/limits.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/admin_config.hpp"
#include "node/config/node_config.hpp"
#include "node/config/node_template.hpp"
#include "node/config/quantities.hpp"
#include "node/config/recovery_kit.hpp"
#include "node/config/text_file.hpp"
#include "protocol/layout/plan.hpp"
#include "tests/unit/tls/scratch.hpp"

namespace sherd::testing {
namespace {

using Catch::Contains;
using Catch::StartsWith;

Address at(std::string_view text) { return Address::parse(text).value(); }

ClusterDescription describe(const LayoutPlan& plan) {
  ClusterDescription description{cluster_from(plan), plan.site_loss};
  description.cluster.id.fill(0xc1);
  for (Member& member : description.cluster.members) {
    member.folder.fill(member.x);
    description.control_addresses[member.id] = at(fmt::format("127.0.0.1:{}", 7400 + member.x));
  }
  return description;
}

struct NodeFolder {
  ScratchFolder folder;
  ClusterDescription description = describe({});
  std::filesystem::path file = folder.path() / "node.toml";
  std::string text;

  NodeFolder() {
    folder.write("password", "open sesame\n");
    become("t1");
  }

  void become(const std::string& name) {
    const Member& self = *description.cluster.find(name);
    const Authority role = self.trusted ? Authority::trusted_node : Authority::untrusted_node;
    folder.write("node.crt", issue_certificate(make_authority("test"), {role, name}).certificate);
    NewNode node{self.id, at("127.0.0.1:7500")};
    if (self.trusted) node.resp_address = at("127.0.0.1:7379");
    text = format_node_config(description, node);
  }

  /// Returns "FILE:LINE" of the replacement's last line.
  std::string edit(std::string_view from, std::string_view to) {
    const size_t start = text.find(from);
    REQUIRE(start != std::string::npos);
    text.replace(start, from.size(), to);
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, start + to.size()), '\n');
    return fmt::format("{}:{}", file.string(), line);
  }

  NodeConfig load(const std::vector<std::string>& overrides = {}) const {
    return load_node_config(folder.write("node.toml", text), overrides);
  }
  std::string refusal(const std::vector<std::string>& overrides = {}) const {
    return error_from([&] { load(overrides); });
  }
};

TEST_CASE_METHOD(NodeFolder, "a new node's file reads back") {
  const NodeConfig node = load();
  CHECK(node.self == NodeId(1));
  CHECK(node.cluster == description.cluster);
  CHECK(node.control_addresses == description.control_addresses);
  CHECK(node.control_listen == at("127.0.0.1:7401"));
  CHECK(node.data_folder == folder.path() / "data");
  CHECK(node.credentials.authority == folder.path() / "ca.crt");
  CHECK(node.credentials.key == folder.path() / "node.key");
  CHECK(node.credentials.recovery_root == folder.path() / "recovery-root.crt");
  CHECK(node.port.driver == PortDriver::udp);
  CHECK(node.port.address == at("127.0.0.1:7500"));
  CHECK(node.resp_address == at("127.0.0.1:7379"));
  CHECK(node.sidecar.password == "open sesame");
  CHECK(node.tuning.heartbeat == Tuning{}.heartbeat);
  CHECK_FALSE(node.cores.dataplane);
}

TEST_CASE_METHOD(NodeFolder, "every key reaches its setting") {
  edit("# max_memory", "request_deadline = '1.5s'\nmax_connections = 7\npipeline_depth = 9\nmax_memory");
  edit("[resp]", "[resp]\nscript_time = '40ms'\nscript_memory = '2MiB'");
  edit("driver = \"udp\"", R"(mtu = 9_000
device = "run/memif socket"
memif_server = true
network_namespace = "/run/netns/one"
prefix_length = 16
gateway = "10.0.0.1"
eal_arguments = ["-m", "64"]
driver = "memif")");
  text += R"([control]
listen = "0.0.0.0:9"
[tuning]
heartbeat = "20 ms"
election_timeout = "10s"
spare_interval = "0ms"
coefficients = "system"
[cores]
dataplane = 0
log = 1
sidecar = 2
sharing = [3, 4]
[log]
level = "debug"
)";
  const NodeConfig node = load();
  CHECK(node.sidecar.request_deadline == 1500ms);
  CHECK(node.sidecar.max_memory == 512 * MiB);
  CHECK(node.sidecar.max_connections == 7);
  CHECK(node.sidecar.pipeline_depth == 9);
  CHECK(node.sidecar.script_time == 40ms);
  CHECK(node.sidecar.script_memory == 2 * MiB);
  CHECK(node.port.driver == PortDriver::memif);
  CHECK(node.port.mtu == 9000);
  CHECK(node.port.device == (folder.path() / "run/memif socket").string());
  CHECK(node.port.memif_server);
  CHECK(node.port.network_namespace == "/run/netns/one");
  CHECK(node.port.prefix_length == 16);
  CHECK(node.port.gateway == at("10.0.0.1:0"));
  CHECK(node.port.eal_arguments == std::vector<std::string>{"-m", "64"});
  CHECK(node.control_listen == at("0.0.0.0:9"));
  CHECK(node.tuning.heartbeat == 20ms);
  CHECK(node.tuning.election_timeout == 10s);
  CHECK(node.tuning.spare_interval == 0s);
  CHECK(node.tuning.coefficients == CoefficientSource::system);
  CHECK(node.cores.dataplane == 0U);
  CHECK(node.cores.log == 1U);
  CHECK(node.cores.sidecar == 2U);
  CHECK(node.cores.sharing == std::vector<unsigned>{3, 4});
  CHECK(node.log_level == log::Level::debug);
}

TEST_CASE_METHOD(NodeFolder, "overrides take plain values") {
  const NodeConfig node =
      load({"data.driver=af_xdp", "data.device=0", "data.address=[::1]:9000", "data.mtu=1280", "data.mtu=3000",
            "data.memif_server=true", "data.eal_arguments=--lcores=0@(0,1) --no-huge", "cores.sharing=2, 3",
            "resp.max_memory=1GiB", "resp.password_file=", "node.data_folder=my data", "log.level=\"error\"",
            "member.u1.control=10.0.0.9:1"});
  CHECK(node.port.driver == PortDriver::af_xdp);
  CHECK(node.port.device == "0");
  CHECK(node.port.address == at("[::1]:9000"));
  CHECK(node.port.mtu == 3000);
  CHECK(node.port.memif_server);
  CHECK(node.port.eal_arguments == std::vector<std::string>{"--lcores=0@(0,1)", "--no-huge"});
  CHECK(node.cores.sharing == std::vector<unsigned>{2, 3});
  CHECK(node.sidecar.max_memory == GiB);
  CHECK_FALSE(node.sidecar.password);
  CHECK(node.data_folder == folder.path() / "my data");
  CHECK(node.log_level == log::Level::error);
  CHECK(node.control_addresses.at(NodeId(3)) == at("10.0.0.9:1"));

  const std::string awkward = "a \"b\" c\\d, é";
  CHECK(load({"data.eal_arguments=[" + config::quote(awkward) + "]"}).port.eal_arguments == std::vector{awkward});
}

TEST_CASE_METHOD(NodeFolder, "a mistake in the file is named by its line and key") {
  const auto [from, to, start, advice] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"driver =", "drvier =", "data.drvier: unknown key", "Did you mean driver?"},
      {"password_file =", "password =", "resp.password: unknown key", "Did you mean password_file?"},
      {"[data]", "[data]\nheartbeat = '1s'", "data.heartbeat: unknown key", "is a key of [tuning]"},
      {"# A trusted", "mtu = 1500 #", "mtu: unknown key", "is a key of [data]"},
      {"[data]", "[Data]", "[Data]: unknown table", "Did you mean data?"},
      {"[data]", "[[data]]", "[[data]]: write this as [data]", ""},
      {"\"udp\"", "\"dpdk\"", "data.driver: expected one of", "\"af_xdp\""},
      {"driver = ", "driver =\u00A0", "driver: ", "no-break space"},
      {"\"udp\"", "udp", "driver: ", "quotes"},
      {"[resp]", "[resp]\nrequest_deadline = 10s", "request_deadline: ", "quotes"},
      {"[resp]", "[resp]\nrequest_deadline = 10", "resp.request_deadline: ", "with its unit"},
      {"[resp]", "[resp]\nrequest_deadline = '1ms'", "resp.request_deadline: ", "from 10ms to 1h"},
      {"[resp]", "[resp]\nmax_memory = '1GB'", "resp.max_memory: ", "GiB"},
      {"[resp]", "[resp]\nmax_memory = 512", "resp.max_memory: ", "512 bytes"},
      {"[resp]", "[resp]\nscript_time = '0ms'", "resp.script_time: ", "from 1ms to"},
      {"[resp]", "[resp]\nscript_memory = '1KiB'", "resp.script_memory: ", "at least \"256KiB\""},
      {"[resp]", "[resp]\nscript_memory = '1GiB'", "resp.script_memory: ", "the most is \"256MiB\""},
      {"[data]", "[data]\nmtu = 100", "data.mtu: ", "from 1280 to 9000, found 100"},
      {"[data]", "[data]\nmtu = -1", "data.mtu: ", "found -1"},
      {"[data]", "[data]\nmtu = '1500'", "data.mtu: ", "without quotes"},
      {"[data]", "[data]\nmtu = 1500\nmtu = 1400", "mtu: ", "redefine"},
      {"[data]", "[data]\ngateway = '::1'", "data.gateway: ", "both be IPv4"},
      {"127.0.0.1:7500", "local host:7500", "data.address: ", "host name"},
      {"127.0.0.1:7500", "127.0.0.1:70000", "data.address: ", "1 to 65535"},
      {"127.0.0.1:7500", "0.0.0.0:7500", "data.address: ", "cannot send to 0.0.0.0"},
      {"127.0.0.1:7379", "0.0.0.0:7401", "resp.address: ", "control port"},
      {"127.0.0.1:7404", "127.0.0.1:7403", "member.control: ", "also u1's"},
      {"= \"password\"", "= \"gone\"", "resp.password_file: ", "gone: No such file"},
      {"= \"data\"", "= \"~/data\"", "node.data_folder: ", "not expanded"},
      {"= \"data\"", R"(= "data\new")", "node.data_folder: ", "control characters"},
      {"name = \"t1\"", "name = \"t9\"", "node.name: ", "t1, t2, u1"},
      {"name = \"u2\"", "name = \"u1\"", "member.name: ", "two members"},
      {"x = 4", "x = 3", "member.x: ", "same share"},
      {"provider-2", "provider-1", "member.provider: ", "hosts u1, u2"},
      {"trusted = true", "trusted = \"yes\"", "member.trusted: ", "true or false"},
      {"c1c1c1", "c1", "cluster.id: ", "32 hex digits"},
      {"threshold = 2", "threshold = 1", "cluster.threshold: ", "--trusted 2 --untrusted 4 --threshold 2"},
      {"[cluster]", "[cluster]\nq1 = 4", "cluster.q1: ", "needs quorums = \"flexible\""},
      {"quorums = \"majority\"", "q1 = 3\nq2 = 4\nquorums = 'flexible'", "cluster.quorums: ", "--q1 4 --q2 4"},
  }));
  const std::string place = edit(from, to);
  CHECK_THAT(refusal(), StartsWith(place + ": " + start) && Contains(advice));
}

TEST_CASE_METHOD(NodeFolder, "a missing key points at its table") {
  const std::string place = edit("[credentials]", "[credentials]");
  edit("key = \"node.key\"", "");
  CHECK(refusal() == place + ": credentials.key: this key is required");
}

TEST_CASE_METHOD(NodeFolder, "settings that do not go together are refused") {
  using Overrides = std::vector<std::string>;
  const auto [overrides, complaint] = GENERATE(table<Overrides, std::string>({
      {Overrides{"cores.log=1", "cores.sharing=2,1"}, "--set: cores.sharing: core 1 is already given to cores.log"},
      {Overrides{"cores.sharing=2,2"}, "core 2 is already given"},
      {Overrides{"tuning.heartbeat=500ms"}, "tuning.heartbeat: election_timeout (1s) must be at least 4 times"},
      {Overrides{"tuning.spare_interval=21ms"}, "tuning.spare_interval: "},
      {Overrides{"tuning.election_timeout=100ms"}, "tuning.election_timeout: "},
      {Overrides{"resp.password_file=", "resp.address=0.0.0.0:7379"}, "Set resp.password_file"},
      {Overrides{"data.driver=pci"}, "data.device: the pci driver needs this key"},
      {Overrides{"node.name=t2"}, "belongs to t1 (trusted), and this node is t2"},
      {Overrides{"cluster.threshold=3"}, "--trusted 2 --untrusted 5 --threshold 3"},
      {Overrides{"data.mut=1500"}, "--set: data.mut: unknown key. Did you mean mtu?"},
      {Overrides{"data.mut="}, "unknown key"},
      {Overrides{"logs.level=off"}, "Did you mean log?"},
      {Overrides{"mtu=1.5"}, "table.key=value"},
      {Overrides{"data.mtu"}, "table.key=value"},
      {Overrides{"member.u9.control=127.0.0.1:1"}, "no [[member]] is named \"u9\""},
  }));
  CHECK_THAT(refusal(overrides), Contains(complaint));
}

TEST_CASE_METHOD(NodeFolder, "the filter and the NIC's settings fit their drivers") {
  CHECK_FALSE(load().port.filter.enabled);
  CHECK(load({"data.driver=af_xdp", "data.device=e0"}).port.filter.enabled);
  const FilterSettings filter =
      load({"data.filter=true", "data.device=e0", "data.prune_votes=true", "data.flood_limit=0"}).port.filter;
  CHECK((filter.enabled && filter.prune_votes && filter.flood_limit == 0));
  const PortSettings nic =
      load({"data.driver=vdev", "data.device=net_tap0", "data.vlan=7", "data.queues=4", "data.offloads=false"}).port;
  CHECK((nic.driver == PortDriver::vdev && nic.vlan == 7 && nic.queues == 4 && !nic.offloads));

  CHECK_THAT(refusal({"data.filter=true"}), Contains("data.device"));
  CHECK_THAT(refusal({"data.filter=true", "data.driver=pci", "data.device=0000:3b:00.0"}), Contains("before XDP"));
  CHECK_THAT(refusal({"data.prune_votes=true"}), Contains("needs data.filter"));
  CHECK_THAT(refusal({"data.flood_limit=5"}), Contains("at least 1000"));
  CHECK_THAT(refusal({"data.vlan=7"}), Contains("VLAN interface"));
  CHECK_THAT(refusal({"data.vlan=4095"}), Contains("4094"));
  CHECK_THAT(refusal({"data.queues=0"}), Contains("data.queues"));
}

TEST_CASE_METHOD(NodeFolder, "an untrusted node serves no clients") {
  become("u1");
  CHECK_FALSE(load().resp_address);
  CHECK_THAT(refusal({"resp.address=127.0.0.1:1"}), Contains("[resp]: u1 is untrusted"));
  CHECK_THAT(refusal({"cores.sidecar=1"}), Contains("cores.sidecar: u1 is untrusted"));
}

TEST_CASE_METHOD(NodeFolder, "files saved on Windows are read, or the encoding is named") {
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : text) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  text = windows;
  folder.write("password", "\xEF\xBB\xBFopen sesame\r\n  \r\n");
  CHECK(load().cluster == description.cluster);
  CHECK(load().sidecar.password == "open sesame");
  const std::string place = edit("driver =", "drivr =");
  CHECK_THAT(refusal(), StartsWith(place + ":"));
  text = std::string("\xFF\xFE#\0", 4);
  CHECK_THAT(refusal(), Contains("save it as UTF-8"));
}

TEST_CASE_METHOD(NodeFolder, "what is not a configuration file is named") {
  CHECK_THAT(error_from([&] { load_node_config(folder.path(), {}); }), Contains("Is a directory"));
  CHECK_THAT(error_from([&] { load_node_config(folder.path() / "gone", {}); }), Contains("gone: No such file"));
  text.clear();
  CHECK_THAT(refusal(), Contains("there is no [cluster]"));
  text.assign(limits::configuration_bytes + 1, '#');
  CHECK_THAT(refusal(), Contains("over the limit"));
}

TEST_CASE_METHOD(NodeFolder, "a password is never guessed at, nor quoted") {
  const std::string content = GENERATE(as<std::string>(), "", "\n", "secret\nsecond", "secret \n", "\tsecret",
                                       "secret" + std::string(limits::password_bytes, 'x'));
  folder.write("password", content);
  CHECK_THAT(refusal(), Contains("resp.password_file: ") && !Contains("secret"));
}

TEST_CASE("times and sizes") {
  CHECK(parse_duration("10s") == 10s);
  CHECK(parse_duration("0.25 S") == 250ms);
  CHECK(parse_duration("2m") == 2min);
  CHECK(parse_duration("750us") == 750us);
  CHECK(parse_size("512MiB") == 512 * MiB);
  CHECK(parse_size("1.5 gib") == 1536 * MiB);
  CHECK(parse_size("4096") == 4096U);
  for (const char* bad : {"", "s", "10", "-1s", "1,5s", "1e3s", "nans", "infs", "1s2", "99999999999999999999h"}) {
    CHECK_FALSE(parse_duration(bad));
  }
  for (const char* bad : {"", "MiB", "-1", "1.5", "1MB", "1,024", "99999999TiB"}) CHECK_FALSE(parse_size(bad));
}

TEST_CASE("every kind of layout survives being written and read") {
  const LayoutPlan plan = GENERATE(LayoutPlan{3, 0, 1}, LayoutPlan{2, 3, 2, {}, {"t2"}, SiteLoss::accepted},
                                   LayoutPlan{1, 4, 2, {QuorumKind::flexible, 3, 4}},
                                   LayoutPlan{2, 14, 2, {.kind = QuorumKind::grid, .columns = 4}});
  ClusterDescription description = describe(plan);
  description.cluster.scheme = SchemePolicy::automatic;
  const ScratchFolder folder;
  CHECK(load_admin_config(folder.write("cluster.toml", format_admin_config(description))).description == description);
}

TEST_CASE("a recovery kit loads whole, or not at all") {
  const RecoveryKit kit{describe({}), make_authority("cluster").certificate, make_authority("recovery")};
  std::string text = format_recovery_kit(kit);
  const ScratchFolder folder;
  const RecoveryKit loaded = load_recovery_kit(folder.write("kit", text));
  CHECK(loaded.description == kit.description);
  CHECK(loaded.authority == kit.authority);
  CHECK(loaded.root.certificate == kit.root.certificate);
  CHECK(loaded.root.key == kit.root.key);
  for (size_t length = 0; length + 1 < text.size(); length += length + 300 < text.size() ? 37 : 1) {
    INFO("cut at " << length);
    CHECK_THROWS_AS(load_recovery_kit(folder.write("kit", text.substr(0, length))), Error);
  }
  text.replace(text.find("format = 1"), 10, "format = 2\n[novelty]");
  CHECK_THAT(error_from([&] { load_recovery_kit(folder.write("kit", text)); }), Contains("newer Sherd"));
}

TEST_CASE("one wrong letter in a recovery kit is found") {
  const std::string text =
      format_recovery_kit({describe({}), make_authority("cluster").certificate, make_authority("recovery")});
  const auto [landmark, distance, complaint] = GENERATE(table<std::string, size_t, std::string>({
      {"\nid = ", 10, "kit.checksum"},
      {"\nfolder = ", 20, "kit.checksum"},
      {"\nauthority = ", 70, "keys.authority"},
      {"\nroot_certificate = ", 300, "keys.root_certificate"},
      {"\nroot_key = ", 80, "keys.root_key"},
  }));
  std::string damaged = text;
  char& letter = damaged.at(text.find(landmark) + distance);
  letter = letter == 'a' ? 'b' : 'a';
  const ScratchFolder folder;
  CHECK_THAT(error_from([&] { load_recovery_kit(folder.write("kit", damaged)); }),
             Contains(complaint) && Contains("damaged"));
}

TEST_CASE_METHOD(NodeFolder, "the recovery seat takes a recovered node's certificate, and no member does") {
  const std::string certificate =
      issue_certificate(make_authority("kit"), {Authority::recovered_node, "t1"}).certificate;
  CHECK(load().recovered_name.empty());
  CHECK_THAT(refusal({"node.name=recovered", "control.listen=127.0.0.1:7600"}), Contains("belongs to t1 (trusted)"));
  folder.write("node.crt", certificate);
  CHECK_THAT(refusal(), Contains("belongs to t1 (recovered)"));
  CHECK_THAT(refusal({"node.name=recovered"}), Contains("control.listen"));
  const NodeConfig node = load({"node.name=recovered", "control.listen=127.0.0.1:7600"});
  CHECK(node.self == recovery_seat);
  CHECK(node.recovered_name == "t1");
}

TEST_CASE_METHOD(NodeFolder, "storage and memory settings") {
  CHECK(load({"resp.client_memory=32MiB"}).sidecar.client_memory == 32 * MiB);
  CHECK_THAT(refusal({"resp.client_memory=256"}), Contains("resp.client_memory") && Contains("64KiB"));
  CHECK(load({"storage.snapshot_after=2MiB"}).sidecar.snapshot_after == 2 * MiB);
  const LogSettings storage =
      load({"storage.segment_size=1MiB", "storage.scrub_rate=0", "storage.scrub_pause=2h"}).storage;
  CHECK(storage.segment_bytes == 1 * MiB);
  CHECK(storage.scrub_bytes_per_second == 0);
  CHECK(storage.scrub_pause == 2h);
  CHECK_THAT(refusal({"storage.segment_size=1GiB"}), Contains("256MiB"));
  CHECK_THAT(refusal({"storage.scrub_rate=8"}), Contains("0 for no scrub"));
  CHECK_THAT(refusal({"storage.snapshot_after=64"}), Contains("storage.snapshot_after") && Contains("64KiB"));
}

}  // namespace
}  // namespace sherd::testing
