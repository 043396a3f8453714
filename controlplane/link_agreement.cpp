#include "controlplane/link_agreement.hpp"

#include "base/codec.hpp"

namespace sherd {
namespace {

/// The smallest MTU, less IPv6 and UDP headers.
constexpr size_t least_datagram = limits::least_mtu - 48;

void derive_keys(ControlStream& stream, uint32_t generation, NodeId sender, LinkKeys& keys) {
  Buffer context;
  Writer{context}(generation, sender);
  stream.export_keys("EXPORTER-sherd-link-seal", context.view(), keys.seal);
  stream.export_keys("EXPORTER-sherd-link-filter", context.view(), keys.filter);
}

}  // namespace

LinkAgreement::LinkAgreement(NodeId self, NodeId peer, const PortDescription& port, Randomness& randomness)
    : self_(self),
      peer_(peer),
      randomness_(&randomness),
      offered_{.data_address = port.address, .largest_datagram = static_cast<uint16_t>(port.largest_datagram)} {}

void LinkAgreement::begin(ControlChannel& channel) {
  agreed_generation_ = 0;
  make_offer(channel, 1);
}

void LinkAgreement::rekey(ControlChannel& channel) {
  if (offered_.generation == agreed_generation_) make_offer(channel, agreed_generation_ + 1);
}

void LinkAgreement::make_offer(ControlChannel& channel, uint32_t generation) {
  offered_.generation = generation;
  // The low byte lets the dataplane find the link without a search.
  offered_.link_id = randomness_->draw<uint32_t>() << 8 | peer_.value;
  channel.send(offered_);
}

std::optional<LinkUp> LinkAgreement::take(ControlChannel& channel, const LinkOffer& offer) {
  // A generation used twice would use its nonces twice.
  if (offer.generation != agreed_generation_ + 1 || offer.generation == UINT32_MAX ||
      offer.largest_datagram < least_datagram) {
    channel.close("it made a malformed link offer");
    return std::nullopt;
  }
  if (offered_.generation != offer.generation) make_offer(channel, offer.generation);
  agreed_generation_ = offer.generation;

  LinkUp keys{peer_, offer.data_address, offer.largest_datagram, {offer.link_id}, {offered_.link_id}};
  derive_keys(channel.stream(), offer.generation, self_, keys.outgoing);
  derive_keys(channel.stream(), offer.generation, peer_, keys.incoming);
  // A port bound to every interface is reached where its node's control connection is.
  if (keys.address.host == Address{}.host) {
    keys.address = channel.stream().peer_address();
    keys.address.port = offer.data_address.port;
  }
  return keys;
}

std::vector<Counter> counters_of(const LinkCounters& link) {
  return {
      {"datagrams_sent", link.sent},
      {"datagrams_received", link.received},
      {"datagrams_retransmitted", link.retransmitted},
      {"dropped_malformed", link.dropped_malformed},
      {"dropped_unknown_link", link.dropped_unknown_link},
      {"dropped_forged", link.dropped_forged},
      {"dropped_replayed", link.dropped_replayed},
      {"dropped_messages", link.dropped_messages},
  };
}

}  // namespace sherd
