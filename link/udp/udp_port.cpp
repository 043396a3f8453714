#include "link/udp/udp_port.hpp"

#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>

#include "base/codec.hpp"
#include "base/limits.hpp"
#include "base/log.hpp"
#include "link/udp/buffer_pool.hpp"
#include "link/udp/network_namespace.hpp"
#include "link/udp/udp_socket.hpp"

namespace sherd {
namespace {

using Packets = std::span<const Packet* const>;

/// The kernel's bounds on one segmented send.
constexpr size_t run_datagrams = 64;
constexpr size_t run_bytes = 65'507;

constexpr size_t runs_per_send = 64;
constexpr size_t runs_per_receive = 16;
/// Room for the largest run. The odd size keeps the buffers' first lines out of each other's cache sets.
constexpr size_t receive_buffer_bytes = 64 * KiB + 320;
constexpr int socket_buffer_bytes = 16 * MiB;

/// The ancillary data that says where a run is cut into datagrams.
struct alignas(cmsghdr) SegmentSize {
  std::array<uint8_t, CMSG_SPACE(sizeof(int))> bytes;
};

bool set_option(const Descriptor& socket, int level, int name, int value) {
  return setsockopt(socket.get(), level, name, &value, sizeof value) == 0;
}

/// How many leading packets the kernel can take as one buffer: all of one size, but for a shorter last one.
size_t run_length(Packets packets) {
  const size_t size = packets.front()->size();
  if (size == 0) return 1;
  const size_t most = std::min({packets.size(), run_datagrams, run_bytes / size});
  size_t length = 1;
  while (length < most && packets[length]->size() == size) ++length;
  if (length < most && packets[length]->size() < size && packets[length]->size() != 0) ++length;
  return length;
}

void ask_for_segments(msghdr& message, SegmentSize& control, size_t size) {
  message.msg_control = &control;
  message.msg_controllen = CMSG_SPACE(sizeof(uint16_t));
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {.cmsg_len = CMSG_LEN(sizeof(uint16_t)), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT};
  store(CMSG_DATA(header), static_cast<uint16_t>(size));
}

/// Zero if the message is a single datagram.
size_t received_segment_size(const msghdr& message) {
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (header == nullptr || header->cmsg_level != SOL_UDP || header->cmsg_type != UDP_GRO) return 0;
  return static_cast<size_t>(load<int>(CMSG_DATA(header)));
}

class UdpPort final : public DatagramPort {
 public:
  UdpPort(const PortSettings& settings, size_t packets, EventLoop& loop)
      : largest_datagram_(largest_udp_payload(settings)),
        socket_(bind_udp_socket(settings.address)),
        address_(bound_address(socket_)),
        pool_(packets, largest_datagram_),
        receive_pool_(runs_per_receive, receive_buffer_bytes),
        watch_(loop, socket_.get(), EPOLLIN, [this](uint32_t) { readable_ = true; }) {
    // Forcing needs CAP_NET_ADMIN. Without it the kernel grants up to net.core.rmem_max and wmem_max.
    for (const auto& [forced, plain] : {std::pair{SO_RCVBUFFORCE, SO_RCVBUF}, std::pair{SO_SNDBUFFORCE, SO_SNDBUF}}) {
      if (!set_option(socket_, SOL_SOCKET, forced, socket_buffer_bytes)) {
        set_option(socket_, SOL_SOCKET, plain, socket_buffer_bytes);
      }
    }
    // A kernel without GSO would ignore the request to segment and send one huge datagram, so ask first.
    segments_ = set_option(socket_, SOL_UDP, UDP_SEGMENT, 0);
    // Beside an af_xdp port in generic mode, a joined run would be steered to that port as one oversized frame.
    if (settings.driver == PortDriver::udp) set_option(socket_, SOL_UDP, UDP_GRO, 1);
    for (size_t index = 0; index < runs_per_receive; ++index) {
      receive_buffers_[index] = {receive_pool_.take(), receive_buffer_bytes};
      incoming_[index].msg_hdr = {
          .msg_iov = &receive_buffers_[index], .msg_iovlen = 1, .msg_control = &incoming_sizes_[index]};
    }
    arrivals_.reserve(runs_per_receive * run_datagrams);
  }

  std::string_view kind() const override { return "udp"; }
  Address address() const override { return address_; }
  size_t largest_datagram() const override { return largest_datagram_; }
  bool wakes_loop() const override { return true; }

  bool allocate(size_t count, std::vector<Packet>& out) override {
    if (count > pool_.available()) return false;
    for (size_t index = 0; index < count; ++index) {
      uint8_t* buffer = pool_.take();
      out.emplace_back(*this, buffer, buffer);
    }
    return true;
  }

  void send(const Address& to, Packets packets) override { send_each(std::array{Burst{&to, packets}}); }

  void send_each(std::span<const Burst> bursts) override {
    unsent_.assign(bursts.rbegin(), bursts.rend());
    // The route of the first unsent burst has refused to segment.
    bool refused = false;
    const auto drop_first = [&](size_t packets) {
      unsent_.back().packets = unsent_.back().packets.subspan(packets);
      for (; !unsent_.empty() && unsent_.back().packets.empty(); refused = false) unsent_.pop_back();
    };
    std::erase_if(unsent_, [](const Burst& burst) { return burst.packets.empty(); });
    while (!unsent_.empty()) {
      const int sent = sendmmsg(socket_.get(), outgoing_.data(), gather(refused), 0);
      if (sent > 0) {
        for (const mmsghdr& run : std::span(outgoing_).first(static_cast<size_t>(sent))) {
          drop_first(run.msg_hdr.msg_iovlen);
        }
      } else if (outgoing_.front().msg_hdr.msg_iovlen > 1 && (errno == EIO || errno == EINVAL || errno == EMSGSIZE)) {
        // This route cannot segment, or has a smaller MTU. Other routes may do better, so the next burst asks again.
        if (!std::exchange(reported_refusal_, true)) {
          log::warning("the route to {} refuses UDP segmentation ({}), which is slower; check that mtu fits the path",
                       unsent_.back().to->text(), describe_errno(errno));
        }
        refused = true;
      } else if (errno != EINTR) {
        drop_first(unsent_.back().packets.size());  // A full buffer or a missing route: the rest would fare no better.
      }
    }
  }

  std::span<const MutableBytes> receive() override {
    if (!readable_) return {};
    for (mmsghdr& run : incoming_) run.msg_hdr.msg_controllen = sizeof(SegmentSize);
    const auto runs =
        static_cast<size_t>(std::max(0, recvmmsg(socket_.get(), incoming_.data(), runs_per_receive, 0, nullptr)));
    // The watch is level-triggered, so whatever comes after a short read raises it again.
    readable_ = runs == runs_per_receive;
    arrivals_.clear();
    for (const mmsghdr& run : std::span(incoming_).first(runs)) {
      MutableBytes rest(static_cast<uint8_t*>(run.msg_hdr.msg_iov->iov_base), run.msg_len);
      const size_t size = received_segment_size(run.msg_hdr);
      for (; size != 0 && rest.size() > size; rest = rest.subspan(size)) arrivals_.push_back(rest.first(size));
      arrivals_.push_back(rest);
    }
    return arrivals_;
  }

 private:
  void release(void* handle) noexcept override { pool_.give_back(static_cast<uint8_t*>(handle)); }

  /// Describes as much of what is unsent as fits in `outgoing_`, and returns how many runs that makes.
  unsigned gather(bool first_refused) {
    unsigned runs = 0;
    iovec* piece = pieces_.data();
    for (auto burst = unsent_.rbegin(); burst != unsent_.rend() && runs < runs_per_send; ++burst) {
      const bool segment = segments_ && !(first_refused && burst == unsent_.rbegin());
      sockaddr_storage& destination = destinations_[runs];
      const socklen_t destination_bytes = burst->to->to_socket(destination);
      for (Packets packets = burst->packets; !packets.empty() && runs < runs_per_send; ++runs) {
        const size_t length = segment ? run_length(packets) : 1;
        msghdr& message = outgoing_[runs].msg_hdr;
        message = {.msg_name = &destination, .msg_namelen = destination_bytes, .msg_iov = piece, .msg_iovlen = length};
        if (length > 1) ask_for_segments(message, outgoing_sizes_[runs], packets.front()->size());
        for (const Packet* packet : packets.first(length)) {
          SHERD_ASSERT(packet->size() <= largest_datagram_);
          *piece++ = {packet->data(), packet->size()};
        }
        packets = packets.subspan(length);
      }
    }
    return runs;
  }

  size_t largest_datagram_;
  Descriptor socket_;
  Address address_;
  BufferPool pool_;

  bool segments_ = false;
  bool reported_refusal_ = false;
  /// The last is sent first.
  std::vector<Burst> unsent_;
  std::array<sockaddr_storage, runs_per_send> destinations_{};
  std::array<mmsghdr, runs_per_send> outgoing_{};
  std::array<SegmentSize, runs_per_send> outgoing_sizes_{};
  std::array<iovec, runs_per_send * run_datagrams> pieces_{};

  BufferPool receive_pool_;
  bool readable_ = false;
  std::array<mmsghdr, runs_per_receive> incoming_{};
  std::array<SegmentSize, runs_per_receive> incoming_sizes_{};
  std::array<iovec, runs_per_receive> receive_buffers_{};
  std::vector<MutableBytes> arrivals_;
  Watch watch_;
};

}  // namespace

std::unique_ptr<DatagramPort> open_udp_port(const PortSettings& settings, size_t packets, EventLoop& loop) {
  const NamespaceVisit visit(settings.network_namespace);
  return std::make_unique<UdpPort>(settings, packets, loop);
}

}  // namespace sherd
