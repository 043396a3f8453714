#include "client/dealer/roster.hpp"

namespace sherd::dealer {
namespace {

const Member* member_in(const Charter& charter, const Identity& peer) {
  const Member* member = charter.cluster.find(peer.name);
  if (member == nullptr || member->id == recovery_seat) return nullptr;
  if (peer.authority != (member->trusted ? Authority::trusted_node : Authority::untrusted_node)) return nullptr;
  // A member that was replaced had the same name.
  const bool same = peer.folder ? peer.folder == member->folder : charter.posting(member->id).joined == Epoch(1);
  return same ? member : nullptr;
}

bool is_shut_out(const Charter& charter, const std::vector<std::string>& fences, const Identity& peer) {
  if (peer.authority != Authority::trusted_node) return false;
  const Member* member = member_in(charter, peer);
  return is_fenced(fences, member != nullptr ? charter.posting(member->id).generation : "");
}

}  // namespace

std::string Roster::objection(const Identity& peer) const {
  if (peer.authority != Authority::trusted_node && peer.authority != Authority::untrusted_node) {
    return "its certificate is not a member's";
  }
  return charter_ && is_shut_out(*charter_, fences_, peer) ? "it is fenced for good" : "";
}

const Member* Roster::member_for(const Identity& peer) const {
  return charter_ && objection(peer).empty() ? member_in(*charter_, peer) : nullptr;
}

NodeId Roster::voter_for(const Identity& peer) const {
  const Member* member = member_for(peer);
  return member != nullptr && member->votes() ? member->id : NodeId{};
}

Roster::News Roster::learn(const Identity& peer, const partition::Bulletin& bulletin) {
  const bool fenced = raise_fences(bulletin.fences);
  const std::optional<Charter>& offered = bulletin.charter;
  if (!offered || offered->epoch() <= epoch()) return fenced ? News::some : News::none;
  if (!well_formed(*offered) || offered->epoch() != bulletin.epoch) return News::unsound;
  if (charter_ && offered->cluster.id != charter_->cluster.id) return News::unsound;
  if (is_shut_out(charter_ ? *charter_ : *offered, fences_, peer)) return News::unsound;
  charter_ = offered;
  quorums_.emplace(charter_->cluster);
  raise_fences(charter_->fences);
  return News::some;
}

bool Roster::raise_fences(const std::vector<std::string>& fences) {
  if (fences.empty() || !is_newcomer(fences_, fences.back())) return false;
  fences_ = fences;
  return true;
}

}  // namespace sherd::dealer
