#include "controlplane/sessions.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace sherd {
namespace {

constexpr Duration shortest_dial_pause = 10ms;
constexpr Duration longest_dial_pause = 200ms;
constexpr int messages_per_turn = 256;

}  // namespace

Sessions::Sessions(const Charter& charter, NodeId self, const PortDescription& port, const Standing& at_start,
                   ControlNetwork& network, Randomness& randomness, Owner& owner)
    : self_(charter.cluster.member(self)),
      admission_(charter, self),
      progress_at_start_(at_start.progress),
      progress_{randomness.draw<uint64_t>(), at_start.progress},
      network_(network),
      owner_(owner) {
  admission_.set_fences(at_start.fences);
  for (const NodeId peer : charter.cluster.everyone() | NodeSet{recovery_seat}) {
    const Member& member = charter.cluster.member(peer);
    if (!admission_.talks_to(member)) continue;
    const bool dials = admission_.dials(member);
    sessions_.emplace(peer, Session{.member = &member,
                                    .link = {self, peer, port, randomness},
                                    .address = dials ? charter.posting(peer).control : Endpoint{},
                                    .dials = dials,
                                    .dial_pause = shortest_dial_pause});
  }
}

bool Sessions::receive(Instant now) {
  bool worked = false;
  if (!owner_.has_room()) return worked;
  for (auto& [peer, session] : sessions_) worked |= tend(session, now);
  return worked;
}

std::string Sessions::objection(const Hello& hello, const Identity& identity) const {
  return outdated_ ? fmt::format("{} is stopping", self_.name) : admission_.objection(hello, identity);
}

void Sessions::take(Line line, const Hello& hello, Instant now) {
  // A peer that dials again has lost the old connection, whether or not we have noticed.
  Session& session = sessions_.at(admission_.member_for(*line.channel->stream().peer())->id);
  if (session.connection.channel != nullptr) {
    session.connection.channel->close("it has connected again");
    end(session, now);
  }
  session.connection = std::move(line);
  begin(session, hello, now);
}

void Sessions::on_standing(const Standing& standing) {
  progress_.progress = standing.progress;
  admission_.set_fences(standing.fences);
  shut_out_excluded();
}

void Sessions::shut_out_excluded() {
  for (const NodeId peer : open_) {
    ControlChannel& channel = *sessions_.at(peer).connection.channel;
    if (std::string reason = admission_.exclusion(*channel.stream().peer()); !reason.empty())
      channel.close(std::move(reason));
  }
}

void Sessions::check_memory(const Session& witness, const FolderProgress& remembered) {
  if (remembered.incarnation == progress_.incarnation || remembered.progress <= progress_at_start_ || !self_.votes())
    return;
  if (!std::exchange(outdated_, true)) owner_.on_outdated(witness.member->id);
  for (auto& [peer, session] : sessions_) {
    if (session.connection.channel != nullptr) session.connection.channel->close("this node's folder is an older copy");
  }
}

bool Sessions::tend(Session& session, Instant now) {
  Line& connection = session.connection;
  if (connection.channel == nullptr) {
    if (!session.dials || outdated_ || now < session.dial_at) return false;
    connection.open(network_.connect(session.address), now);
    connection.channel->send(admission_.hello());
  }
  const uint64_t bytes_before = connection.channel->bytes_received();
  int messages = 0;
  for (; messages < messages_per_turn && owner_.has_room(); ++messages) {
    std::optional<ControlMessage> message = connection.channel->receive();
    if (!message) break;
    handle(session, std::move(*message), now);
  }
  if (open_.contains(session.member->id) && now >= session.keep_alive_at) {
    session.keep_alive_at = now + Line::keep_alive_every;
    if (connection.channel->backlog() == 0) connection.channel->send(KeepAlive{progress_});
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
    const Identity& identity = *channel.stream().peer();
    std::string reason = "it did not say hello";
    if (const auto* refusal = std::get_if<Refusal>(&message)) reason = "it refuses: " + safe_to_log(refusal->reason);
    const auto* hello = std::get_if<Hello>(&message);
    if (hello != nullptr) reason = admission_.objection(*hello, identity);
    // Whoever has taken a member's place at its address is as well informed.
    if (const auto* tidings = std::get_if<Tidings>(&message); tidings != nullptr && identity.is_node()) {
      const bool successor = admission_.is_successor(identity, *session.member);
      const bool known = admission_.member_for(identity) == session.member && admission_.exclusion(identity).empty();
      if (known || successor) owner_.on_tidings(*tidings);
      return channel.close(session.last_complaint = "it is in another epoch");
    }
    if (admission_.member_for(identity) != session.member) reason = fmt::format("{} answers there", identity.name);
    hello != nullptr&& reason.empty() ? begin(session, *hello, now) : channel.close(std::move(reason));
  } else if (const auto* remembered = std::get_if<Remembered>(&message)) {
    check_memory(session, remembered->receiver);
  } else if (const auto* offer = std::get_if<LinkOffer>(&message)) {
    if (const std::optional<LinkUp> keys = session.link.take(channel, *offer)) owner_.on_keys(*keys);
  } else if (const auto* alive = std::get_if<KeepAlive>(&message)) {
    if (alive->sender.progress > session.remembered.progress) session.remembered = alive->sender;
  } else if (!may_send(*session.member, self_, message)) {
    ++refused_;
    channel.close("it sent a message that its role does not allow");
  } else if (!owner_.on_message(session.member->id, std::move(message), now)) {
    channel.close("it sent a malformed control message");
  }
}

void Sessions::begin(Session& session, const Hello& hello, Instant now) {
  session.knows_epochs = hello.knows_epochs();
  const bool between_trusted = self_.trusted && session.member->trusted;
  session.connection.channel->set_frame_limit(between_trusted ? limits::trusted_frame_bytes : limits::frame_bytes);
  session.keep_alive_at = now + Line::keep_alive_every;
  session.dial_pause = shortest_dial_pause;
  session.last_complaint.clear();
  open_.add(session.member->id);
  log::info("connected to {}", session.member->name);
  if (session.member->id == recovery_seat) {
    admission_.set_seated(session.connection.channel->stream().peer()->name);
    shut_out_excluded();
  }
  // Ahead of the offer, so that an outdated folder learns of it before it can vote.
  session.connection.channel->send(Remembered{session.remembered});
  session.link.begin(*session.connection.channel);
  owner_.on_opened(session.member->id);
}

void Sessions::end(Session& session, Instant now) {
  ControlChannel& channel = *session.connection.channel;
  const Member& member = *session.member;
  if (open_.contains(member.id)) {
    log::info("lost {}: {}", member.name, channel.closed());
    open_.remove(member.id);
    if (member.id == recovery_seat) admission_.set_seated({});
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
  session.link.rekey(*session.connection.channel);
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
  return worked;
}

Instant Sessions::deadline() const {
  Instant earliest = never;
  for (const auto& [peer, session] : sessions_) {
    if (session.connection.channel != nullptr) {
      earliest = std::min(earliest, session.connection.deadline());
      if (open_.contains(peer)) earliest = std::min(earliest, session.keep_alive_at);
    } else if (session.dials && !outdated_) {
      earliest = std::min(earliest, session.dial_at);
    }
  }
  return earliest;
}

}  // namespace sherd
