#include <fmt/core.h>
#include <linux/capability.h>

#include <algorithm>

#include "base/limits.hpp"
#include "cli/console.hpp"
#include "cli/doctor/host_checks.hpp"

namespace sherd::cli::doctor {
namespace {

/// A frame and all that comes before it must fit a page.
constexpr size_t greatest_xdp_mtu = 3500;
constexpr size_t most_xdp_queues = 64;
constexpr size_t socket_buffer_bytes = 16 * MiB;

std::string set_link(const Interface& interface, std::string_view setting) {
  return fmt::format("sudo ip link set {} {}", shell_word(interface.name), setting);
}

/// XDP links came with Linux 5.9.
bool kernel_is_too_old(const Facts& facts) {
  const std::vector<std::string> parts = split(facts.text("/proc/sys/kernel/osrelease"), ".");
  return parts.size() >= 2 && std::pair{leading_number(parts[0]).value_or(0), leading_number(parts[1]).value_or(0)} <
                                  std::pair<uint64_t, uint64_t>{5, 9};
}

std::vector<std::string> missing_capabilities(const Host& host, bool af_xdp) {
  const bool administers = host.has_capability(CAP_SYS_ADMIN);
  std::vector<std::string> missing;
  if (af_xdp && !host.has_capability(CAP_NET_RAW)) missing.emplace_back("CAP_NET_RAW");
  if (!host.has_capability(CAP_NET_ADMIN)) missing.emplace_back("CAP_NET_ADMIN");
  if (!host.has_capability(CAP_BPF) && !administers) missing.emplace_back("CAP_BPF");
  if (!host.has_capability(CAP_PERFMON) && !administers) missing.emplace_back("CAP_PERFMON");
  return missing;
}

/// Says so, and returns false, if the kernel or the process cannot run XDP on any interface.
bool check_xdp_host(const Host& host, bool af_xdp, const Check& check) {
  const std::string new_kernel = "sudo apt-get install linux-image-amd64  # and reboot";
  const std::vector<std::string> missing = missing_capabilities(host, af_xdp);
  const std::string outcome = host.facts.text("process/af_xdp");
  const auto object = [&](const std::string& detail, const std::string& fix) {
    if (host.node != nullptr) return check.fail(detail, fix);
    // Nothing is known to need XDP, so there is no call to change the host.
    check.note(detail, "sherd doctor --config FILE  # if a node is to use af_xdp or the filter");
  };
  if (kernel_is_too_old(host.facts)) {
    object("XDP needs Linux 5.9, and this is " + host.facts.text("/proc/sys/kernel/osrelease"), new_kernel);
  } else if (!missing.empty()) {
    const std::optional<uint64_t> user = host.facts.number("/proc/self/status/Uid");
    object(
        fmt::format("this process lacks {}, which {} needs", join(missing), af_xdp ? "af_xdp" : "the filter"),
        fmt::format(
            "sudo systemd-run --uid={} --same-dir -p AmbientCapabilities='{}' {}", user ? std::to_string(*user) : "UID",
            af_xdp ? "CAP_NET_RAW CAP_NET_ADMIN CAP_BPF CAP_PERFMON CAP_IPC_LOCK" : "CAP_NET_ADMIN CAP_BPF CAP_PERFMON",
            host.node != nullptr ? host.node->start : ""));
  } else if (af_xdp && outcome.find("AF_XDP socket") != std::string::npos) {
    // What else require_af_xdp() objects to, the checks of the build and of locked memory report.
    object(outcome, new_kernel);
  } else {
    return true;
  }
  return false;
}

std::string xdp_support(const Interface& interface) {
  const std::string who =
      interface.driver.empty() ? interface.name : fmt::format("{} ({})", interface.name, interface.driver);
  if (interface.xdp == "zero-copy") return who + " runs XDP in its driver, with zero-copy";
  if (interface.xdp == "native") return who + " runs XDP in its driver, and copies each frame";
  if (interface.xdp == "generic") return who + " has no XDP in its driver, so the kernel emulates it, slowly";
  return fmt::format("whether {} runs XDP in its driver is unknown: only Linux 6.3 and later can be asked", who);
}

void check_xdp_interface(const Host& host, const Interface& interface, const Check& check) {
  const Needs& node = *host.node;
  const bool af_xdp = host.uses(PortDriver::af_xdp);
  const std::string name = shell_word(interface.name);
  if (af_xdp && !interface.ethernet) {
    return check.fail(interface.name + " is not Ethernet", node.start_with("data.driver=udp"));
  }
  if (interface.xdp == "generic") {
    check.warn(xdp_support(interface), node.start_with(af_xdp ? "data.driver=udp" : "data.filter=false"));
  } else {
    check.add(interface.xdp == "unknown" ? Verdict::note : Verdict::ok, xdp_support(interface), {});
  }
  if (interface.xdp_program && !host.node_is_running()) {
    check.fail(fmt::format("{} already has XDP program {}, and this node is not running", interface.name,
                           *interface.xdp_program),
               fmt::format("sudo ip link set dev {} xdp off  # after stopping its owner", name));
  }
  if (interface.xdp != "generic" && interface.lro) {
    check.warn(interface.name + " has LRO on, and most drivers then refuse XDP",
               fmt::format("sudo ethtool -K {} lro off", name));
  }
  if (interface.xdp != "generic" && !interface.loopback && interface.mtu > greatest_xdp_mtu) {
    check.warn(fmt::format("{} has an MTU of {}, and most drivers refuse XDP above {}", interface.name, interface.mtu,
                           greatest_xdp_mtu),
               set_link(interface, fmt::format("mtu {}", std::min(node.port.mtu, greatest_xdp_mtu))));
  }
  if (const size_t bound = std::min(interface.combined_queues, most_xdp_queues);
      af_xdp && bound < interface.receive_queues) {
    const bool separate = interface.receive_queues > interface.combined_queues;
    check.warn(fmt::format("af_xdp would cover {} of the {} receive queues of {}, and the rest are slower", bound,
                           interface.receive_queues, interface.name),
               fmt::format("sudo ethtool -L {} {} {}", name,
                           separate && bound == 1 ? "rx"
                           : separate             ? "rx 0 combined"
                                                  : "combined",
                           bound));
  }
}

void check_mtu(const Host& host, const Interface& interface, Findings& findings) {
  const Check check(findings, "mtu");
  const size_t mtu = host.node->port.mtu;
  if (host.uses(PortDriver::af_xdp) && mtu > greatest_xdp_mtu) {
    return check.fail(fmt::format("data.mtu is {}, and af_xdp takes at most {}", mtu, greatest_xdp_mtu),
                      host.node->start_with(fmt::format("data.mtu={}", std::min(greatest_xdp_mtu, interface.mtu))));
  }
  const std::string detail = fmt::format("data.mtu is {}, and {} carries {}", mtu, interface.name, interface.mtu);
  if (mtu <= interface.mtu) return check.ok(detail);
  check.fail(detail, set_link(interface, fmt::format("mtu {}  # or lower data.mtu", mtu)));
}

void check_socket_buffers(const Host& host, Findings& findings) {
  const uint64_t most = std::min(host.facts.number("/proc/sys/net/core/rmem_max").value_or(socket_buffer_bytes),
                                 host.facts.number("/proc/sys/net/core/wmem_max").value_or(socket_buffer_bytes));
  if (host.has_capability(CAP_NET_ADMIN) || most >= socket_buffer_bytes) return;
  Check(findings, "interface")
      .note(fmt::format("socket buffers are capped at {} KiB, so a busy node would drop datagrams", most / KiB),
            fmt::format("sudo sysctl net.core.rmem_max={0} net.core.wmem_max={0}", socket_buffer_bytes));
}

/// A port of the udp or af_xdp driver.
void check_kernel_port(const Host& host, const Network& network, Findings& findings) {
  const Check check(findings, "interface");
  const PortSettings& port = host.node->port;
  const bool af_xdp = host.uses(PortDriver::af_xdp);
  const bool uses_xdp = af_xdp || port.filter.enabled;
  const Interface* holder = network.holding(port.address);
  const Interface* interface = uses_xdp ? network.find(port.device) : holder;
  if (uses_xdp && interface == nullptr) {
    check.fail("there is no interface " + port.device,
               host.node->start_with("data.device=" + (holder != nullptr ? holder->name : "INTERFACE")));
  }
  if (holder == nullptr) {
    check.fail(fmt::format("no interface has the data address {}", port.address.host_text()),
               fmt::format("sudo ip address add {}/{} dev {}  # or change data.address", port.address.host_text(),
                           port.prefix_length, interface != nullptr ? shell_word(interface->name) : "INTERFACE"));
  }
  if (interface != nullptr) {
    if (!interface->up) {
      check.fail(interface->name + " is down", set_link(*interface, "up"));
    } else if (!interface->carrier) {
      check.fail(interface->name + " has no link",
                 fmt::format("sudo ethtool --identify {}  # blinks the port whose cable to check",
                             shell_word(interface->name)));
    } else if (holder != nullptr) {
      check.ok(fmt::format("{} is up, and the data address {} is on {}", interface->name, port.address.host_text(),
                           holder == interface ? "it" : holder->name));
    }
    check_mtu(host, *interface, findings);
  }
  if (!af_xdp) check_socket_buffers(host, findings);

  const Check xdp(findings, "xdp");
  if (!uses_xdp) return xdp.skip("data.filter is off");
  check_xdp_host(host, af_xdp, xdp);
  if (interface != nullptr) check_xdp_interface(host, *interface, xdp);
}

/// Some virtual devices sit on an interface, which they name as "iface=NAME". Others make one of that name.
void check_virtual_device(const Host& host, const Network& network, Findings& findings) {
  const std::string& device = host.node->port.device;
  const bool takes_it = device.starts_with("net_af_xdp");
  if (!takes_it && !device.starts_with("net_af_packet") && !device.starts_with("net_pcap")) return;
  for (const std::string& argument : split(device, ",")) {
    if (!argument.starts_with("iface=")) continue;
    const std::string name = argument.substr(argument.find('=') + 1);
    const Interface* interface = network.find(name);
    if (interface == nullptr) {
      Check(findings, "interface").fail("there is no interface " + name, "sherd doctor  # lists the NICs");
      continue;
    }
    if (takes_it) check_management(host, name, network.duties(*interface), findings);
    check_mtu(host, *interface, findings);
  }
}

void check_control_address(const Host& host, Findings& findings) {
  const Address& listen = host.node->control_listen;
  if (listen.host == Address{}.host || host.network.holding(listen) != nullptr) return;
  Check(findings, "interface")
      .fail(
          fmt::format("no interface has the control address {}; behind NAT, listen on all of them", listen.host_text()),
          host.node->start_with("control.listen=" + Address{.ipv6 = listen.ipv6, .port = listen.port}.text()));
}

}  // namespace

void check_interfaces(const Host& host, Findings& findings) {
  const Check check(findings, "interface");
  const PortSettings& port = host.node->port;
  check_control_address(host, findings);
  if (!host.node->has_port) return;
  if (!host.uses(PortDriver::udp) && port.address.ipv6) {
    check.fail("the DPDK drivers are IPv4 only", host.node->start_with("data.driver=udp"));
  }
  const bool elsewhere = !port.network_namespace.empty();
  if (elsewhere && host.facts.has("node/namespace_error")) {
    return check.fail(
        host.facts.text("node/namespace_error"),
        host.has_capability(CAP_SYS_ADMIN)
            ? "sudo ip netns add " + shell_word(port.network_namespace.substr(port.network_namespace.rfind('/') + 1))
            : "sudo " + host.node->start);
  }
  const Network network = elsewhere ? Network(host.facts, "node/net") : host.network;
  if (network.interfaces().empty()) {
    return check.skip("the capture lacks the data port's namespace; take it with --config");
  }
  if (host.uses(PortDriver::udp) || host.uses(PortDriver::af_xdp)) return check_kernel_port(host, network, findings);
  if (host.uses(PortDriver::vdev)) check_virtual_device(host, network, findings);
  Check(findings, "xdp").skip("this driver takes frames before XDP could see them");
}

void describe_xdp(const Host& host, const Interface* interface, Findings& findings) {
  const Check check(findings, "xdp");
  if (interface != nullptr) return check.note(xdp_support(*interface));
  if (!check_xdp_host(host, true, check)) return;
  const std::string outcome = host.facts.text("process/af_xdp");
  outcome == "ok" ? check.ok("this kernel and this process can run af_xdp and the filter") : check.note(outcome);
}

}  // namespace sherd::cli::doctor
