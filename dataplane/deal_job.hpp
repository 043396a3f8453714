// The work of dealing one entry: packets go in empty, and come out holding each recipient's message, ready to seal.
// A job touches nothing but itself, so any thread can run it.
#pragma once

#include <optional>
#include <vector>

#include "link/outgoing_message.hpp"
#include "protocol/cluster.hpp"
#include "protocol/plane_messages.hpp"

namespace sherd {

/// Proof that a member may be sent plaintext. There is no other way to address plaintext to a peer.
class WarmFollower {
 public:
  static std::optional<WarmFollower> of(const Member& member) {
    return member.may_lead() ? std::optional(WarmFollower(member.id)) : std::nullopt;
  }
  NodeId id() const { return id_; }

 private:
  explicit WarmFollower(NodeId id) : id_(id) {}
  NodeId id_;
};

struct DealJob {
  struct ForVoter {
    NodeId voter;
    uint8_t x = 0;
    OutgoingMessage message;
  };
  struct ForFollower {
    WarmFollower follower;
    OutgoingMessage message;
  };

  Proposal proposal;
  /// The encoded proposal, with which every message starts.
  Buffer head;
  Plaintext secret;
  std::shared_ptr<const Dealing> dealing;
  size_t share_bytes = 0;

  /// All with the same stride.
  std::vector<ForVoter> shares;
  std::vector<ForFollower> plaintexts;
  /// The leader's own coordinate, if its own share is wanted, and where that goes.
  uint8_t own_x = 0;
  Buffer own_share;

  void run();
};

}  // namespace sherd
