// DPDK's af_xdp driver on a kernel interface: a socket on each receive queue, and our XDP program in front.
#pragma once

#include <optional>

#include "bpf/xdp_filter.hpp"
#include "dataplane/dpdk/device.hpp"
#include "dataplane/dpdk/ethdev.hpp"
#include "dataplane/dpdk/network_interface.hpp"

namespace sherd {

class AfXdpDevice final : public Device {
 public:
  /// Throws Error if the settings' MTU does not suit the interface or AF_XDP.
  static void check_mtu(const PortSettings& settings, const NetworkInterface& interface);

  /// Call it inside the interface's network namespace. Throws Error.
  AfXdpDevice(const PortSettings& settings, const NetworkInterface& interface, size_t count);
  ~AfXdpDevice() override;

  MbufPool& pool() override { return pool_; }
  MacAddress mac() const override { return mac_; }
  /// Makes no system call.
  size_t receive(std::span<rte_mbuf*> out) override;
  void transmit(std::span<rte_mbuf*> frames) override { ethdev_->transmit(frames); }

  XdpFilter& filter() { return *filter_; }
  /// Readable while a frame waits. A NIC that has run out of buffers stops until its socket is polled.
  std::vector<int> sockets() const;

 private:
  /// The driver's socket for one queue. Some DPDK releases leave it open or mapped, and so the queue bound, on closing.
  class Socket {
   public:
    explicit Socket(int number);
    Socket(Socket&& other) noexcept : number_(std::exchange(other.number_, -1)), inode_(other.inode_) {}
    ~Socket();
    int number() const { return number_; }

   private:
    int number_;
    ino_t inode_;
  };

  struct Queue {
    Socket socket;
    /// The kernel's count of the frames it has put in the ring, and ours of those taken out.
    const volatile uint32_t* produced = nullptr;
    uint32_t consumed = 0;
  };

  void bind_queues(const PortSettings& settings, const NetworkInterface& interface);
  /// Makes the driver's device and binds its queues in order, up to the first that it cannot.
  void try_to_bind_queues(const PortSettings& settings, const NetworkInterface& interface);

  MacAddress mac_;
  Descriptor network_namespace_;
  MbufPool pool_;
  std::vector<Queue> queues_;
  size_t next_queue_ = 0;
  std::unique_ptr<Ethdev> ethdev_;
  std::optional<XdpFilter> filter_;
};

}  // namespace sherd
