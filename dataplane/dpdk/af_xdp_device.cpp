#include "dataplane/dpdk/af_xdp_device.hpp"

#include <fcntl.h>
#include <rte_power_intrinsics.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "bpf/filter_maps.h"
#include "dataplane/dpdk/eal.hpp"
#include "link/udp/network_namespace.hpp"

namespace sherd {
namespace {

constexpr size_t page_bytes = 4096;
/// What the kernel keeps free before each frame that it receives.
constexpr size_t xdp_headroom_bytes = 256;
/// A frame and all that comes before it must fit a page.
constexpr size_t greatest_mtu = 3500;
/// Fixed by the driver: the buffers that it lends the kernel for each queue, and the ring of finished transmits.
constexpr size_t fill_ring_size = 2048;
constexpr size_t completion_ring_size = 2048;

size_t queues_to_bind(const NetworkInterface& interface) {
  return std::min<size_t>(interface.combined_queues, filter_queues);
}

/// On veth the kernel always copies.
bool may_be_zero_copy(const NetworkInterface& interface) { return interface.driver != "veth"; }

MbufPool make_pool(const PortSettings& settings, const NetworkInterface& interface, size_t count) {
  // A NIC that reads and writes our memory itself silently skips any buffer that straddles two pages.
  const size_t whole_page = page_bytes - MbufPool::overhead_bytes;
  const size_t frame_bytes =
      may_be_zero_copy(interface) ? whole_page : std::min(whole_page, xdp_headroom_bytes + frame_room(settings));
  // The driver collects finished transmits only when it next transmits, so both of those rings may be full.
  const size_t tied_up = queues_to_bind(interface) * fill_ring_size + Ethdev::ring_size + completion_ring_size;
  return MbufPool::in_plain_memory(count + tied_up, frame_bytes);
}

/// The driver does not tell which sockets are its own, so we look at what the process has before and after.
std::set<int> af_xdp_sockets() {
  std::set<int> sockets;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int number = std::stoi(entry.path().filename());
    int domain = 0;
    socklen_t size = sizeof domain;
    if (getsockopt(number, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_XDP) sockets.insert(number);
  }
  return sockets;
}

/// Zero if it is not open.
ino_t inode_of(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 ? status.st_ino : 0;
}

void unmap_rings_of(ino_t socket) {
  const std::string name = fmt::format(" socket:[{}]", socket);
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);) {
    char* start = nullptr;
    char* end = nullptr;
    if (line.ends_with(name) &&
        std::sscanf(line.c_str(), "%p-%p", reinterpret_cast<void**>(&start), reinterpret_cast<void**>(&end)) == 2) {
      munmap(start, static_cast<size_t>(end - start));
    }
  }
}

}  // namespace

AfXdpDevice::Socket::Socket(int number) : number_(number), inode_(inode_of(number)) {
  fcntl(number, F_SETFD, FD_CLOEXEC);
}

AfXdpDevice::Socket::~Socket() {
  if (number_ < 0) return;
  unmap_rings_of(inode_);
  if (inode_of(number_) == inode_) ::close(number_);
}

void AfXdpDevice::check_mtu(const PortSettings& settings, const NetworkInterface& interface) {
  if (settings.mtu > greatest_mtu) {
    throw Error("af_xdp takes an mtu of at most {}, not {}; lower mtu", greatest_mtu, settings.mtu);
  }
  if (settings.mtu > interface.mtu) {
    throw Error("interface {0} has an MTU of {1}; lower mtu to that, or run `ip link set {0} mtu {2}`", interface.name,
                interface.mtu, settings.mtu);
  }
}

AfXdpDevice::AfXdpDevice(const PortSettings& settings, const NetworkInterface& interface, size_t count)
    : mac_(interface.mac),
      network_namespace_(settings.network_namespace.empty() ? Descriptor() : current_network_namespace()),
      pool_(make_pool(settings, interface, count)) {
  filter_.emplace(settings.address, settings.filter);
  remove_leftover_filter(interface.name);
  const auto queues = static_cast<uint16_t>(queues_to_bind(interface));
  if (queues < interface.receive_queues) {
    log::warning(
        "af_xdp covers {0} of the {1} receive queues of {2}, and the rest take the slower way through the kernel; "
        "`ethtool -L {2}` sets fewer",
        queues, interface.receive_queues, interface.name);
  }
  bind_queues(settings, interface);
  ethdev_->start();
  for (uint16_t queue = 0; queue < queues; ++queue) {
    rte_power_monitor_cond monitor{};
    const int result = rte_eth_get_monitor_addr(ethdev_->id(), queue, &monitor);
    SHERD_ASSERT(result == 0 && monitor.size == sizeof(uint32_t));
    queues_[queue].produced = static_cast<const volatile uint32_t*>(monitor.addr);
    filter_->add_socket(queue, queues_[queue].socket.number());
  }
  filter_->attach(interface.name);
}

AfXdpDevice::~AfXdpDevice() {
  filter_.reset();
  // As it closes, the driver detaches the program of whichever interface has its index in the thread's namespace.
  try {
    const NamespaceVisit visit(network_namespace_ ? namespace_path(network_namespace_) : "");
    ethdev_.reset();
  } catch (const std::exception&) {
    std::ignore = ethdev_.release();  // Better left open than closed in the wrong namespace.
  }
}

// The kernel frees a queue some time after its last socket has closed, so a quick restart has to try again. It takes a
// new device each time: one whose bind has failed would lend the kernel the same buffer for every frame.
void AfXdpDevice::bind_queues(const PortSettings& settings, const NetworkInterface& interface) {
  const std::vector<void*> free_mbufs = pool_.free_mbufs();
  for (Duration pause = 10ms;; pause *= 2) {
    try_to_bind_queues(settings, interface);
    if (queues_.size() == queues_to_bind(interface)) return;
    const auto refused = static_cast<uint16_t>(queues_.size());
    const std::string complaints = eal::complaints();
    // The driver is left with a dangling pointer, which closing writes through. An earlier failure clears it.
    ethdev_->set_up_queue(refused, MbufPool::in_plain_memory(1, 0));
    ethdev_.reset();
    queues_.clear();
    eal::complaints();
    if (pause > 2s) {
      throw Error(
          "cannot bind AF_XDP to queue {} of {}; stop any other AF_XDP program on it (`ss --xdp -p`), and check that "
          "its MTU is at most {}{}",
          refused, interface.name, greatest_mtu, complaints);
    }
    pool_.reset_free_mbufs(free_mbufs);
    std::this_thread::sleep_for(pause);
  }
}

void AfXdpDevice::try_to_bind_queues(const PortSettings& settings, const NetworkInterface& interface) {
  const auto queues = static_cast<uint16_t>(queues_to_bind(interface));
  const Descriptor program_file = filter_program_file();
  ethdev_ = std::make_unique<Ethdev>(
      "net_af_xdp",
      fmt::format("iface={},queue_count={},busy_budget=0,xdp_prog=/proc/self/fd/{}{}", interface.name, queues,
                  program_file.get(), may_be_zero_copy(interface) ? "" : ",force_copy=1"),
      fmt::format("the af_xdp device on {}", interface.name));
  ethdev_->configure(queues, settings.mtu);
  for (uint16_t queue = 0; queue < queues; ++queue) {
    const std::set<int> before = af_xdp_sockets();
    if (!ethdev_->set_up_queue(queue, pool_)) return;
    for (const int socket : af_xdp_sockets()) {
      if (!before.contains(socket)) queues_.push_back({.socket = Socket(socket)});
    }
    if (queues_.size() != queue + size_t{1}) throw Error("cannot find the AF_XDP socket in /proc/self/fd; mount /proc");
  }
}

size_t AfXdpDevice::receive(std::span<rte_mbuf*> out) {
  size_t count = 0;
  for (size_t visited = 0; visited < queues_.size() && count < out.size(); ++visited) {
    if (++next_queue_ == queues_.size()) next_queue_ = 0;
    Queue& queue = queues_[next_queue_];
    // Asked for frames that are not there, the driver may sleep for a second.
    if (*queue.produced == queue.consumed) continue;
    const size_t taken = ethdev_->receive(static_cast<uint16_t>(next_queue_), out.subspan(count));
    queue.consumed += static_cast<uint32_t>(taken);
    count += taken;
  }
  return count;
}

std::vector<int> AfXdpDevice::sockets() const {
  std::vector<int> numbers(queues_.size());
  std::ranges::transform(queues_, numbers.begin(), [](const Queue& queue) { return queue.socket.number(); });
  return numbers;
}

}  // namespace sherd
