// The datagram port interface: bursts of UDP payloads, the same on the wire whether DPDK or the kernel carries them.
// One thread uses a port, and only that thread creates and destroys its packets. Any thread may fill one.
#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/address.hpp"
#include "base/bytes.hpp"

namespace sherd {

class DatagramFilter;
class DatagramPort;

/// An outgoing UDP payload in the port's own memory: an mbuf under DPDK. It must not outlive its port.
class Packet {
 public:
  Packet() = default;
  Packet(DatagramPort& port, void* handle, uint8_t* data) : port_(&port), handle_(handle), data_(data) {}
  Packet(Packet&& other) noexcept { swap(other); }
  Packet& operator=(Packet&& other) noexcept {
    Packet(std::move(other)).swap(*this);
    return *this;
  }
  inline ~Packet();

  /// Has room for the port's largest_datagram().
  uint8_t* data() const { return data_; }
  size_t size() const { return size_; }
  void resize(size_t size) { size_ = size; }
  void* handle() const { return handle_; }
  explicit operator bool() const { return port_ != nullptr; }

 private:
  void swap(Packet& other) noexcept {
    std::swap(port_, other.port_);
    std::swap(handle_, other.handle_);
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  DatagramPort* port_ = nullptr;
  void* handle_ = nullptr;
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
};

class DatagramPort {
 public:
  virtual ~DatagramPort() = default;

  /// "udp", "af_xdp" and so on.
  virtual std::string_view kind() const = 0;
  /// Where peers should send.
  virtual Address address() const = 0;
  /// The largest UDP payload that fits the MTU.
  virtual size_t largest_datagram() const = 0;

  /// Appends `count` packets to `out`, or none and returns false if the pool cannot spare that many.
  virtual bool allocate(size_t count, std::vector<Packet>& out) = 0;

  /// Transmits now, or drops as a network would. The caller keeps the packets, and never changes one that it has
  /// sent: it may send it again to the same address, or destroy it at once.
  virtual void send(const Address& to, std::span<const Packet* const> packets) = 0;

  struct Burst {
    const Address* to = nullptr;
    std::span<const Packet* const> packets;
  };
  /// As send() for each. A port that wakes other processes does it in one step, so that none holds up the rest.
  virtual void send_each(std::span<const Burst> bursts) {
    for (const Burst& burst : bursts) send(*burst.to, burst.packets);
  }

  /// One burst of arrivals, never blocking. They may be changed in place, and stay valid until the next call.
  /// An empty burst means that there is nothing more for now.
  virtual std::span<const MutableBytes> receive() = 0;

  /// False if an arrival does not wake the event loop, so that the port has to be polled.
  virtual bool wakes_loop() const = 0;
  /// Null if nothing stands in front of the port.
  virtual DatagramFilter* filter() { return nullptr; }

 protected:
  friend class Packet;
  virtual void release(void* handle) noexcept = 0;
};

Packet::~Packet() {
  if (port_ != nullptr) port_->release(handle_);
}

}  // namespace sherd
