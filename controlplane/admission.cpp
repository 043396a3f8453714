#include "controlplane/admission.hpp"

#include <fmt/core.h>

#include "base/codec.hpp"

namespace sherd {

Admission::Admission(const Cluster& cluster, NodeId self)
    : cluster_(cluster), self_(cluster.member(self)), configuration_(encode(cluster)) {}

bool Admission::talks_to(const Member& peer) const {
  if (self_.trusted != peer.trusted) return true;
  return self_.trusted && peer.id != self_.id && peer.id != recovery_seat && self_.id != recovery_seat;
}

const Member* Admission::member_for(const Identity& identity) const {
  if (identity.authority == Authority::recovered_node) return &cluster_.member(recovery_seat);
  const Member* member = identity.authority == Authority::administrator ? nullptr : cluster_.find(identity.name);
  return member != nullptr && member->id != recovery_seat ? member : nullptr;
}

std::string Admission::objection(const Hello& hello, const Identity& identity) const {
  if (hello.oldest_version > wire_version || hello.newest_version < wire_version) {
    return fmt::format("{} speaks wire versions {} to {}, and {} speaks {}", identity.name, hello.oldest_version,
                       hello.newest_version, self_.name, wire_version);
  }
  if (hello.cluster != cluster_.id)
    return fmt::format("{} and {} belong to different clusters", identity.name, self_.name);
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
  const std::string name = recovered ? identity.name : "";
  if (is_fenced(fences_, name)) {
    return fmt::format("{} is fenced for good: {} took over the cluster with the recovery kit{}", identity.name,
                       fences_.back(),
                       recovered ? ". If this use of the kit was the later one, set the clock and recover again" : "");
  }
  if (is_newcomer(fences_, seated_) && name < seated_) {
    return fmt::format("{} is taking over the cluster with the recovery kit", seated_);
  }
  return {};
}

bool may_send(const Member& sender, const Member& receiver, const ControlMessage& message) {
  if (std::holds_alternative<Fetch>(message) || std::holds_alternative<Repair>(message)) return sender.trusted;
  if (std::holds_alternative<Fetched>(message)) return receiver.trusted && sender.votes();
  return std::holds_alternative<Relay>(message) && sender.trusted && receiver.trusted;
}

}  // namespace sherd
