#include "bpf/af_xdp_support.hpp"

#include <linux/capability.h>
#include <linux/if_xdp.h>
#include <net/if.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "bpf/xdp_filter.hpp"

namespace sherd {
namespace {

bool has_capability(unsigned capability) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  return syscall(SYS_capget, &header, sets.data()) == 0 &&
         (sets[CAP_TO_INDEX(capability)].effective >> (capability % 32) & 1) != 0;
}

bool may_lock_memory() {
  rlimit limit{};
  return has_capability(CAP_IPC_LOCK) || (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY);
}

Descriptor make_socket() {
  Descriptor socket(::socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0));
  if (!socket) {
    throw Error("cannot make an AF_XDP socket: {}; use a kernel with CONFIG_XDP_SOCKETS, and allow it in any sandbox",
                describe_errno(errno));
  }
  return socket;
}

}  // namespace

void require_af_xdp() {
  std::string missing;
  if (!has_capability(CAP_NET_RAW)) missing += " CAP_NET_RAW";
  if (!has_capability(CAP_NET_ADMIN)) missing += " CAP_NET_ADMIN";
  if (!has_capability(CAP_BPF) && !has_capability(CAP_SYS_ADMIN)) missing += " CAP_BPF";
  if (!has_capability(CAP_PERFMON) && !has_capability(CAP_SYS_ADMIN)) missing += " CAP_PERFMON";
  if (!may_lock_memory()) missing += " CAP_IPC_LOCK";
  if (!missing.empty()) throw Error("af_xdp lacks the capabilities{}; grant them, run as root, or use udp", missing);
  make_socket();
}

void try_af_xdp(const std::string& interface) {
  require_af_xdp();
  struct alignas(4096) Frame {
    std::array<uint8_t, 4096> bytes;
  };
  const auto frame = std::make_unique<Frame>();
  const Descriptor socket = make_socket();
  const auto set = [&](int option, const auto& value) {
    return setsockopt(socket.get(), SOL_XDP, option, &value, sizeof value) == 0;
  };
  xdp_umem_reg memory;
  // Newer kernels read a field where these headers may have padding.
  std::memset(&memory, 0, sizeof memory);
  memory.addr = reinterpret_cast<uintptr_t>(frame.get());
  memory.len = sizeof(Frame);
  memory.chunk_size = sizeof(Frame);
  const int ring_size = 1;
  const sockaddr_xdp queue{.sxdp_family = AF_XDP, .sxdp_ifindex = if_nametoindex(interface.c_str())};
  if (!set(XDP_UMEM_REG, memory) || !set(XDP_UMEM_FILL_RING, ring_size) || !set(XDP_UMEM_COMPLETION_RING, ring_size) ||
      !set(XDP_RX_RING, ring_size) ||
      bind(socket.get(), reinterpret_cast<const sockaddr*>(&queue), sizeof queue) != 0) {
    throw Error("cannot bind an AF_XDP socket to {}: {}", interface, describe_errno(errno));
  }
  XdpFilter program{Address{}};
  program.add_socket(0, socket.get());
  program.attach(interface);
}

}  // namespace sherd
