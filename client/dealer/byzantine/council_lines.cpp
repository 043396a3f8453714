#include "client/dealer/byzantine/council_lines.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sherd::dealer {
namespace {

using namespace byzantine;

/// From one node, so that a flood leaves the others their turns.
constexpr size_t messages_per_poll = 64;
constexpr size_t bytes_per_poll = 1 * MiB;
constexpr size_t longest_obstacle = 500;

}  // namespace

CouncilLines::CouncilLines(ControlNetwork& network, Randomness& randomness, const Settings& settings, Receiver receiver)
    : network_(network),
      council_(*settings.council),
      receiver_(std::move(receiver)),
      greeting_{council_.id(), randomness.draw<partition::DealerToken>()},
      contacts_(council_.size()) {
  for (const NodeId node : council_.everyone()) {
    Contact& contact = contacts_[node.value - 1U];
    contact.node = node;
    const auto seed = std::ranges::find(settings.seeds, council_.name_of(node), &Seed::name);
    if (seed != settings.seeds.end()) contact.line.emplace(seed->control, byzantine::dealer_frame_bytes);
  }
}

bool CouncilLines::receive(Instant now) {
  bool worked = false;
  for (Contact& contact : contacts_) worked |= contact.line && attend(contact, now);
  return worked;
}

bool CouncilLines::attend(Contact& contact, Instant now) {
  Line& line = *contact.line;
  bool worked = line.dial_if_due(network_, now);
  const uint64_t before = line.bytes_received();
  for (size_t count = 0; count < messages_per_poll && line.bytes_received() - before < bytes_per_poll; ++count) {
    const std::optional<Bytes> frame = line.receive(now);
    if (!frame) break;
    worked = true;
    hear(contact, *frame);
  }
  worked |= line.bytes_received() != before;
  if (line.peer() != nullptr && !line.greeted()) greet(contact, now);
  if (!line.reap(now)) return worked;
  reached_.remove(contact.node);
  contact.told.clear();
  return true;
}

void CouncilLines::greet(Contact& contact, Instant now) {
  const Identity& peer = *contact.line->peer();
  const std::string& name = council_.name_of(contact.node);
  if (peer.authority != Authority::untrusted_node || peer.name != name) {
    return contact.line->close(fmt::format("its certificate is not that of node {}", name));
  }
  contact.line->greet({.from = greeting_}, now);
  ++contact.number;
}

void CouncilLines::hear(Contact& contact, const Bytes& frame) {
  std::optional<ToDealer> message = decode<ToDealer>(frame, limits::list_bytes);
  if (!message) return contact.line->note_nonsense();
  if (auto* outcome = std::get_if<Outcome>(&*message))
    return receiver_(contact.node, std::move(*outcome), frame.size());
  contact.bulletin = std::get<Bulletin>(std::move(*message));
  contact.bulletin.obstacle = contact.bulletin.obstacle.substr(0, longest_obstacle);
  contact.line->note_bulletin();
  reached_.add(contact.node);
}

bool CouncilLines::flush(Instant now) {
  bool worked = false;
  for (Contact& contact : contacts_) {
    if (!contact.line) continue;
    if (contact.line->take_ping(now)) send(contact.node, Ping{session_});
    worked |= contact.line->flush(now);
  }
  return worked;
}

Instant CouncilLines::deadline() const {
  Instant earliest = never;
  for (const Contact& contact : contacts_) {
    if (contact.line) earliest = std::min(earliest, contact.line->deadline());
  }
  return earliest;
}

void CouncilLines::send(NodeId node, const FromDealer& message) {
  contacts_[node.value - 1U].line->send(encode(message));
}

void CouncilLines::complain(NodeId offender, Offence offence) {
  offenders_.add(offender);
  for (const NodeId node : reached_) {
    auto& told = contacts_[node.value - 1U].told;
    if (std::ranges::count(told, std::pair(offender, offence)) != 0) continue;
    told.emplace_back(offender, offence);
    send(node, Complaint{offender, offence});
  }
}

size_t CouncilLines::count_bulletins(bool (*holds)(const Bulletin&)) const {
  size_t count = 0;
  for (const NodeId node : reached_) count += holds(contact(node).bulletin) ? 1 : 0;
  return count;
}

bool CouncilLines::can_send() const {
  return count_bulletins([](const Bulletin& each) { return each.obstacle.empty(); }) >= council_.quorum();
}

size_t CouncilLines::full_disks() const {
  return count_bulletins([](const Bulletin& each) { return each.disk_is_full; });
}

bool CouncilLines::lacks_space() const { return can_send() && reached_.size() - full_disks() < council_.quorum(); }

bool CouncilLines::can_send_bare() const {
  return council_.constitution().checking == Checking::quorum && reached_ == council_.everyone() && full_disks() == 0 &&
         count_bulletins([](const Bulletin& each) { return each.wants_commitments; }) < council_.witnesses();
}

/// The (f + 1)-th highest of at least 2f + 1.
template <typename Value>
Value CouncilLines::vouched(Value Bulletin::* field) const {
  std::vector<Value> values;
  for (const NodeId node : reached_) values.push_back(contact(node).bulletin.*field);
  SHERD_ASSERT(values.size() >= council_.quorum());
  std::ranges::sort(values, std::greater());
  return values[council_.faults()];
}

Slot CouncilLines::executed() const { return vouched(&Bulletin::executed); }

View CouncilLines::view() const { return vouched(&Bulletin::view); }

std::string CouncilLines::obstacle() const {
  if (can_send()) {
    const bool served = count_bulletins([](const Bulletin& each) { return each.serving; }) >= council_.witnesses();
    return served ? "" : "the nodes have no primary";
  }
  if (reached_.size() < council_.quorum()) {
    return fmt::format("only {} of {} nodes can be reached, and it takes {}{}", reached_.size(), council_.size(),
                       council_.quorum(), why_unreached());
  }
  // Any one of them may be lying, so the commonest reason is given, and as that node's word.
  const Contact* chosen = nullptr;
  size_t most = 0;
  for (const NodeId node : reached_) {
    const std::string& reason = contact(node).bulletin.obstacle;
    size_t alike = 0;
    for (const NodeId other : reached_) alike += contact(other).bulletin.obstacle == reason ? 1 : 0;
    if (reason.empty() || alike <= most) continue;
    chosen = &contact(node);
    most = alike;
  }
  SHERD_ASSERT(chosen != nullptr);
  return fmt::format("too few nodes take requests ({} says: {})", council_.name_of(chosen->node),
                     chosen->bulletin.obstacle);
}

std::string CouncilLines::why_unreached() const {
  std::string failure;
  for (const NodeId node : council_.everyone() - reached_) {
    const std::optional<Line>& line = contact(node).line;
    if (!line) return fmt::format(" ({} has no address)", council_.name_of(node));
    if (line->failure().empty() || (!failure.empty() && !line->refused())) continue;
    failure = fmt::format(" ({} at {}{}: {})", council_.name_of(node), line->endpoint().text(),
                          line->refused() ? " refuses" : "", line->failure());
  }
  return failure;
}

}  // namespace sherd::dealer
