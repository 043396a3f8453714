#include "cli/doctor/host_checks.hpp"

#include <unistd.h>

#include <catch2/catch.hpp>

#include "base/limits.hpp"
#include "cli/doctor/disk_check.hpp"
#include "cli/doctor/report.hpp"
#include "tests/unit/doctor/hosts.hpp"

namespace sherd::cli::doctor {
namespace {

using Catch::Contains;
using Names = std::vector<std::string>;

const std::string nic = "/sys/bus/pci/devices/0000:b1:00.0";
const std::string pages = "/sys/devices/system/node/node1/hugepages/hugepages-";
const std::string as_root = "/proc/self/status/CapEff 000001ffffffffff";
const std::string low_limit = "/proc/self/limits/Max_locked_memory 8388608 8388608 bytes";

Needs node_on(PortDriver driver, const std::string& device) {
  const Address control = *Address::parse("192.0.2.10:7411");
  Needs needs{
      .trusted = true, .control_listen = control, .control_address = control, .packets = 20'000, .start = "node"};
  needs.port = {.driver = driver, .address = *Address::parse("198.51.100.10:7400"), .device = device};
  if (driver == PortDriver::pci) needs.cores = {{5, "dataplane"}, {6, "log"}};
  return needs;
}

struct Result {
  Findings findings;

  /// Such as "failed iommu".
  Names faults() const {
    Names names;
    for (const Finding& each : findings) {
      if (each.verdict >= Verdict::warning) names.push_back(std::string(name_of(each.verdict)) + " " + each.check);
    }
    return names;
  }

  /// The worst under that name.
  Finding of(const std::string& check) const {
    const auto rank = [&](const Finding& each) { return std::pair{each.check == check, each.verdict}; };
    const Finding& worst = *std::ranges::max_element(findings, {}, rank);
    REQUIRE(worst.check == check);
    return worst;
  }

  std::string fixes() const {
    std::string all;
    for (const Finding& each : findings) all += each.fix + "\n";
    return all;
  }
};

Result judge(const Facts& facts, const Needs* needs, const std::string& candidate = "") {
  return {check_host(Host(facts, needs), candidate)};
}

Result on_server(const Needs& needs, const Edits& edits = {}) {
  return judge(load_host("composed-server", edits), &needs);
}

Result vet(const std::string& candidate, const Edits& edits = {}) {
  return judge(load_host("composed-server", edits), nullptr, candidate);
}

/// One thing wrong with a host, and the one finding that it must lead to.
struct Case {
  Edits edits;
  std::string fault;
  std::string detail;
  std::string fix;
};

void expect(const Needs& needs, const Case& each) {
  CAPTURE(each.edits, each.detail);
  const Result result = on_server(needs, each.edits);
  CHECK(result.faults() == Names{each.fault});
  const Finding finding = result.of(each.fault.substr(each.fault.find(' ') + 1));
  CHECK_THAT(finding.detail, Contains(each.detail));
  CHECK_THAT(finding.fix, Contains(each.fix));
}

TEST_CASE("each fault of a pci node's host is found alone, with its fix") {
  const Needs needs = node_on(PortDriver::pci, "B1:00.0,key=value");
  CHECK(on_server(needs).faults() == Names{});
  const std::string other = "/sys/bus/pci/devices/0000:b1:00.1";
  const std::string flags = "/proc/cpuinfo/flags ssse3 sse4_1 sse4_2 ";
  const std::string cpu = "/sys/devices/system/cpu/";
  const std::vector<Case> cases{
      {{"-" + nic + "/driver"}, "failed binding", "no driver", "dpdk-devbind.py --bind=vfio-pci 0000:b1:00.0"},
      {{"-" + nic + "/driver", "-/usr/bin"}, "failed binding", "no driver", "apt-get install dpdk &&"},
      {{"/dev/vfio/70 denied"}, "failed binding", "may not open", "chown 998 /dev/vfio/70"},
      {{"-/dev/vfio"}, "failed binding", "there is no /dev/vfio/70", "--device /dev/vfio/70"},
      {{"-" + nic}, "failed device", "there is no PCI device 0000:b1:00.0", "sherd doctor"},
      {{nic + "/current_link_width 4"}, "warning device", "4 of its 16 PCIe lanes", "dmidecode"},
      {{other + "/iommu_group 70"}, "failed iommu", "0000:b1:00.1 (ice)", "ens2f1 down && sudo dpdk-devbind.py"},
      {{pages + "1048576kB/free_hugepages 0"},
       "failed hugepages",
       "0 of 2048 MiB",
       "echo 80 | sudo tee " + pages + "2048kB/nr_"},
      {{"-" + pages + "1048576kB", pages + "2048kB/nr_hugepages 100", pages + "2048kB/free_hugepages 30"},
       "failed hugepages",
       "60 of 200 MiB",
       "echo 150 |"},
      {{low_limit}, "failed locked memory", "8192 KiB", "--memlock=unlimited"},
      {{flags + "avx2"}, "warning cpu", "lacks aes, pclmulqdq", "--firmware-setup"},
      {{"/proc/cpuinfo/flags hypervisor"}, "failed cpu", "DPDK does not start", "host-passthrough"},
      {{cpu + "isolated 6-7,14-15"},
       "warning cores",
       "cores 5,13",
       "domain,5-7,13-15 nohz_full=5-7,13-15 irqaffinity=0-4,8-12"},
      {{cpu + "isolated 5-6"}, "warning cores", "cores 13-14, counting sibling", "domain,5-6,13-14 "},
      {{"-" + cpu + "nohz_full"}, "warning cores", "timer still interrupts cores 5-6", "nohz_full=5-7,13-15"},
      {{cpu + "cpu6/cpufreq/scaling_governor powersave"},
       "warning cores",
       "slow core 6",
       "tee " + cpu + "cpu6/cpufreq"},
      {{"process/allowed_cores 0-5"}, "failed cores", "cpuset has only cores 0-5", "cores.log=4"},
      {{"process/build bpf"}, "failed build", "without dpdk", "-Ddpdk=enabled"},
      {{"process/io_uring Operation not permitted", "/proc/sys/kernel/io_uring_disabled 2"},
       "warning io_uring",
       "not permitted",
       "kernel.io_uring_disabled=0"},
      {{"net/bond0.10/address 192.0.2.11"},
       "failed interface",
       "control address 192.0.2.10",
       "control.listen=0.0.0.0:7411"},
  };
  for (const Case& each : cases) expect(needs, each);
}

TEST_CASE("the way to an IOMMU depends on why there is none") {
  const auto fix = [](const std::string& edit) {
    const Result result = vet("ens2f1", {"-/sys/bus/pci/devices/0000:b1:00.1/iommu_group", edit});
    CHECK(result.faults() == Names{"failed iommu"});
    return result.of("iommu").fix;
  };
  CHECK_THAT(fix("/proc/cmdline"), Contains("intel_iommu=on iommu=pt") && Contains("update-grub"));
  CHECK_THAT(fix("/proc/cmdline intel_iommu=on"), Contains("--firmware-setup"));
  CHECK_THAT(fix("/proc/cmdline amd_iommu=off"), Contains("sed") && Contains("amd_iommu=off"));
  CHECK_THAT(fix("/proc/cpuinfo/flags ssse3 sse4_1 sse4_2 aes pclmulqdq avx2 hypervisor"), Contains("unsafe_noiommu"));
}

TEST_CASE("a NIC that no IOMMU confines is a risk, and is for root alone") {
  const Needs needs = node_on(PortDriver::pci, "0000:b1:00.0");
  Edits unconfined =
      GENERATE(Edits{"/sys/module/vfio/parameters/enable_unsafe_noiommu_mode Y",
                     "/sys/kernel/iommu_groups/70/name vfio-noiommu", "-/dev/vfio/70", "/dev/vfio/noiommu-70 usable"},
               Edits{nic + "/driver uio_pci_generic"});
  CHECK(on_server(needs, unconfined).faults() == Names{"warning iommu", "failed binding"});
  unconfined.emplace_back("/proc/self/status/Uid 0 0 0 0");
  CHECK(on_server(needs, unconfined).faults() == Names{"warning iommu"});
  expect(needs, {{nic + "/driver igb_uio", "/sys/kernel/iommu_groups/70/type DMA", "/proc/self/status/Uid 0"},
                 "failed iommu",
                 "translates",
                 "--bind=vfio-pci"});
}

TEST_CASE("hugepages count only on the NIC's NUMA node, and a running node may hold them") {
  Needs needs = node_on(PortDriver::pci, "0000:3b:00.0");
  needs.cores = {};
  const Result far = on_server(needs, {"-net/ens1np0/address"});
  CHECK(far.faults() == Names{"failed hugepages", "warning cores"});
  CHECK_THAT(far.of("hugepages").fix, Contains("node0/hugepages"));
  CHECK_THAT(far.of("binding").detail, Contains("without rebinding"));
  CHECK(far.of("cores").fix == "node --set cores.dataplane=1");
  CHECK(on_server(needs, {"/sys/bus/pci/devices/0000:3b:00.0/numa_node -1"}).of("hugepages").verdict == Verdict::ok);
  needs.port.eal_arguments = {"--no-huge"};
  CHECK(on_server(needs).of("hugepages").verdict == Verdict::skipped);

  needs = node_on(PortDriver::pci, "0000:b1:00.0");
  CHECK(on_server(needs, {pages + "1048576kB/free_hugepages 0", "node/running yes"}).faults() == Names{});
  needs.port.queues = 64;
  needs.port.mtu = 9000;
  CHECK(on_server(needs).faults() == Names{"failed hugepages"});
}

TEST_CASE("a badly chosen core is moved to a spare one near the NIC") {
  Needs needs = node_on(PortDriver::pci, "0000:b1:00.0");
  needs.cores = {{5, "dataplane"}, {13, "log"}};
  expect(needs, {{}, "warning cores", "5 and 13 are threads of one physical core", "cores.log=6"});
  needs.cores = {{5, "dataplane"}, {6, "sharing"}, {40, "sharing"}};
  expect(needs, {{}, "failed cores", "the host has only cores 0-15", "cores.sharing=6,7"});
  needs.cores = {{2, "dataplane"}};
  expect(needs, {{"/sys/fs/cgroup/cpuset.cpus.isolated 2,10", "/sys/devices/system/cpu/nohz_full 2"},
                 "warning cores",
                 "NUMA node has cores 4-7,12-15",
                 "cores.dataplane=5"});
  needs.cores = {{5, "dataplane"}, {6, "log"}};
  expect(needs, {{"process/allowed_cores 5-6"}, "warning cores", "leaves none", "cores."});
}

TEST_CASE("no command is offered that would take a management NIC from the kernel") {
  SECTION("under a bond and a VLAN") {
    const Result result = vet(GENERATE("eno2", "01:00.1"));
    CHECK_THAT(result.of("management").detail, Contains("the default route on bond0.10, SSH from 203.0.113.7"));
    CHECK(result.of("management").verdict == Verdict::warning);
    CHECK_THAT(result.fixes(), !Contains("devbind") && !Contains("down") && Contains("--device 0000:b1:00.1"));
  }
  SECTION("in the IOMMU group of one") {
    const Result result = vet("eno3");
    CHECK(result.of("management").verdict == Verdict::ok);
    CHECK(result.of("iommu").verdict == Verdict::failed);
    CHECK_THAT(result.of("iommu").detail,
               Contains("0000:01:00.0 (igb, with the default route") && !Contains("pcieport"));
    CHECK_THAT(result.fixes(), !Contains("devbind"));
  }
  SECTION("in the IOMMU group of a disk") {
    const Result result = vet("ens2f1", {"/sys/bus/pci/devices/0000:18:00.0/iommu_group 71"});
    CHECK(result.faults() == Names{"failed iommu"});
    CHECK_THAT(result.fixes(), !Contains("devbind"));
  }
  SECTION("with its interface in another namespace") {
    const Result result = vet("0000:b1:00.1", {"-net/ens2f1"});
    CHECK(result.faults() == Names{"warning management"});
    CHECK_THAT(result.fixes(), !Contains("devbind"));
  }
  SECTION("with only the node's control address") {
    Needs needs = node_on(PortDriver::pci, "0000:b1:00.1");
    needs.control_listen = *Address::parse("0.0.0.0:7411");
    const Result result = on_server(needs, {"-net/bond0.10/address", "net/ens2f1/address 192.0.2.10"});
    CHECK(result.faults() == Names{"warning management", "failed binding"});
    CHECK_THAT(result.of("management").detail, Contains("carries the node's control address."));
    CHECK_THAT(result.fixes(), !Contains("devbind"));
  }
  SECTION("under a virtual device that takes every frame") {
    expect(node_on(PortDriver::vdev, "net_af_xdp0,iface=eno1"),
           {{}, "warning management", "default route", "--device"});
  }
}

TEST_CASE("a NIC that is in use without a default route is not spare") {
  const std::vector<std::pair<Edits, std::string>> uses{
      {{"net/ens2f1/address 10.1.1.1"}, "the address 10.1.1.1."},
      {{"net/ens2f1/under bond1", "net/bond1/under vlan7", "net/vlan7/address fd00::1"},
       "the address fd00::1 on vlan7"},
      {{"net/ens2f1/under ovs-system", "net/ovs-system/driver openvswitch"}, "the traffic of Open vSwitch"},
      {{"net/ens2f1/under br0", "net/br0/driver bridge"}, "the traffic of bridge br0"},
  };
  for (const auto& [edits, duty] : uses) {
    CAPTURE(edits);
    const Result result = vet("ens2f1", edits);
    CHECK(result.faults() == Names{"warning management"});
    const std::string detail = result.of("management").detail;
    CHECK_THAT(detail, Contains("carries " + duty));
    CHECK(detail.ends_with("remove it first") == duty.starts_with("the address"));
    CHECK_THAT(result.fixes(), !Contains("devbind") && !Contains("down"));
    CHECK(vet("eno1", edits).of("management").fix ==
          "sherd doctor --device 0000:b1:00.0  # this NIC is spare, unless a DPDK program or a guest has it");
  }
}

TEST_CASE("a NIC that DPDK takes without rebinding fails while the host has an address on it") {
  const std::string driver = "/sys/bus/pci/devices/0000:3b:00.0/driver " + std::string(GENERATE("mlx5_core", "mana"));
  const std::string bare = "-net/ens1np0/address";
  const Needs needs = node_on(PortDriver::pci, "0000:3b:00.0");
  const auto refusal = [&](const Edits& edits) {
    CHECK(vet("ens1np0", edits).of("binding").verdict == Verdict::failed);
    const Finding finding = on_server(needs, edits).of("binding");
    CHECK(finding.verdict == Verdict::failed);
    CHECK_THAT(finding.detail, Contains("all the traffic") && Contains("another NIC or the af_xdp driver"));
    return finding.fix;
  };
  CHECK_THAT(refusal({driver}), Contains("sudo ip address flush dev ens1np0  # only if"));
  CHECK_THAT(refusal({driver, bare, "net/ens1np0/under vlan7", "net/vlan7/address 10.1.1.1"}),
             Contains("flush dev vlan7") && !Contains("ens1np0"));
  CHECK_THAT(refusal({driver, bare, "net/ens1np0/under bond0"}), !Contains("flush") && Contains("0000:b1:00.1"));
  CHECK(on_server(needs, {driver, bare}).of("binding").verdict == Verdict::ok);
  CHECK_THAT(vet("eno1", {driver, bare}).of("management").fix, Contains("--device 0000:3b:00.0"));
}

TEST_CASE("what no node is known to need leads to a closer look, and to no change of the host") {
  const Result result = judge(load_host("recorded-unprivileged"), nullptr);
  CHECK(result.of("iommu").verdict == Verdict::note);
  CHECK(result.of("iommu").fix.starts_with("sherd doctor --device NIC "));
  CHECK(result.of("xdp").fix.starts_with("sherd doctor --config FILE "));
  const Facts old = load_host("recorded-virtual-machine", {"/proc/sys/kernel/osrelease 5.4.0"});
  CHECK(judge(old, nullptr).of("xdp").fix.starts_with("sherd doctor --config FILE "));
}

TEST_CASE("a spare NIC passes before it is bound, and is given the command") {
  const Result result = vet("ens2f1");
  CHECK(result.faults() == Names{});
  CHECK(result.of("binding").fix ==
        "sudo modprobe vfio-pci && sudo ip link set ens2f1 down && sudo dpdk-devbind.py --bind=vfio-pci 0000:b1:00.1");
  CHECK_THAT(vet("18:00.0").of("device").detail, Contains("is not a NIC"));
  CHECK(vet("eth9").faults() == Names{"failed device"});
  expect(node_on(PortDriver::pci, "ens2f1"),
         {{"/sys/bus/pci/devices/0000:b1:00.1/driver vfio-pci", "/dev/vfio/71 usable"},
          "failed device",
          "is an interface",
          "data.device=0000:b1:00.1"});
}

TEST_CASE("each fault of an af_xdp node's host is found alone, with its fix") {
  Needs needs = node_on(PortDriver::af_xdp, "ens1np0");
  needs.port.mtu = 3000;
  CHECK(on_server(needs, {as_root}).faults() == Names{});
  CHECK(on_server(needs, {as_root, "net/ens1np0/xdp_program 7", "node/running yes"}).faults() == Names{});
  const std::string port = "net/ens1np0/";
  const std::vector<Case> cases{
      {{},
       "failed xdp",
       "lacks CAP_NET_RAW, CAP_NET_ADMIN, CAP_BPF, CAP_PERFMON",
       "--uid=998 --same-dir -p AmbientCapabilities"},
      {{"/proc/self/status/CapEff 000000c000003000", low_limit}, "failed locked memory", "af_xdp", "--memlock"},
      {{as_root, "/proc/sys/kernel/osrelease 5.4.0-150"}, "failed xdp", "Linux 5.9", "linux-image"},
      {{as_root, "process/af_xdp cannot make an AF_XDP socket: no"}, "failed xdp", "socket", "linux-image"},
      {{as_root, "process/build dpdk"}, "failed build", "without bpf", "-Dbpf=enabled"},
      {{as_root, port + "xdp_program 7"}, "failed xdp", "program 7", "ip link set dev ens1np0 xdp off"},
      {{as_root, port + "xdp generic"}, "warning xdp", "emulates", "data.driver=udp"},
      {{as_root, port + "lro on"}, "warning xdp", "LRO", "ethtool -K ens1np0 lro off"},
      {{as_root, port + "mtu 9000"}, "warning xdp", "above 3500", "ens1np0 mtu 3000"},
      {{as_root, port + "mtu 1500"}, "failed mtu", "carries 1500", "ens1np0 mtu 3000"},
      {{as_root, port + "combined_queues 96", port + "receive_queues 96"},
       "warning xdp",
       "64 of the 96",
       "-L ens1np0 combined 64"},
      {{as_root, port + "state down ethernet"}, "failed interface", "is down", "ip link set ens1np0 up"},
      {{as_root, port + "state up ethernet"}, "failed interface", "no link", "--identify ens1np0"},
      {{as_root, port + "state up carrier"}, "failed xdp", "not Ethernet", "data.driver=udp"},
      {{as_root, "-" + port + "address"}, "failed interface", "198.51.100.10", "add 198.51.100.10/24 dev ens1np0"},
  };
  for (const Case& each : cases) expect(needs, each);
  needs.port.mtu = 4000;
  expect(needs, {{as_root}, "failed mtu", "at most 3500", "data.mtu=3000"});
  needs.port.device = "eth9";
  expect(needs, {{as_root}, "failed interface", "no interface eth9", "data.device=ens1np0"});
}

TEST_CASE("a udp node needs privileges only for the filter, and for staying out of swap") {
  Needs needs = node_on(PortDriver::udp, "ens1np0");
  const Edits bare{low_limit, "-/sys/bus", "-/sys/devices/system/node", "process/build"};
  CHECK(on_server(needs, bare).faults() == Names{});
  const Edits swapping{low_limit, "/proc/meminfo/SwapTotal 1024 kB"};
  expect(needs, {swapping, "warning locked memory", "swap", "--memlock"});
  needs.trusted = false;
  CHECK(on_server(needs, swapping).faults() == Names{});
  needs.port.filter.enabled = true;
  expect(needs,
         {{}, "failed xdp", "lacks CAP_NET_ADMIN, CAP_BPF, CAP_PERFMON, which the filter", "AmbientCapabilities"});
  CHECK(on_server(needs, {"/proc/self/status/CapEff 000000c000001000", low_limit}).faults() == Names{});
}

TEST_CASE("the recorded virtual machine is sound in general, and its only NIC is not for DPDK") {
  const Facts root = load_host("recorded-virtual-machine");
  const Facts user = load_host("recorded-unprivileged");
  CHECK(judge(root, nullptr).faults() == Names{});
  CHECK(judge(user, nullptr).faults() == Names{});
  CHECK(judge(root, nullptr).of("xdp").verdict == Verdict::ok);
  CHECK_THAT(judge(user, nullptr).of("xdp").detail, Contains("lacks CAP_NET_RAW"));
  CHECK(judge(root, nullptr, "eth0").faults() == Names{"warning management", "failed iommu", "failed hugepages"});
  CHECK(judge(user, nullptr, "eth0").of("locked memory").verdict == Verdict::failed);
  CHECK_THAT(judge(root, nullptr, "00:03.0").fixes(), !Contains("devbind") && Contains("data.driver=af_xdp"));
}

TEST_CASE("the table of NICs shows what each carries") {
  const Facts facts =
      load_host("composed-server", {"-net/eno2", "-/sys/bus/pci/devices/0000:01:00.1", "-net/bond0.10/ssh"});
  const Report report{{{"sync", Verdict::failed, "a\x1b[2Jb", "mend"}}, list_nics(Host(facts, nullptr))};
  CHECK(format_table(report) == R"(CHECK  RESULT  DETAIL
sync   FAILED  a?[2Jb
                 $ mend

PCI           INTERFACE  DRIVER               NUMA  GROUP  LINK      MTU   XDP        CARRIES
0000:01:00.0  eno1       igb                  0     20     1 Gb/s    1500  native     the default route on bond0.10
0000:01:00.2  eno3       igb                  0     20     down      1500  native     -
0000:3b:00.0  ens1np0    mlx5_core            0     40     100 Gb/s  3000  zero-copy  the address 198.51.100.10
0000:b1:00.0  -          vfio-pci             1     70     -         -     -          -
0000:b1:00.1  ens2f1     ice                  1     71     100 Gb/s  1500  zero-copy  -
-             bond0.10   802.1Q VLAN Support  -     -      2 Gb/s    1500  unknown    the default route

1 failure, 0 warnings.)");
}

TEST_CASE("only the node's own folder is to be given away, remounted or moved") {
  const auto fix = [](FolderKind kind, const SyncMeasurement& measurement) {
    Findings findings;
    check_syncs("/data", kind, measurement, findings);
    return findings.at(0).fix;
  };
  for (const int error : {EACCES, EPERM, EROFS, ENOENT}) {
    CHECK(fix(FolderKind::other, {.error = error}).starts_with("sherd doctor --folder FOLDER "));
  }
  CHECK_THAT(fix(FolderKind::data, {.error = EACCES}), Contains("chown -R " + std::to_string(geteuid()) + " /data "));
  for (const SyncMeasurement& poor : {SyncMeasurement{.in_memory = true}, SyncMeasurement{.times = {1ms}},
                                      SyncMeasurement{.direct = true, .times = {1s}}}) {
    CHECK(fix(FolderKind::other, poor).starts_with("sherd doctor --folder FOLDER_ON_AN_SSD "));
    CHECK_THAT(fix(FolderKind::data, poor), Contains("mv -t FOLDER_ON_AN_SSD /data "));
  }
}

TEST_CASE("a disk is judged by its median sync") {
  const auto verdict = [](const SyncMeasurement& measurement) {
    Findings findings;
    check_syncs("/data", FolderKind::data, measurement, findings);
    REQUIRE(findings.size() == 1);
    return findings.front().verdict;
  };
  CHECK(verdict({.free_bytes = GiB, .direct = true, .times = {1ms, 900ms, 2ms}}) == Verdict::ok);
  CHECK(verdict({.free_bytes = GiB, .direct = true, .times = {30ms, 1ms, 20ms}}) == Verdict::warning);
  CHECK(verdict({.free_bytes = GiB, .direct = false, .times = {1ms}}) == Verdict::warning);
  CHECK(verdict({.free_bytes = GiB, .in_memory = true}) == Verdict::warning);
  CHECK(verdict({.free_bytes = MiB}) == Verdict::failed);
  CHECK(verdict({.error = EIO}) == Verdict::failed);
  CHECK(verdict({.error = EOPNOTSUPP}) == Verdict::skipped);
}

}  // namespace
}  // namespace sherd::cli::doctor
