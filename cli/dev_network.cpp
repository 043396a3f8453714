#include "cli/dev_network.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

#include "base/assert.hpp"
#include "base/error.hpp"
#include "bpf/af_xdp_support.hpp"
#include "link/udp/network_namespace.hpp"

namespace sherd {
namespace {

constexpr const char* node_interface = "data0";
constexpr unsigned prefix_length = 24;
constexpr size_t most_nodes = 250;
constexpr uint16_t data_port = 7400;
/// veth's cost is per frame, so frames are about as large as its XDP takes on any kernel configuration.
constexpr size_t mtu = 3000;

/// From the range set aside for benchmarks, though no route leads out of these namespaces.
Address node_address(size_t index) {
  return {.host = {198, 18, 0, static_cast<uint8_t>(index + 1)}, .port = data_port};
}

Descriptor memory_file(std::string_view content) {
  Descriptor file(memfd_create("ip", MFD_CLOEXEC));
  if (!file || pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content)) {
    throw Error("cannot make a file in memory: {}", describe_errno(errno));
  }
  return file;
}

/// Runs `commands`, one a line, in the calling thread's namespace.
void run_ip(const std::string& commands) {
  const Descriptor input = memory_file(commands);
  const Descriptor output = memory_file("");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDERR_FILENO);
  const std::array<const char*, 4> arguments{"ip", "-batch", "-", nullptr};
  pid_t child = 0;
  int code = ENOENT;
  for (const char* program : {"ip", "/usr/sbin/ip", "/sbin/ip"}) {
    code = posix_spawnp(&child, program, &actions, nullptr, const_cast<char* const*>(arguments.data()), environ);
    if (code != ENOENT) break;
  }
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw Error("cannot run `ip`: {}; install iproute2", describe_errno(code));

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return;
  std::array<char, 512> said{};
  const ssize_t length = pread(output.get(), said.data(), said.size(), 0);
  const std::string_view complaint(said.data(), length > 0 ? static_cast<size_t>(length) : 0);
  throw Error("`ip` cannot build the private network, which needs CAP_NET_ADMIN and a kernel with veth and bridges: {}",
              complaint.substr(0, complaint.find('\n')));
}

/// For the calling thread's namespace. These only save work, so one that is absent or read-only is left as it is.
void tune(const char* setting, char value) {
  const Descriptor file(::open(fmt::format("/proc/sys/net/{}", setting).c_str(), O_WRONLY | O_CLOEXEC));
  if (file) std::ignore = ::write(file.get(), &value, 1);
}

}  // namespace

std::optional<std::string> DevNetwork::unavailable() {
  try {
    require_af_xdp();
    const DevNetwork trial(1);
    const NamespaceVisit visit(trial.port(0).network_namespace);
    try_af_xdp(node_interface);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

DevNetwork::DevNetwork(size_t nodes) {
  if (nodes > most_nodes) throw Error("a private network holds at most {} nodes, not {}", most_nodes, nodes);
  bridge_namespace_ = make_network_namespace();
  std::string commands = fmt::format("link add hub mtu {} up type bridge stp_state 0 mcast_snooping 0\n", mtu);
  for (size_t index = 0; index < nodes; ++index) {
    const Descriptor& home = node_namespaces_.emplace_back(make_network_namespace());
    commands += fmt::format(
        "link add node{0} mtu {1} numrxqueues 1 numtxqueues 1 master hub up type veth "
        "peer name {2} mtu {1} numrxqueues 1 numtxqueues 1 netns {3}\n",
        index, mtu, node_interface, namespace_path(home));
  }
  {
    const NamespaceVisit visit(namespace_path(bridge_namespace_));
    tune("ipv6/conf/default/disable_ipv6", '1');
    tune("bridge/bridge-nf-call-iptables", '0');
    tune("bridge/bridge-nf-call-arptables", '0');
    run_ip(commands);
  }
  for (size_t index = 0; index < nodes; ++index) {
    const NamespaceVisit visit(namespace_path(node_namespaces_[index]));
    tune("ipv6/conf/all/disable_ipv6", '1');
    run_ip(fmt::format("address add {0}/{1} dev {2}\nlink set lo up\nlink set {2} up\n",
                       node_address(index).host_text(), prefix_length, node_interface));
  }
  // The bridge forwards on a port only once the kernel has noticed its carrier. Asking after each makes it look now;
  // otherwise the first ARP request could be lost, and the next is a second later.
  commands.clear();
  for (size_t index = 0; index < nodes; ++index) commands += fmt::format("link show dev node{}\n", index);
  const NamespaceVisit visit(namespace_path(bridge_namespace_));
  run_ip(commands);
}

PortSettings DevNetwork::port(size_t index) const {
  SHERD_ASSERT(index < node_namespaces_.size());
  return {.driver = PortDriver::af_xdp,
          .address = node_address(index),
          .mtu = mtu,
          .device = node_interface,
          .network_namespace = namespace_path(node_namespaces_[index]),
          .prefix_length = prefix_length};
}

}  // namespace sherd
