#include "client/dealer/lines.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/codec.hpp"

namespace sherd::dealer {
namespace {

constexpr size_t messages_per_poll = 256;
constexpr size_t longest_obstacle = 500;

}  // namespace

Lines::Lines(ControlNetwork& network, Randomness& randomness, const Settings& settings, Receiver receiver)
    : network_(network),
      settings_(settings),
      receiver_(std::move(receiver)),
      greeting_{randomness.draw<partition::DealerToken>(), settings.tenant} {
  choose_whom_to_dial();
}

bool Lines::receive(Instant now) {
  bool worked = false;
  for (Contact& contact : contacts_) worked |= attend(contact, now);
  std::erase_if(contacts_, [](const Contact& contact) { return !contact.wanted && !contact.line.connected(); });
  return worked;
}

bool Lines::attend(Contact& contact, Instant now) {
  Line& line = contact.line;
  if (!contact.wanted) line.close("it is not needed");
  bool worked = contact.wanted && line.dial_if_due(network_, now);
  const uint64_t before = line.bytes_received();
  for (size_t count = 0; count < messages_per_poll; ++count) {
    const std::optional<Bytes> frame = line.receive(now);
    if (!frame) break;
    worked = true;
    std::optional<partition::ToDealer> message = decode<partition::ToDealer>(*frame);
    if (!message) {
      line.note_nonsense();
      break;
    }
    if (auto* bulletin = std::get_if<partition::Bulletin>(&*message)) {
      line.note_bulletin();
      hear(contact, std::move(*bulletin));
    } else if (contact.voter != NodeId{}) {
      receiver_(contact.voter, std::move(*message));
    }
  }
  worked |= line.bytes_received() != before;
  if (line.peer() != nullptr && !line.greeted()) greet(contact, now);
  if (!line.reap(now)) return worked;
  contact.bulletin.reset();
  review();
  return true;
}

void Lines::greet(Contact& contact, Instant now) {
  const Identity& peer = *contact.line.peer();
  if (std::string objection = roster_.objection(peer); !objection.empty()) {
    return contact.line.close(std::move(objection));
  }
  // A node knows a dealer by its token, so it must see that on only one connection.
  for (const Contact& other : contacts_) {
    const Identity* known = other.line.greeted() ? other.line.peer() : nullptr;
    if (known != nullptr && known->name == peer.name && known->folder == peer.folder) {
      return contact.line.close(fmt::format("it is {}, which is also at {}", peer.name, other.line.endpoint().text()));
    }
  }
  contact.line.greet({.from = greeting_}, now);
}

void Lines::hear(Contact& contact, partition::Bulletin bulletin) {
  const Identity* peer = contact.line.peer();
  if (peer == nullptr) return;
  const Roster::News news = roster_.learn(*peer, bulletin);
  if (news == Roster::News::unsound) contact.line.close("it sent a charter that cannot be believed");
  const bool same_epoch = contact.bulletin && contact.bulletin->epoch == bulletin.epoch;
  const bool same_role = same_epoch && contact.bulletin->leading == bulletin.leading;
  if (!same_epoch) contact.number = ++connections_;
  bulletin.charter.reset();
  contact.bulletin = std::move(bulletin);
  if (news != Roster::News::none || !same_role) review();
}

void Lines::review() {
  voters_ = {};
  reached_ = {};
  leader_ = {};
  for (Contact& contact : contacts_) {
    contact.voter = {};
    const Identity* peer = contact.line.peer();
    if (peer == nullptr || !contact.bulletin) continue;
    if (std::string objection = roster_.objection(*peer); !objection.empty()) contact.line.close(std::move(objection));
    const NodeId voter = roster_.voter_for(*peer);
    if (voter == NodeId{} || voters_[voter.value] != nullptr) continue;
    contact.voter = voter;
    voters_[voter.value] = &contact;
    if (contact.bulletin->epoch != roster_.epoch()) continue;
    reached_.add(voter);
    // A leader that is paused never takes its claim back, so the highest counts.
    if (contact.bulletin->leading > leader_.ballot) leader_ = {voter, contact.bulletin->leading, contact.number};
  }
  serving_ = leader_.node != NodeId{} && roster_.is_q2(reached_);
  choose_whom_to_dial();
}

void Lines::choose_whom_to_dial() {
  for (Contact& contact : contacts_) contact.wanted = contact.voter != NodeId{};
  // Any seed may know of a later epoch.
  if (!serving_) {
    for (const Seed& seed : settings_.seeds) want(seed.control);
  }
  const Charter* charter = roster_.charter();
  if (charter == nullptr) return;
  for (const Member& member : charter->cluster.members) {
    if (!member.votes() || voters_[member.id.value] != nullptr) continue;
    const Posting& posting = charter->posting(member.id);
    const auto seed = std::ranges::find(settings_.seeds, member.name, &Seed::name);
    if (seed != settings_.seeds.end()) want(seed->control);
    // The seed may be that of a member which this one has replaced.
    if (seed == settings_.seeds.end() || posting.joined != Epoch(1)) want(posting.control);
  }
}

void Lines::want(const Endpoint& endpoint) {
  const auto known = std::ranges::find(contacts_, endpoint, [](const Contact& each) { return each.line.endpoint(); });
  (known != contacts_.end() ? *known : contacts_.emplace_back(Contact{Line(endpoint, partition::dealer_frame_bytes)}))
      .wanted = true;
}

void Lines::send(NodeId voter, const partition::FromDealer& message) {
  voters_[voter.value]->line.send(encode(message));
}

bool Lines::flush(Instant now) {
  bool worked = false;
  for (Contact& contact : contacts_) {
    if (contact.line.take_ping(now)) contact.line.send(encode(partition::FromDealer(partition::Ping{session_})));
    worked |= contact.line.flush(now);
  }
  return worked;
}

Instant Lines::deadline() const {
  Instant earliest = never;
  for (const Contact& contact : contacts_) earliest = std::min(earliest, contact.line.deadline());
  return earliest;
}

std::string Lines::obstacle() const {
  if (serving_) return {};
  std::string failure;
  std::string refusal;
  for (const auto& [line, bulletin, voter, number, wanted] : contacts_) {
    if (bulletin && !bulletin->obstacle.empty()) return bulletin->obstacle.substr(0, longest_obstacle);
    if (line.failure().empty() || (line.refused() ? !refusal.empty() : !failure.empty())) continue;
    (line.refused() ? refusal : failure) =
        fmt::format(" ({}{}: {})", line.endpoint().text(), line.refused() ? " refuses" : "", line.failure());
  }
  if (roster_.is_q2(reached_)) return "the voters have no leader";
  const std::string& cause = refusal.empty() ? failure : refusal;
  const Charter* charter = roster_.charter();
  if (charter == nullptr) return "no node has let this dealer in" + cause;
  return fmt::format("only {} of {} voters can be reached{}", reached_.size(), charter->cluster.voters().size(), cause);
}

}  // namespace sherd::dealer
