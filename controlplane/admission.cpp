#include "controlplane/admission.hpp"

#include <fmt/core.h>

#include "base/codec.hpp"

namespace sherd {

Admission::Admission(const Charter& charter, NodeId self)
    : charter_(charter),
      cluster_(charter.cluster),
      self_(cluster_.member(self)),
      configuration_(encode(cluster_)),
      fences_(charter.fences) {}

bool Admission::talks_to(const Member& peer) const {
  if (self_.trusted != peer.trusted) return true;
  if (!self_.trusted || peer.id == self_.id) return false;
  if (peer.id != recovery_seat && self_.id != recovery_seat) return true;
  const NodeId member = std::min(peer.id, self_.id);
  return !charter_.fences.empty() && unfenced_members(charter_, charter_.fences).contains(member);
}

bool Admission::dials(const Member& peer) const {
  return self_.trusted && peer.id != recovery_seat &&
         (!peer.trusted || self_.id < peer.id || self_.id == recovery_seat);
}

const Member* member_certified(const Charter& charter, const Identity& identity) {
  if (identity.authority == Authority::recovered_node) return &charter.cluster.member(recovery_seat);
  const Member* member = identity.is_node() ? charter.cluster.find(identity.name) : nullptr;
  if (member == nullptr || member->id == recovery_seat) return nullptr;
  // A member that was replaced had the same name.
  const bool same =
      identity.folder ? identity.folder == member->folder : charter.posting(member->id).joined == Epoch(1);
  return same ? member : nullptr;
}

bool Admission::vouches_for(const Identity& identity) const {
  const Member* member = member_for(identity);
  return member != nullptr && member->trusted && identity.authority != Authority::untrusted_node &&
         exclusion(identity).empty();
}

std::string find_mismatch(const Hello& hello, const Identity& identity, const ClusterId& cluster,
                          std::string_view own_name) {
  if (!hello.understood()) {
    return fmt::format("{} speaks wire versions {} to {}, and {} speaks {} to {}", identity.name, hello.oldest_version,
                       hello.newest_version, own_name, wire_version, newest_control_version);
  }
  return hello.cluster == cluster ? "" : fmt::format("{} and {} belong to different clusters", identity.name, own_name);
}

std::string Admission::objection(const Hello& hello, const Identity& identity) const {
  if (std::string mismatch = find_mismatch(hello, identity, cluster_.id, self_.name); !mismatch.empty())
    return mismatch;
  if (identity.authority == Authority::administrator) return {};
  const Member* member = member_for(identity);
  if (member == nullptr || !talks_to(*member)) return fmt::format("{} is not a peer of {}", identity.name, self_.name);
  if (member->trusted == (identity.authority == Authority::untrusted_node)) {
    return fmt::format("the certificate of {} is for another role than the configuration gives it", identity.name);
  }
  if (hello.configuration != configuration_) {
    return fmt::format("the [cluster] and [[member]] tables of {} and {} differ", identity.name, self_.name);
  }
  return exclusion(identity);
}

std::string Admission::exclusion(const Identity& identity) const {
  const bool recovered = identity.authority == Authority::recovered_node;
  if (!recovered && identity.authority != Authority::trusted_node) return {};
  const Member* member = member_for(identity);
  const std::string name = recovered ? identity.name : member != nullptr ? charter_.posting(member->id).generation : "";
  if (is_fenced(fences_, name)) {
    return fmt::format("{} is fenced for good: {} took over the cluster with the recovery kit{}", identity.name,
                       fences_.back(),
                       recovered ? ". If this use of the kit was the later one, set the clock and recover again" : "");
  }
  if (recovered && name <= charter_.retired) return fmt::format("{} has been removed from the cluster", name);
  if (is_newcomer(fences_, seated_) && name < seated_) {
    return fmt::format("{} is taking over the cluster with the recovery kit", seated_);
  }
  return {};
}

bool may_send(const Member& sender, const Member& receiver, const ControlMessage& message) {
  if (std::holds_alternative<Fetch>(message) || std::holds_alternative<Repair>(message)) return sender.trusted;
  if (const auto* chore = std::get_if<Chore>(&message)) {
    // After the loss of the site, only the untrusted nodes remember what is revoked.
    return sender.trusted || (receiver.id == recovery_seat && chore->kind == Chore::Kind::revoke);
  }
  if (std::holds_alternative<Fetched>(message)) return receiver.trusted && sender.votes();
  return std::holds_alternative<Relay>(message) && sender.trusted && receiver.trusted;
}

}  // namespace sherd
