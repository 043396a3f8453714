#include "cli/line_rate/port_switch.hpp"

#include "link/datagram.hpp"

namespace sherd::line_rate {
namespace {

constexpr size_t most_waiting_notes = 16;

ClearHeader header_of(const uint8_t* datagram) {
  ClearHeader header;
  std::memcpy(&header, datagram, sizeof header);
  return header;
}

bool is_fragment(const ClearHeader& header) { return (header.sequence & signal_flag) == 0; }

void count(Traffic& traffic, const ClearHeader& header, size_t bytes) {
  ++traffic.packets;
  traffic.bytes += bytes;
  traffic.fragments += is_fragment(header) ? 1 : 0;
}

}  // namespace

class PortSwitch::Outlet final : public DatagramPort {
 public:
  Outlet(PortSwitch& owner, NodeId node) : owner_(owner), node_(node) {}

  std::string_view kind() const override { return owner_.port_.kind(); }
  Address address() const override { return owner_.port_.address(); }
  size_t largest_datagram() const override { return owner_.port_.largest_datagram(); }
  bool wakes_loop() const override { return false; }
  bool allocate(size_t packets, std::vector<Packet>& out) override { return owner_.port_.allocate(packets, out); }

  void send(const Address& to, std::span<const Packet* const> packets) override {
    for (const Packet* packet : packets) owner_.count_sent(*packet);
    owner_.port_.send(to, packets);
  }

  std::span<const MutableBytes> receive() override {
    owner_.pull();
    given_.clear();
    given_.swap(arrived_);
    owner_.waiting_ -= given_.size();
    owner_.delivered_[node_.value] += given_.size();
    return given_;
  }

  void take(MutableBytes datagram) { arrived_.push_back(datagram); }

 private:
  /// Packets go straight back to the port that made them.
  void release(void* /*handle*/) noexcept override { SHERD_ASSERT(false); }

  PortSwitch& owner_;
  NodeId node_;
  std::vector<MutableBytes> arrived_;
  std::vector<MutableBytes> given_;
};

PortSwitch::PortSwitch(DatagramPort& port, const Address& far_end) : port_(port), far_end_(far_end) {}

PortSwitch::~PortSwitch() = default;

DatagramPort& PortSwitch::plug_in(NodeId node) {
  std::unique_ptr<Outlet>& outlet = outlets_.at(node.value);
  SHERD_ASSERT(outlet == nullptr);
  outlet = std::make_unique<Outlet>(*this, node);
  return *outlet;
}

void PortSwitch::pull() {
  if (waiting_ != 0) return;
  const std::span<const MutableBytes> burst = port_.receive();
  bursts_ += burst.empty() ? 0 : 1;
  for (const MutableBytes datagram : burst) sort(datagram);
}

void PortSwitch::sort(MutableBytes datagram) {
  if (datagram.size() >= sizeof(ClearHeader) && datagram[0] == wire_version) {
    const ClearHeader header = header_of(datagram.data());
    if (const size_t node = recipient_of(header.link_id); node < outlets_.size() && outlets_[node] != nullptr) {
      count(counts_.received, header, datagram.size());
      outlets_[node]->take(datagram);
      ++waiting_;
      return;
    }
  } else if (std::optional<Note> note = decode_note(datagram)) {
    if (notes_.size() < most_waiting_notes) notes_.push_back(std::move(*note));
    return;
  }
  ++counts_.strays;
}

void PortSwitch::count_sent(const Packet& packet) {
  const ClearHeader header = header_of(packet.data());
  count(counts_.sent, header, packet.size());
  if (!is_fragment(header)) return;
  const size_t node = recipient_of(header.link_id);
  if (header.sequence < next_fragment_[node]) {
    ++counts_.repeats;
  } else {
    next_fragment_[node] = header.sequence + 1;
    furthest_[node] = std::max(furthest_[node], Slot(header.slot));
  }
}

void PortSwitch::send(const Note& note) {
  const Buffer bytes = encode_note(note);
  SHERD_ASSERT(bytes.size() <= port_.largest_datagram());
  std::vector<Packet> packets;
  if (!port_.allocate(1, packets)) return;
  Packet& packet = packets.front();
  std::memcpy(packet.data(), bytes.data(), bytes.size());
  packet.resize(bytes.size());
  port_.send(far_end_, std::array<const Packet*, 1>{&packet});
}

std::optional<Note> PortSwitch::next_note() {
  if (notes_.empty()) return std::nullopt;
  Note note = std::move(notes_.front());
  notes_.pop_front();
  return note;
}

}  // namespace sherd::line_rate
