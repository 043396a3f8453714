#include "protocol/cluster.hpp"

#include <algorithm>

namespace sherd {
namespace {

template <typename Test>
NodeSet members_where(const Cluster& cluster, Test test) {
  NodeSet set;
  for (const Member& member : cluster.members) {
    if (test(member)) set.add(member.id);
  }
  return set;
}

const Member& seat() {
  static const Member member{.id = recovery_seat, .name = std::string(recovery_seat_name), .trusted = true};
  return member;
}

}  // namespace

const Member* Cluster::find(NodeId node) const {
  if (node == recovery_seat) return &seat();
  const auto found = std::ranges::find(members, node, &Member::id);
  return found == members.end() ? nullptr : &*found;
}

const Member* Cluster::find(std::string_view name) const {
  if (name == recovery_seat_name) return &seat();
  const auto found = std::ranges::find(members, name, &Member::name);
  return found == members.end() ? nullptr : &*found;
}

const Member& Cluster::member(NodeId node) const {
  const Member* found = find(node);
  SHERD_ASSERT(found != nullptr);
  return *found;
}

NodeSet Cluster::everyone() const {
  return members_where(*this, [](const Member&) { return true; });
}

NodeSet Cluster::voters() const {
  return members_where(*this, [](const Member& member) { return member.votes(); });
}

NodeSet Cluster::trusted() const {
  return members_where(*this, [](const Member& member) { return member.trusted; });
}

}  // namespace sherd
