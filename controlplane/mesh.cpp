#include "controlplane/mesh.hpp"

#include "base/log.hpp"
#include "controlplane/framing.hpp"
#include "controlplane/lane.hpp"

namespace sherd {
namespace {

using partition::Greeting;

constexpr Duration shortest_pause = 10ms;
constexpr Duration longest_pause = 500ms;
constexpr int messages_per_turn = 256;

}  // namespace

void Mesh::dial(const std::map<FolderId, Endpoint>& peers) {
  for (auto& [folder, peer] : peers_) peer.address.reset();
  for (const auto& [folder, address] : peers) {
    if (folder != own_.folder) peers_[folder].address = address;
  }
}

std::string Mesh::objection(const PeerGreeting& greeting, const Identity& identity) const {
  const bool is_member =
      identity.authority == Authority::trusted_node || identity.authority == Authority::untrusted_node;
  if (!is_member) return fmt::format("{} is not a member", identity.name);
  if (greeting.cluster != own_.cluster) return fmt::format("{} belongs to another cluster", identity.name);
  const bool own_folder =
      (identity.folder ? identity.folder == greeting.folder : owner_.may_own(greeting.folder, identity)) &&
      greeting.folder != own_.folder;
  return own_folder ? "" : fmt::format("{} names a data folder that is not its own", identity.name);
}

void Mesh::take(Line line, const PeerGreeting& greeting, Instant now) {
  if (const std::string reason = objection(greeting, *line.channel->stream().peer()); !reason.empty())
    return refuse(*line.channel, reason);
  Peer& peer = peers_[greeting.folder];
  const bool by_lower = greeting.folder < own_.folder;
  if (peer.line.channel != nullptr && peer.dialled_by_lower && !by_lower) return;
  send_on(*line.channel, Greeting{.from = own_});
  establish(greeting.folder, peer, std::move(line), by_lower, now);
}

void Mesh::establish(const FolderId& folder, Peer& peer, Line line, bool dialled_by_lower, Instant now) {
  if (peer.line.channel != nullptr) {
    if (peer.dialled_by_lower && !dialled_by_lower) return;
    end(folder, peer, now);
  }
  peer.line = std::move(line);
  peer.line.channel->set_frame_limit(limits::trusted_frame_bytes);
  peer.dialled_by_lower = dialled_by_lower;
  peer.pause = {};
  peer.last_complaint.clear();
  if (peer.lane != nullptr) peer.lane->open(*peer.line.channel);
  owner_.on_opened(folder, *peer.line.channel->stream().peer());
}

void Mesh::end(const FolderId& folder, Peer& peer, Instant now) {
  if (peer.lane != nullptr) peer.lane->close();
  peer.line = {};
  peer.dial_at = now + (own_.folder < folder ? shortest_pause : 10 * shortest_pause);
  owner_.on_closed(folder);
}

bool Mesh::pursue(const FolderId& folder, Peer& peer, Instant now) {
  if (peer.attempt.channel == nullptr) {
    if (peer.line.channel != nullptr || !peer.address || now < peer.dial_at) return false;
    peer.attempt.open(network_.connect(*peer.address), now);
    send_on(*peer.attempt.channel, Greeting{.from = own_});
  }
  ControlChannel& channel = *peer.attempt.channel;
  if (const std::optional<Greeting> greeting = receive_on<Greeting>(channel)) {
    const auto* theirs = std::get_if<PeerGreeting>(&greeting->from);
    if (greeting->speaks != partition::version || theirs == nullptr || theirs->folder != folder) {
      channel.close("another node answers there");
    } else if (std::string reason = objection(*theirs, *channel.stream().peer()); !reason.empty()) {
      channel.close(std::move(reason));
    } else {
      establish(folder, peer, std::exchange(peer.attempt, {}), own_.folder < folder, now);
      return true;
    }
  }
  peer.attempt.watch(now);
  if (channel.closed().empty()) return false;
  if (peer.line.channel == nullptr && peer.address &&
      std::exchange(peer.last_complaint, channel.closed()) != channel.closed())
    log::info("{} cannot reach {}: {}", service_, peer.address->text(), channel.closed());
  peer.attempt = {};
  peer.pause = std::clamp(2 * peer.pause, shortest_pause, longest_pause);
  peer.dial_at = now + peer.pause;
  return true;
}

/// False if nothing has arrived.
bool Mesh::take_next(const FolderId& folder, Peer& peer) {
  ControlChannel& channel = *peer.line.channel;
  std::optional<Bytes> message = peer.lane != nullptr ? peer.lane->next() : std::nullopt;
  if (!message) {
    std::optional<ControlMessage> frame = channel.receive();
    if (!frame) return false;
    // An offer that goes unanswered leaves the peer on the stream.
    if (peer.lane != nullptr ? peer.lane->take(*frame) : std::holds_alternative<LinkOffer>(*frame)) return true;
    message = contents_of(*frame, channel);
  }
  if (message && !owner_.on_message(folder, *message)) channel.close("it sent a message that it may not");
  return true;
}

bool Mesh::listen(const FolderId& folder, Peer& peer, Instant now) {
  if (peer.line.channel == nullptr) return false;
  ControlChannel& channel = *peer.line.channel;
  const uint64_t bytes_before = channel.bytes_received();
  int messages = 0;
  while (messages < messages_per_turn && owner_.has_room() && channel.closed().empty() && take_next(folder, peer))
    ++messages;
  if (messages != 0 || !owner_.has_room()) peer.line.heard_at = now;
  peer.line.watch(now);
  if (channel.closed().empty()) return messages != 0 || channel.bytes_received() != bytes_before;
  log::debug("{} has lost {}: {}", service_, channel.stream().peer()->name, channel.closed());
  end(folder, peer, now);
  return true;
}

bool Mesh::receive(Instant now) {
  now_ = now;
  bool worked = false;
  for (auto& [folder, peer] : peers_) {
    worked |= pursue(folder, peer, now);
    worked |= listen(folder, peer, now);
  }
  return worked;
}

bool Mesh::flush() {
  bool worked = false;
  for (auto& [folder, peer] : peers_) {
    if (peer.lane != nullptr) worked |= peer.lane->flush(now_);
    if (peer.line.channel != nullptr) worked |= peer.line.channel->flush();
    if (peer.attempt.channel != nullptr) worked |= peer.attempt.channel->flush();
  }
  return worked;
}

Instant Mesh::deadline() const {
  Instant earliest = never;
  for (const auto& [folder, peer] : peers_) {
    if (peer.line.channel != nullptr) earliest = std::min(earliest, peer.line.deadline());
    if (peer.lane != nullptr) earliest = std::min(earliest, peer.lane->deadline());
    if (peer.attempt.channel != nullptr) earliest = std::min(earliest, peer.attempt.deadline());
    if (peer.line.channel == nullptr && peer.attempt.channel == nullptr && peer.address)
      earliest = std::min(earliest, peer.dial_at);
  }
  return earliest;
}

void Mesh::send(const FolderId& peer, Bytes encoded) {
  const auto found = peers_.find(peer);
  if (found == peers_.end() || found->second.line.channel == nullptr) return;
  ControlChannel& channel = *found->second.line.channel;
  // A peer that only talks would otherwise have answers pile up for good.
  if (backlog(peer) > limits::trusted_frame_bytes) return channel.close("it does not read");
  Lane* lane = found->second.lane;
  lane != nullptr ? lane->send(std::move(encoded)) : channel.send(Partitioned{std::move(encoded)});
}

size_t Mesh::backlog(const FolderId& peer) const {
  const auto found = peers_.find(peer);
  if (found == peers_.end() || found->second.line.channel == nullptr) return 0;
  const Lane* lane = found->second.lane;
  return found->second.line.channel->backlog() + (lane != nullptr ? lane->backlog() : 0);
}

}  // namespace sherd
