// The bundle of a node that is to join a running cluster.
#pragma once

#include "cli/admin/members.hpp"
#include "cli/authority.hpp"

namespace sherd::cli {

/// Addresses that are not given keep their usual distance from the control port. Throws an Error if they cannot work.
NewNode plan_node(const Administrator& admin, const Member& member, const Endpoint& control, const Newcomer& newcomer);

/// Writes one for the draft's member, unless an earlier run has left the same. Returns where it is.
std::filesystem::path provide_bundle(const Administrator& admin, const Issuer& issuer, const Charter& draft,
                                     const NewNode& node, const Newcomer& newcomer);

/// Gives a waiting node the leader's revocations and users. Its peers would pass them on, but it may have none.
void brief(const Administrator& admin, const NodeReport& leader, const NodeReport& newcomer);

/// The node at that address, if it has the member's name and trust, and has never been a member.
std::optional<Identity> find_waiting(const Administrator& admin, const Member& member, const Endpoint& control);

}  // namespace sherd::cli
