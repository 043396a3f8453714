#include "dataplane/dpdk/arp_port.hpp"

#include <fmt/format.h>
#include <netinet/in.h>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

namespace sherd {
namespace {

/// When it is full, the neighbour that was sent to longest ago makes way.
constexpr size_t most_neighbours = 256;
/// The first request often goes out before the link is up, so the next follows soon.
constexpr Duration first_request_pause = 2ms;
constexpr Duration longest_request_pause = 500ms;
constexpr Duration longest_wait = 1s;
/// After this a neighbour in use is asked again. Its old address serves until it answers.
constexpr Duration answer_lifetime = 5s;
constexpr uint16_t highest_vlan = 4094;

bool same_subnet(const Address& one, const Address& other, unsigned prefix_length) {
  const uint64_t difference = ntohl(load<uint32_t>(one.host.data()) ^ load<uint32_t>(other.host.data()));
  return !one.ipv6 && !other.ipv6 && difference >> (32 - prefix_length) == 0;
}

std::string host_text(const Ipv4Host& host) { return fmt::format("{}", fmt::join(host, ".")); }

}  // namespace

ArpPort::ArpPort(std::string_view kind, const PortSettings& settings, size_t packets, std::unique_ptr<Device> device)
    : EthernetPort(settings, packets, std::move(device)),
      kind_(kind),
      prefix_length_(settings.prefix_length),
      gateway_(settings.gateway) {
  neighbours_.reserve(most_neighbours);
  if (this->device().link()) link_watch_.emplace(SystemClock().now());
}

ArpPort::~ArpPort() {
  for (Neighbour& neighbour : neighbours_) drop_waiting(neighbour);
}

void ArpPort::check_routing(const PortSettings& settings) {
  if (settings.prefix_length > 32) {
    throw Error("a prefix_length of {} is too long for IPv4; choose one up to 32", settings.prefix_length);
  }
  if (settings.vlan > highest_vlan)
    throw Error("there is no VLAN {}; choose one up to {}", settings.vlan, highest_vlan);
  if (settings.gateway && ipv4_host(*settings.gateway) == ipv4_host(settings.address)) {
    throw Error("the gateway {} is the port's own address; give the router's", settings.gateway->host_text());
  }
  if (settings.gateway && !same_subnet(settings.address, *settings.gateway, settings.prefix_length)) {
    throw Error("the gateway {} is outside the subnet {}/{}; correct gateway or prefix_length",
                settings.gateway->host_text(), settings.address.host_text(), settings.prefix_length);
  }
}

void ArpPort::send(const Address& to, std::span<const Packet* const> packets) {
  const std::optional<Ipv4Host> hop = next_hop(to);
  if (!hop) return;
  device().pool().adopt_thread();
  const Instant now = SystemClock().now();
  Neighbour& neighbour = find_or_add(*hop);
  neighbour.last_used = now;
  ask_if_due(neighbour, now);
  if (neighbour.mac) return send_through(*neighbour.mac, to, packets);

  if (neighbour.waiting.empty()) neighbour.waiting_since = now;
  const size_t room = std::min(waiting_per_neighbour - neighbour.waiting.size(), waiting_in_all - waiting_);
  const UdpHeaders headers = headers_for(MacAddress{}, to);
  for (const Packet* packet : packets.first(std::min(packets.size(), room))) {
    neighbour.waiting.push_back(frame(*packet, headers));
    ++waiting_;
  }
}

std::span<const MutableBytes> ArpPort::receive() {
  const std::span<const MutableBytes> datagrams = receive_datagrams();
  // While datagrams arrive the link is up, and the clock need not be read for it.
  if (link_watch_ && datagrams.empty()) {
    if (const Instant now = SystemClock().now(); link_watch_->due(now)) watch_link(now);
  }
  if (waiting_ == 0) return datagrams;
  const Instant now = SystemClock().now();
  for (Neighbour& neighbour : neighbours_) {
    if (now - neighbour.waiting_since > longest_wait) drop_waiting(neighbour);
    if (!neighbour.waiting.empty()) ask_if_due(neighbour, now);
  }
  return datagrams;
}

void ArpPort::on_other_frame(ByteView frame) {
  if (const auto message = ArpMessage::parse(frame)) {
    on_arp(*message);
  } else if (const auto request = EchoRequest::parse(frame, ipv4_host(address()))) {
    on_ping(*request);
  } else if (const auto notice = TooLarge::parse(frame, address())) {
    on_too_large(*notice);
  }
}

void ArpPort::on_arp(const ArpMessage& message) {
  const Ipv4Host own = ipv4_host(address());
  if (message.sender == own) {
    if (message.sender_mac == device().mac()) return;  // Some devices hear what they send.
    if (!std::exchange(reported_conflict_, true)) {
      log::warning("{} also claims the address {}; give the {} port one that no other host or interface has",
                   mac_text(message.sender_mac), host_text(own), kind_);
    }
  }
  const bool asks_for_us = message.is_request && message.target == own;
  if (asks_for_us) {
    transmit({.is_request = false,
              .sender_mac = device().mac(),
              .sender = own,
              .target_mac = message.sender_mac,
              .target = message.sender});
  }
  // Whoever asks for us is about to be answered by a datagram. But a stranger never displaces a neighbour in use.
  const bool welcome = asks_for_us && neighbours_.size() < most_neighbours;
  if (Neighbour* sender = welcome ? &find_or_add(message.sender) : find(message.sender)) {
    learn(*sender, message.sender_mac);
  }
}

void ArpPort::on_ping(const EchoRequest& request) {
  if (const Instant now = SystemClock().now(); now - pings_renewed_at_ >= 1s) {
    pings_renewed_at_ = now;
    pings_left_ = pings_per_second;
  }
  if (pings_left_ == 0 || request.reply_bytes() > udp_headers_bytes + largest_datagram()) return;
  --pings_left_;
  send_frame(request.reply_bytes(),
             [&](uint8_t* frame) { request.write_reply(frame, device().mac(), ipv4_host(address())); });
}

/// Anyone could have sent it, so it changes nothing.
void ArpPort::on_too_large(const TooLarge& notice) {
  if (std::exchange(reported_too_large_, true)) return;
  log::warning("the router {} drops datagrams for {}, because the path's MTU is {}; lower mtu to that",
               host_text(notice.router), host_text(notice.destination), notice.mtu);
}

void ArpPort::watch_link(Instant now) {
  const LinkState link = device().link().value();
  const LinkWatch::Steps steps = link_watch_->observe(link.up, now);
  if (steps.report && !link.up) {
    log::warning("the {} port's link is down; check the cable and the other end", kind_);
  } else if (steps.report) {
    log::info("the {} port's link is up{}", kind_,
              link.megabits == 0 ? "" : fmt::format(" at {} Mbit/s", link.megabits));
    // The cable may now lead to another switch or router.
    for (Neighbour& neighbour : neighbours_) {
      neighbour.next_request = now;
      neighbour.request_pause = first_request_pause;
    }
  }
  const Ipv4Host own = ipv4_host(address());
  if (steps.announce) transmit({.sender_mac = device().mac(), .sender = own, .target = own});
}

std::optional<Ipv4Host> ArpPort::next_hop(const Address& to) {
  if (same_subnet(address(), to, prefix_length_)) return ipv4_host(to);
  if (gateway_ && !to.ipv6) return ipv4_host(*gateway_);
  if (!std::exchange(reported_no_route_, true)) {
    log::warning("the {} port has no route to {}; it needs IPv4 peers, and a gateway for those outside {}/{}", kind_,
                 to.text(), address().host_text(), prefix_length_);
  }
  return std::nullopt;
}

ArpPort::Neighbour* ArpPort::find(const Ipv4Host& host) {
  const auto found = std::ranges::find(neighbours_, host, &Neighbour::host);
  return found == neighbours_.end() ? nullptr : &*found;
}

ArpPort::Neighbour& ArpPort::find_or_add(const Ipv4Host& host) {
  if (Neighbour* known = find(host)) return *known;
  Neighbour& place = neighbours_.size() < most_neighbours
                         ? neighbours_.emplace_back()
                         : *std::ranges::min_element(neighbours_, {}, &Neighbour::last_used);
  drop_waiting(place);
  return place = {.host = host, .request_pause = first_request_pause};
}

void ArpPort::ask_if_due(Neighbour& neighbour, Instant now) {
  if (now < neighbour.next_request) return;
  neighbour.next_request = now + neighbour.request_pause;
  neighbour.request_pause = std::min(2 * neighbour.request_pause, longest_request_pause);
  transmit({.sender_mac = device().mac(), .sender = ipv4_host(address()), .target = neighbour.host});
}

void ArpPort::learn(Neighbour& neighbour, const MacAddress& mac) {
  neighbour.mac = mac;
  neighbour.next_request = SystemClock().now() + answer_lifetime;
  neighbour.request_pause = longest_request_pause;
  for (rte_mbuf* frame : neighbour.waiting) set_destination_mac(rte_pktmbuf_mtod(frame, uint8_t*), mac);
  device().transmit(neighbour.waiting);
  waiting_ -= neighbour.waiting.size();
  neighbour.waiting.clear();
}

void ArpPort::drop_waiting(Neighbour& neighbour) {
  for (rte_mbuf* frame : neighbour.waiting) rte_pktmbuf_free(frame);
  waiting_ -= neighbour.waiting.size();
  neighbour.waiting.clear();
}

void ArpPort::transmit(const ArpMessage& message) {
  send_frame(arp_frame_bytes, [&](uint8_t* frame) { message.write(frame); });
}

}  // namespace sherd
