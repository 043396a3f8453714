#include "link/links.hpp"

#include <algorithm>

#include "link/datagram_filter.hpp"

namespace sherd {

void Links::open(const LinkUp& keys) {
  peers_.add(keys.peer);
  links_[keys.peer.value] = std::make_unique<Link>(keys, port_, ciphers_, counters_);
  if (DatagramFilter* filter = port_.filter()) filter->open_link(keys.peer, keys.incoming);
}

void Links::close(NodeId peer) {
  peers_.remove(peer);
  links_[peer.value].reset();
  if (DatagramFilter* filter = port_.filter()) filter->close_link(peer);
}

std::optional<OutgoingMessage> Links::lay_out(const Label& label, size_t bytes, NodeSet receivers) {
  SHERD_ASSERT(bytes != 0 && bytes <= limits::datagram_message_bytes);
  size_t largest = port_.largest_datagram();
  for (const NodeId peer : receivers) largest = std::min(largest, to(peer)->largest_datagram());
  OutgoingMessage message{label, bytes, stride_for(largest)};
  const size_t count = (bytes + message.stride - 1) / message.stride;
  message.packets.reserve(count);
  if (!port_.allocate(count, message.packets)) return std::nullopt;
  return message;
}

bool Links::receive(Instant now, std::vector<Arrival>& out) {
  const std::span<const MutableBytes> burst = port_.receive();
  for (const MutableBytes datagram : burst) {
    ClearHeader header{};
    if (datagram.size() < sizeof header + Aead::tag_bytes || datagram[0] != wire_version) {
      ++counters_.dropped_malformed;
      continue;
    }
    std::memcpy(&header, datagram.data(), sizeof header);
    Link* link = by_incoming_id(header.link_id);
    if (link == nullptr) {
      ++counters_.dropped_unknown_link;
    } else if (std::optional<Arrival> arrival = link->receive(header, datagram, now)) {
      out.push_back(std::move(*arrival));
    }
  }
  if (DatagramFilter* filter = burst.empty() ? nullptr : port_.filter()) {
    for (const NodeId peer : peers_) filter->received_below(peer, to(peer)->first_missing());
  }
  return !burst.empty();
}

/// The low byte of an id that we hand out is the peer's node id.
Link* Links::by_incoming_id(uint32_t id) {
  const size_t peer = id & 0xff;
  if (peer >= links_.size() || links_[peer] == nullptr || links_[peer]->incoming_id() != id) return nullptr;
  return links_[peer].get();
}

bool Links::flush(Instant now) {
  bursts_.clear();
  for (const NodeId peer : peers_) {
    if (const DatagramPort::Burst burst = to(peer)->take_due(now); !burst.packets.empty()) bursts_.push_back(burst);
  }
  if (bursts_.empty()) return false;
  port_.send_each(bursts_);
  for (const NodeId peer : peers_) to(peer)->sent();
  return true;
}

Instant Links::deadline() const {
  Instant earliest = never;
  for (const NodeId peer : peers_) earliest = std::min(earliest, links_[peer.value]->deadline());
  return earliest;
}

}  // namespace sherd
