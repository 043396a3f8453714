#include "controlplane/sessions.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace sherd {
namespace {

constexpr Duration keep_alive_every = 1s;
constexpr Duration longest_silence = 5s;
constexpr Duration shortest_dial_pause = 10ms;
constexpr Duration longest_dial_pause = 200ms;
constexpr int messages_per_turn = 256;
/// The smallest MTU, less IPv6 and UDP headers.
constexpr size_t least_datagram = limits::least_mtu - 48;

/// Shares go only to a trusted node, only a trusted node can regenerate them, and requests hold plaintext.
bool may_send(const Member& sender, const Member& receiver, const ControlMessage& message) {
  if (std::holds_alternative<Fetch>(message) || std::holds_alternative<Repair>(message)) return sender.trusted;
  if (std::holds_alternative<Fetched>(message)) return receiver.trusted && sender.votes();
  return std::holds_alternative<Relay>(message) && sender.trusted && receiver.trusted;
}

LinkKeys derive_keys(ControlStream& stream, uint32_t generation, NodeId sender, uint32_t link_id) {
  LinkKeys keys{.link_id = link_id};
  Buffer context;
  Writer{context}(generation, sender);
  stream.export_keys("EXPORTER-sherd-link-seal", context.view(), keys.seal);
  stream.export_keys("EXPORTER-sherd-link-filter", context.view(), keys.filter);
  return keys;
}

}  // namespace

Sessions::Sessions(const Cluster& cluster, NodeId self, const std::map<NodeId, Address>& addresses,
                   PortDescription port, ControlNetwork& network, Randomness& randomness, Owner& owner)
    : cluster_(cluster),
      self_(cluster.member(self)),
      configuration_(encode(cluster)),
      port_(std::move(port)),
      network_(network),
      randomness_(randomness),
      owner_(owner) {
  for (const Member& member : cluster.members) {
    if (member.id == self || !(member.trusted || self_.trusted)) continue;
    sessions_.emplace(member.id, Session{.member = &member,
                                         .address = addresses.at(member.id),
                                         .dials = self_.trusted && (!member.trusted || self < member.id),
                                         .dial_pause = shortest_dial_pause});
  }
}

void Sessions::Connection::watch(Instant now) {
  if (std::exchange(bytes_heard, channel->bytes_received()) != channel->bytes_received()) heard_at = now;
  if (now >= heard_at + longest_silence) channel->close("it has been silent for 5 s");
}

bool Sessions::receive(Instant now) {
  bool worked = false;
  if (std::unique_ptr<ControlStream> stream = network_.accept()) {
    if (guests_.size() == limits::guest_connections) guests_.pop_front();
    guests_.push_back({{std::make_unique<ControlChannel>(std::move(stream)), now}});
    worked = true;
  }
  if (!owner_.has_room()) return worked;
  for (Guest& guest : guests_) worked |= tend(guest, now);
  guests_.remove_if([](const Guest& guest) { return guest.connection.channel == nullptr; });
  for (auto& [peer, session] : sessions_) worked |= tend(session, now);
  return worked;
}

bool Sessions::tend(Guest& guest, Instant now) {
  ControlChannel& channel = *guest.connection.channel;
  const std::optional<ControlMessage> message = channel.backlog() == 0 ? channel.receive() : std::nullopt;
  guest.connection.watch(now);
  if (message && !guest.greeted && std::holds_alternative<Hello>(*message)) {
    greet(guest, std::get<Hello>(*message), now);
  } else if (message && guest.greeted && std::holds_alternative<StatusRequest>(*message)) {
    channel.send(owner_.status());
  } else if (message) {
    channel.close("it sent a message that its role does not allow");
  }
  if (guest.connection.channel == nullptr || channel.closed().empty()) return message.has_value();

  if (!guest.greeted) {
    ++refused_;
    if (std::exchange(last_refusal_, channel.closed()) != channel.closed()) {
      log::warning("refused a control connection from {}: {}", channel.stream().peer_address().text(), last_refusal_);
    }
  }
  guest.connection = {};
  return true;
}

void Sessions::greet(Guest& guest, const Hello& hello, Instant now) {
  ControlChannel& channel = *guest.connection.channel;
  const Identity& identity = *channel.stream().peer();
  const Member* member = identity.authority == Authority::administrator ? nullptr : cluster_.find(identity.name);
  // Even a peer that is refused gets our Hello, so that both ends can say why.
  channel.send(this->hello());
  channel.flush();
  if (std::string reason = objection(hello, identity, member); !reason.empty()) return channel.close(std::move(reason));
  guest.greeted = true;
  if (member == nullptr) return;

  // A peer that dials again has lost the old connection, whether or not we have noticed.
  Session& session = sessions_.at(member->id);
  if (session.connection.channel != nullptr) {
    session.connection.channel->close("it has connected again");
    end(session, now);
  }
  session.connection = std::move(guest.connection);
  begin(session, now);
}

Hello Sessions::hello() const { return {.cluster = cluster_.id, .configuration = configuration_}; }

std::string Sessions::objection(const Hello& hello, const Identity& identity, const Member* member) const {
  if (hello.oldest_version > wire_version || hello.newest_version < wire_version) {
    return fmt::format("it speaks wire versions {} to {}, and this node speaks {}", hello.oldest_version,
                       hello.newest_version, wire_version);
  }
  if (hello.cluster != cluster_.id) return "it belongs to another cluster";
  if (identity.authority == Authority::administrator && member == nullptr) return {};
  if (member == nullptr || !sessions_.contains(member->id) || member->name != identity.name) {
    return fmt::format("its certificate is for {}, which is not a peer expected there", identity.name);
  }
  if (identity.authority != (member->trusted ? Authority::trusted_node : Authority::untrusted_node)) {
    return fmt::format("the certificate of {} is for another role than the configuration gives it", identity.name);
  }
  if (hello.configuration != configuration_) {
    return fmt::format("the [cluster] and [[member]] tables of {} differ from this node's", identity.name);
  }
  return {};
}

bool Sessions::tend(Session& session, Instant now) {
  Connection& connection = session.connection;
  if (connection.channel == nullptr) {
    if (!session.dials || now < session.dial_at) return false;
    connection = {std::make_unique<ControlChannel>(network_.connect(session.address)), now};
    connection.channel->send(hello());
  }
  const uint64_t bytes_before = connection.channel->bytes_received();
  int messages = 0;
  for (; messages < messages_per_turn && owner_.has_room(); ++messages) {
    std::optional<ControlMessage> message = connection.channel->receive();
    if (!message) break;
    handle(session, std::move(*message), now);
  }
  if (open_.contains(session.member->id) && now >= session.keep_alive_at) {
    session.keep_alive_at = now + keep_alive_every;
    if (connection.channel->backlog() == 0) connection.channel->send(KeepAlive{});
  }
  if (owner_.has_room()) connection.watch(now);
  if (connection.channel->closed().empty())
    return messages != 0 || connection.channel->bytes_received() != bytes_before;
  end(session, now);
  return true;
}

void Sessions::handle(Session& session, ControlMessage message, Instant now) {
  ControlChannel& channel = *session.connection.channel;
  if (!open_.contains(session.member->id)) {
    const auto* hello = std::get_if<Hello>(&message);
    std::string reason = hello ? objection(*hello, *channel.stream().peer(), session.member) : "it did not say hello";
    reason.empty() ? begin(session, now) : channel.close(std::move(reason));
  } else if (const auto* offer = std::get_if<LinkOffer>(&message)) {
    accept_link(session, *offer);
  } else if (std::holds_alternative<KeepAlive>(message)) {
    return;
  } else if (!may_send(*session.member, self_, message)) {
    ++refused_;
    channel.close("it sent a message that its role does not allow");
  } else if (!owner_.on_message(session.member->id, std::move(message), now)) {
    channel.close("it sent a malformed control message");
  }
}

void Sessions::begin(Session& session, Instant now) {
  const bool between_trusted = self_.trusted && session.member->trusted;
  session.connection.channel->set_frame_limit(between_trusted ? limits::trusted_frame_bytes : limits::frame_bytes);
  session.keep_alive_at = now + keep_alive_every;
  session.dial_pause = shortest_dial_pause;
  session.agreed_generation = 0;
  session.last_complaint.clear();
  open_.add(session.member->id);
  log::info("connected to {}", session.member->name);
  offer_link(session, 1);
  owner_.on_opened(session.member->id);
}

void Sessions::end(Session& session, Instant now) {
  ControlChannel& channel = *session.connection.channel;
  const Member& member = *session.member;
  if (open_.contains(member.id)) {
    log::info("lost {}: {}", member.name, channel.closed());
    open_.remove(member.id);
    owner_.on_closed(member.id);
  } else if (std::exchange(session.last_complaint, channel.closed()) != channel.closed()) {
    // A peer that is not up yet is ordinary. One that answers and is refused needs the operator.
    const log::Level level = channel.stream().peer() == nullptr ? log::Level::info : log::Level::warning;
    const std::string address = session.address.text();
    log::write(level, "cannot reach {} at {}: {}", fmt::make_format_args(member.name, address, channel.closed()));
  }
  session.connection = {};
  session.dial_at = now + session.dial_pause;
  session.dial_pause = std::min(2 * session.dial_pause, longest_dial_pause);
}

void Sessions::rekey(NodeId peer) {
  if (!open_.contains(peer)) return;
  Session& session = sessions_.at(peer);
  if (session.offered.generation == session.agreed_generation) offer_link(session, session.agreed_generation + 1);
}

void Sessions::offer_link(Session& session, uint32_t generation) {
  // The low byte lets the dataplane find the link without a search.
  const uint32_t link_id = randomness_.draw<uint32_t>() << 8 | session.member->id.value;
  session.offered = {generation, link_id, port_.address, static_cast<uint16_t>(port_.largest_datagram)};
  session.connection.channel->send(session.offered);
}

void Sessions::accept_link(Session& session, const LinkOffer& offer) {
  ControlChannel& channel = *session.connection.channel;
  // A generation used twice would use its nonces twice.
  if (offer.generation != session.agreed_generation + 1 || offer.generation == UINT32_MAX ||
      offer.largest_datagram < least_datagram) {
    return channel.close("it made a malformed link offer");
  }
  if (session.offered.generation != offer.generation) offer_link(session, offer.generation);
  session.agreed_generation = offer.generation;

  const NodeId peer = session.member->id;
  LinkUp keys{peer, offer.data_address, offer.largest_datagram,
              derive_keys(channel.stream(), offer.generation, self_.id, offer.link_id),
              derive_keys(channel.stream(), offer.generation, peer, session.offered.link_id)};
  // A port bound to every interface is reached where its node's control connection is.
  if (keys.address.host == Address{}.host) {
    keys.address = channel.stream().peer_address();
    keys.address.port = offer.data_address.port;
  }
  owner_.on_keys(keys);
  explicit_bzero(&keys, sizeof keys);
}

void Sessions::send(NodeId peer, const ControlMessage& message) {
  if (!open_.contains(peer)) return;
  Session& session = sessions_.at(peer);
  SHERD_ASSERT(may_send(self_, *session.member, message));
  session.connection.channel->send(message);
}

size_t Sessions::backlog(NodeId peer) const {
  return open_.contains(peer) ? sessions_.at(peer).connection.channel->backlog() : 0;
}

bool Sessions::flush() {
  bool worked = false;
  for (auto& [peer, session] : sessions_) {
    if (session.connection.channel != nullptr) worked |= session.connection.channel->flush();
  }
  for (Guest& guest : guests_) worked |= guest.connection.channel->flush();
  return worked;
}

Instant Sessions::deadline() const {
  Instant earliest = never;
  for (const Guest& guest : guests_) earliest = std::min(earliest, guest.connection.heard_at + longest_silence);
  for (const auto& [peer, session] : sessions_) {
    if (session.connection.channel != nullptr) {
      earliest = std::min(earliest, session.connection.heard_at + longest_silence);
      if (open_.contains(peer)) earliest = std::min(earliest, session.keep_alive_at);
    } else if (session.dials) {
      earliest = std::min(earliest, session.dial_at);
    }
  }
  return earliest;
}

}  // namespace sherd
